"""The local checker's CPU time against sentence-transformers on every claim and passage.

python benchmarks/faithfulness_speed.py DATA [ROWS_PER_FILE [PAIRS_TIMED]]

The slow reference is timed on a random PAIRS_TIMED of each answer's pairs, and scaled to all of them.
"""

import random
import sys
import time

import torch
from faithfulness_data import HANDBOOK, RAGTRUTH, answers, turn_of
from sentence_transformers import CrossEncoder

from guard.checks.conversation.claims import read_answer
from guard.checks.faithfulness.checkers import check_locally
from guard.core.ports import Inference
from guard.core.settings import DEFAULT_NLI
from guard.scoring.hub import download
from guard.scoring.onnx_model import OnnxModel


class Uncached:
    """The served model, without the cache of pairs. Only its time matters here."""

    name = DEFAULT_NLI

    def __init__(self):
        self._model = OnnxModel(DEFAULT_NLI)

    def infer(self, premise, hypothesis):
        self._model.logits(premise, hypothesis)
        return Inference(0.5, 0.0)


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main(data, rows=12, pairs_timed=1):
    pick = random.Random(0)
    torch.set_num_threads(1)
    nli = Uncached()
    reference = CrossEncoder(
        str(download(DEFAULT_NLI)), max_length=512, model_kwargs={"dtype": torch.float32}
    )
    nli.infer("Warm up.", "Warm up.")
    reference.predict([("Warm up.", "Warm up.")])

    def guard(row):
        check_locally(row["answer"], read_answer(row["answer"]).statements, turn_of(row), nli)

    print("| File | Answers | Guard, s an answer | CrossEncoder.predict | Ratio |\n|---|---|---|---|---|")
    totals = []
    for name in (HANDBOOK, *RAGTRUTH):
        ours = theirs = 0
        for row in pick.sample(answers(data, name), int(rows)):
            claims = read_answer(row["answer"]).statements
            ours += seconds(guard, row)
            pairs = [(passage, claim.text) for claim in claims for passage in row["contexts"]]
            if pairs:
                timed = pick.sample(pairs, min(int(pairs_timed), len(pairs)))
                theirs += seconds(reference.predict, timed) * len(pairs) / len(timed)
        each = [f"{total / int(rows):.2f}" for total in (ours, theirs)]
        print(f"| {name} | {rows} | {' | '.join(each)} | {ours / theirs:.3f} |", flush=True)
        totals.append((ours, theirs))
    ours, theirs = map(sum, zip(*totals, strict=True))
    print(f"| All | {len(totals) * int(rows)} | | | {ours / theirs:.3f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
