"""Fits the combination of reranker and reader, chooses its threshold, and reports both on other rows.

Usage, from the project's root: python -m benchmarks.gate_reader DATA_FOLDER
"""

import argparse
import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from benchmarks.gate import CachedReranker, Row, stopped
from guard.checks.gate.answerability import BIAS, WEIGHTS, read_best
from guard.checks.gate.relevance import pairs_to_score, score_pairs
from guard.core.settings import (
    DEFAULT_MAX_WINDOWS,
    DEFAULT_READER,
    DEFAULT_READER_MIN_SCORE,
    DEFAULT_RERANKER,
)
from guard.core.turn import Message, Passage, Turn
from guard.scoring.models import load_reader, load_reranker

SETS = ("handbook_golden", "gate_clapnq")
FOLDS = 5
# The rule: the highest multiple of STEP that stops at most this share of each set's answerable rows.
MAX_FALSE_ABSTENTION = 0.05
STEP = 0.01


class Margins:
    """The reader in a reranker's shape, so that one cache on disk serves both."""

    def __init__(self) -> None:
        self._reader = load_reader(DEFAULT_READER)
        self.name = self._reader.name

    def score(self, question: str, texts: Sequence[str]) -> list[float]:
        return [self._reader.margin(question, text) for text in texts]


class CachedReader(CachedReranker):
    def margin(self, question: str, text: str) -> float:
        return self.score(question, [text])[0]


def measured(file: Path, reranker: CachedReranker, reader: CachedReader, limit: int | None) -> list[Row]:
    rows = [json.loads(line) for line in file.read_bytes().splitlines()[:limit]]
    for row in track(rows, file.stem, console=Console(stderr=True)):
        history = tuple(Message(message["role"], message["content"]) for message in row.get("history", ()))
        turn = Turn(row["question"], tuple(map(Passage, row["contexts"])), history)
        scored = dict(score_pairs(pairs_to_score(turn, DEFAULT_MAX_WINDOWS, excerpt=False), reranker, False))
        # A passage's first line is its page's title, in both sets.
        source = row["contexts"][0].partition("\n")[0]
        row.update(set=file.stem, source=source, signals=list(read_best(scored, reader)))
    return rows


def fitted(rows: list[Row]) -> LogisticRegression:
    return LogisticRegression().fit([row["signals"][0] for row in rows], [row["answerable"] for row in rows])


def scores(model: LogisticRegression, rows: list[Row]) -> list[float]:
    return [float(model.predict_proba(row["signals"])[:, 1].max()) for row in rows]


def threshold(model: LogisticRegression, rows: list[Row]) -> float:
    fair = (sorted(scores(model, [r for r in rows if r["answerable"] and r["set"] == name])) for name in SETS)
    return STEP * math.floor(min(each[int(MAX_FALSE_ABSTENTION * len(each))] for each in fair) / STEP)


def auroc(rows: list[Row], values: list[float]) -> str:
    """With a 95% interval, from resampling the source texts."""
    labels, found = np.array([row["answerable"] for row in rows]), np.array(values)
    sources = np.array([row["source"] for row in rows])
    groups = [np.flatnonzero(sources == source) for source in np.unique(sources)]
    draws = np.random.default_rng(0).integers(len(groups), size=(500, len(groups)))
    samples = (np.concatenate([groups[at] for at in draw]) for draw in draws)
    low, high = np.quantile([roc_auc_score(labels[at], found[at]) for at in samples], [0.025, 0.975])
    return f"{roc_auc_score(labels, found):.3f} ({low:.2f}–{high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "guard-gate-scores.db"))
    parser.add_argument("--rows", type=int, help="only the first rows of each set, which are a fair sample")
    arguments = parser.parse_args()
    reranker = CachedReranker(load_reranker(DEFAULT_RERANKER), arguments.cache)
    reader = CachedReader(Margins(), arguments.cache)
    rows = [
        row
        for name in SETS
        for row in measured(arguments.data_folder / f"{name}.jsonl", reranker, reader, arguments.rows)
    ]
    for train, test in GroupKFold(FOLDS).split(rows, groups=[row["source"] for row in rows]):
        others, own = [rows[at] for at in train], [rows[at] for at in test]
        model = fitted(others)
        limit = threshold(model, others)
        for row, score in zip(own, scores(model, own), strict=True):
            row.update(combined=score, score=score - limit)
    model = fitted(rows)
    print(f"Fitted on all rows: {model.coef_[0].round(3)}, bias {model.intercept_[0]:.3f}")
    print(
        f"Chosen: {threshold(model, rows):.2f}. In use: {WEIGHTS}, bias {BIAS}, {DEFAULT_READER_MIN_SCORE}.\n"
    )
    print("| Held out | AUROC, reranker | With the reader | Answerable, stopped | Others, stopped |")
    print("|---|---|---|---|---|")
    for name in SETS:
        own = [row for row in rows if row["set"] == name]
        cells = (
            auroc(own, [row["signals"][0].relevance for row in own]),
            auroc(own, [row["combined"] for row in own]),
            stopped(own, lambda row: row["answerable"], 0),
            stopped(own, lambda row: not row["answerable"], 0),
        )
        print(f"| {name} | {' | '.join(cells)} |")
    for kind in ("off_topic", "near_miss"):
        print(f"| {kind} | | | | {stopped([row for row in rows if row.get('kind') == kind], bool, 0)} |")


if __name__ == "__main__":
    main()
