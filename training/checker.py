"""Trains the faithfulness checker's adapter: `python -m training.checker [--public FOLDER]`."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from safetensors.torch import load_file, save_file
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn import functional

from guard.checks.faithfulness.selection import Vectors
from guard.core.roles import Act, Move
from guard.scoring.checker.network import Network, pretrained
from guard.scoring.checker.words import Words
from guard.scoring.hub import ADAPTER, CHECKER, download
from guard.scoring.unigram import Unigram
from training import lessons, turns
from training.forward import forward
from training.lessons import Label, Lesson
from training.roles import listed

# How many source texts of each public set a pass takes, drawn anew each time.
RAGTRUTH = {"faith_ragtruth_qa": 45, "faith_ragtruth_summary": 20, "faith_ragtruth_data2txt": 35}
SHORT = {"faith_vitaminc": 150, "faith_feversym": 100, "faith_sharc": 40, "faith_factcg": 60, "faith_fm2": 50}
_SHORT_SOURCES_A_STEP = 10
# A pass takes every set of the files that are most like real traffic, and this share of the others.
_NEAREST, _OTHERS = ("near", "handbooks", "developers", "assistants", "brief", "shapes", "generic"), 0.35
_EXCHANGES_A_STEP = 7
# These are new to the model, and learn at a multiple of the rate.
_PACES = {"marks": 3, "alarms": 3, "claim_cues": 3, "evidence_cues": 20}
_RIGHT = {Label.NOT_AT_FAULT: [0, 2], Label.UNKNOWN: [0, 1, 2]}
_WARM_UP = 0.02


def one_pass(vectors: Vectors, public: Path | None, chance: random.Random) -> Iterator[Lesson]:
    """Each lesson is prepared when its turn comes."""
    messages = [text for text, move in listed("messages", "en") if move != Move.WHOLE_DOCUMENT]
    # A bare "Yes." may be true of any passage.
    said = [(text, act) for text, act in listed("sentences", "en") if act != Act.FACT or len(text) > 25]

    def own(each: turns.Set) -> Lesson:
        chatter = lessons.chatter(each, chance.choice(messages), chance.sample(said, 2), vectors)
        return [*lessons.written(each, vectors, chance), *[chatter] * (chance.random() < 0.5)]

    makers = [
        partial(own, replace(each, exchanges=each.exchanges[first::steps]))
        for each in turns.sets()
        if not each.held_out and (each.file.startswith(_NEAREST) or chance.random() < _OTHERS)
        for steps in [math.ceil(len(each.exchanges) / _EXCHANGES_A_STEP)]
        for first in range(steps)
    ]
    for name, count in (RAGTRUTH | SHORT).items() if public else ():
        assert public
        path = public / ("" if name in RAGTRUTH else "train") / f"{name}.jsonl"
        by_source = defaultdict(list)
        for row in lessons.rows(path):
            if name in SHORT or not lessons.kept_out(row):
                by_source["".join(row["contexts"])].append(row)
        drawn = chance.sample(list(by_source.values()), min(count, len(by_source)))
        size = _SHORT_SOURCES_A_STEP if name in SHORT else 1
        makers += [
            partial(lessons.public, list(chain(*drawn[at : at + size])), name, vectors)
            for at in range(0, len(drawn), size)
        ]
    chance.shuffle(makers)
    return filter(None, (make() for make in makers))


def loss_of(network: Network, tokenizer: Unigram, lesson: Lesson) -> Tensor:
    """The verdicts, the order of each good claim and its faulty twin, and the words at fault."""
    examples = [example for answer in lesson for example in answer.examples]
    results, losses = dict(zip(examples, forward(network, tokenizer, lesson), strict=True)), []
    for example, (logits, faults, block) in results.items():
        loss = -logits.log_softmax(0)[_RIGHT.get(example.label, [example.label.value])].logsumexp(0)
        if example.twin:
            loss = loss + 0.5 * functional.softplus(_odds(results[example.twin][0]) - _odds(logits))
        if example.spans or example.label not in (Label.UNSUPPORTED, Label.UNKNOWN):
            wrong = [any(s < end and start < e for s, e in example.spans) for start, end in block.offsets]
            loss = loss + functional.binary_cross_entropy_with_logits(
                faults, torch.tensor(wrong).float(), pos_weight=torch.tensor(2.0)
            )
        losses.append(loss)
    return torch.stack(losses).mean()


def _odds(logits: Tensor) -> Tensor:
    return logits[1] - logits[[0, 2]].logsumexp(0)


def validate(network: Network, tokenizer: Unigram, held_out: Sequence[Lesson]) -> str:
    risks = defaultdict(list)
    with torch.no_grad():
        for lesson in held_out:
            examples = (example for answer in lesson for example in answer.examples)
            for example, (logits, *_) in zip(examples, forward(network, tokenizer, lesson), strict=True):
                risks[example.kind].append(float(_odds(logits)))
    good = risks.pop("f")
    faults = {kind: found for kind, found in risks.items() if kind not in ("c", "q", "d", "")}
    faults = {"all": [risk for found in faults.values() for risk in found], **faults}
    return ", ".join(
        f"{kind} {roc_auc_score([0] * len(good) + [1] * len(found), np.array(good + found)):.3f}"
        for kind, found in faults.items()
        if len(found) >= 10
    )


def work(
    network: Network, tokenizer: Unigram, public: Path | None, worker: int, minutes: float, rate: float,
    seed: int, out: Path, bfloat16: bool,
) -> None:  # fmt: skip
    """One core's part. The workers step the same weights, without locks."""
    began, adapter = time.monotonic(), network.adapter()
    vectors = Words(network.words.weight.numpy(), tokenizer).vectors
    groups = [{"params": [value], "pace": _PACES[name]} for name, value in adapter.items() if name in _PACES]
    groups.append({"params": [value for name, value in adapter.items() if name not in _PACES], "pace": 1})
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01)
    losses: list[float] = []
    chance = random.Random(f"{seed} {worker}")
    while True:
        for lesson in one_pass(vectors, public, chance):
            done = (time.monotonic() - began) / 60 / minutes
            if done >= 1:
                return
            for group in optimiser.param_groups:
                group["lr"] = rate * group["pace"] * min(done / _WARM_UP, 1, 2 * (1 - done))
            with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
                loss = loss_of(network, tokenizer, lesson)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.adapter().values(), 1)
            optimiser.step()
            losses.append(loss.item())
            if not worker and not len(losses) % 50:
                print(f"{done:.0%}: step {len(losses)}, loss {np.mean(losses[-50:]):.3f}", flush=True)
                save(network, out)


def save(network: Network, out: Path) -> None:
    save_file({name: value.detach().half() for name, value in network.adapter().items()}, out)


def main(
    public: Annotated[Path | None, typer.Option(help="The folder of the public sets.")] = None,
    minutes: Annotated[float, typer.Option(help="The rate falls to nothing over this time.")] = 120,
    workers: Annotated[int, typer.Option(help="One for each core.")] = 2,
    start: Annotated[Path | None, typer.Option(help="An adapter to go on from.")] = None,
    bfloat16: Annotated[
        bool, typer.Option(help="Faster on a CPU that has it, and slower on others.")
    ] = False,
    rate: float = 8e-4,
    seed: int = 0,
    out: Path = ADAPTER,
) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network, tokenizer = pretrained(download(CHECKER))
    if start:
        network.load_state_dict(load_file(start), strict=False)
    for value in network.layers.parameters() if bfloat16 else ():
        if not value.requires_grad:
            value.data = value.data.bfloat16()
    network.share_memory()
    processes = [
        torch.multiprocessing.get_context("fork").Process(
            target=work, args=(network, tokenizer, public, worker, minutes, rate, seed, out, bfloat16)
        )
        for worker in range(workers)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        raise typer.Exit(1)
    save(network, out)
    vectors, chance = Words(network.words.weight.numpy(), tokenizer).vectors, random.Random(0)
    network.float()
    held_out = [lessons.written(each, vectors, chance) for each in turns.sets() if each.held_out]
    print("AUROC of the held-out claims:", validate(network, tokenizer, held_out))


if __name__ == "__main__":
    typer.run(main)
