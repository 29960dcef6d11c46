"""The wait for the gate on answerable handbook questions, against CrossEncoder.predict on all their passages.

Usage: python benchmarks/gate_speed.py DATA_FOLDER

Both run on one thread with the pair cache off, question by question in turn. Time is the thread's CPU time,
which is the wait on an idle core and holds steady on a busy one.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import CrossEncoder

from guard.checks.conversation.message import as_conversation
from guard.checks.gate.second_opinion import is_plausible
from guard.core.settings import DEFAULT_RERANKER, Settings
from guard.core.turn import Message, Passage, Turn
from guard.runtime.scorers import scorers_for
from guard.scoring.cache import PAIRS
from guard.scoring.hub import download

LONG_PROMPT_CHARS = 512_000


def milliseconds(work: Callable[[], object]) -> float:
    started = time.thread_time()
    work()
    return 1000 * (time.thread_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth question")
    arguments = parser.parse_args()
    file = arguments.data_folder / "handbook_golden.jsonl"
    rows = [row for line in file.read_bytes().splitlines() if (row := json.loads(line))["answerable"]]
    rows = rows[:: arguments.every]
    torch.set_num_threads(1)
    encoder = CrossEncoder(str(download(DEFAULT_RERANKER)), device="cpu")
    settings = Settings()
    scorers, enough = scorers_for(settings), settings.policy.min_score
    embedder = scorers.embedder()

    def gate(turn: Turn, enough: float | None) -> None:
        """All that comes before the LLM is called."""
        embedder.views.cache_clear()
        turn = as_conversation(turn, embedder, trusts_history=True)
        if scorers.relevance(turn, enough).score < settings.policy.min_score:
            is_plausible(turn, embedder)

    times = []
    with PAIRS.off():
        # The first row is also a warm-up.
        for row in [rows[0], *rows]:
            history = tuple(Message(each["role"], each["content"]) for each in row.get("history", ()))
            turn = Turn(row["question"], tuple(map(Passage, row["contexts"])), history)
            pairs = [(row["question"], text) for text in row["contexts"]]
            ways = partial(encoder.predict, pairs), partial(gate, turn, enough), partial(gate, turn, None)
            times.append([milliseconds(way) for way in ways])
        pages = "\n\n".join(text for row in rows for text in row["contexts"])
        prompt = (pages * (LONG_PROMPT_CHARS // len(pages) + 1))[:LONG_PROMPT_CHARS]
        longest = milliseconds(partial(gate, Turn("Who won the cup?", (Passage(prompt),)), None))
    table = np.array(times[1:])
    resampled = np.median(
        table[np.random.default_rng(0).integers(len(table), size=(2000, len(table)))], axis=1
    )
    medians = np.median(table, axis=0)
    print(f"{len(table)} questions\n\n| | Median | 90th percentile | Ratio (95%) |\n|---|---|---|---|")
    for at, name in enumerate(("CrossEncoder.predict", "The gate's wait", "The exact score")):
        low, high = np.quantile(resampled[:, at] / resampled[:, 0], [0.025, 0.975])
        ratio = f"{medians[at] / medians[0]:.3f} ({low:.3f}–{high:.3f})"
        print(f"| {name} | {medians[at]:.1f} ms | {np.quantile(table[:, at], 0.9):.1f} ms | {ratio} |")
    print(f"\nA refusal of a {LONG_PROMPT_CHARS:,}-character prompt: {longest:.0f} ms")


if __name__ == "__main__":
    main()
