import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from guard.demo.retrieval import embed

pytestmark = pytest.mark.ragas

FACTS = [f"Shop {letter} opens at {hour}" for hour, letter in enumerate("ABCDEFGH", 1)]
QUESTIONS = ["When do the shops open?", "Is shop A open early?", "What are the hours?", "Who won?", "Why?"]


def made_up_row(number, draw):
    retrieved = draw.sample(FACTS, draw.randint(1, 6))
    said, needed = ([f"Row {number} is here"], draw.sample(FACTS, draw.randint(1, 4)))
    said += draw.sample(FACTS, draw.randint(1, 4))
    passages = [f"{fact}." for fact in retrieved]
    if number % 2:
        passages[0] += f" {said[0]}."
    return {
        "question": draw.choice(QUESTIONS),
        "contexts": passages,
        "answer": ". ".join(said) + ".",
        "reference": ". ".join(needed) + ".",
        "claims": [(claim, claim in " ".join(passages)) for claim in said],
        "needed": [(claim, claim in retrieved) for claim in needed],
        "useful": [fact in needed for fact in retrieved],
        "questions": draw.sample(QUESTIONS, 3),
        "evasive": number % 7 == 0,
    }


def test_the_same_verdicts_give_the_scores_that_ragas_gives(run, judge):
    draw = random.Random(7)
    rows = [made_up_row(number, draw) for number in range(30)]
    judge.written_back = {row["answer"]: {key: row[key] for key in ("questions", "evasive")} for row in rows}
    ours = run(rows, "--json").json

    # Of unequal lengths, so that ragas has to take a real cosine.
    vectors = {text: (embed([text])[0] * length).tolist() for length, text in enumerate(QUESTIONS, 1)}
    done = subprocess.run(
        [os.environ["RAGAS_PYTHON"], Path(__file__).with_name("ragas_scores.py")],
        input=json.dumps({"rows": rows, "vectors": vectors}),
        env=os.environ | {"RAGAS_DO_NOT_TRACK": "true"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout)
    assert len(ours["metrics"]) == 4
    for name, mean in ours["metrics"].items():
        expected = [row[name] for row in theirs]
        assert len(set(expected)) > 4
        assert [row["scores"][name] for row in ours["rows"]] == pytest.approx(expected, abs=1e-5)
        assert mean == pytest.approx(sum(expected) / len(rows), abs=1e-5)
