"""Chooses the gate's default threshold, and reports what it stops on rows that had no part in the choice.

Usage: python benchmarks/gate.py DATA_FOLDER
"""

import argparse
import hashlib
import itertools
import json
import math
import sqlite3
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track
from scipy.stats import binomtest

from guard.checks.conversation.message import as_conversation
from guard.checks.gate.relevance import measure_relevance
from guard.core.ports import Reranker
from guard.core.settings import DEFAULT_MIN_SCORE, DEFAULT_RERANKER
from guard.core.turn import Message, Passage, Turn
from guard.scoring.models import load_embedder, load_reranker

Row = dict[str, Any]

# The rule: the highest multiple of STEP that stops at most this share of answerable rows in every tuning set.
MAX_FALSE_ABSTENTION = 0.03
# The handbook, the only set of a company's own questions, is used whole: it has too few rows to halve.
HANDBOOK_FALSE_ABSTENTION = 0.05
STEP = 0.5
SETS = ("handbook_golden", "gate_mtrag_followups", "gate_clapnq", "gate_squad2", "gate_nomiracl_en")


class CachedReranker:
    """Kept on disk. Keyed by scorer, query and text, so that a change to any of them is scored afresh."""

    def __init__(self, reranker: Reranker, cache: Path) -> None:
        self.name = reranker.name
        self._reranker = reranker
        self._db = sqlite3.connect(cache, isolation_level=None)
        self._db.execute("pragma synchronous = off")
        self._db.execute("create table if not exists scores (key text primary key, scores text)")

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        key = digest(json.dumps([self.name, query, list(texts)]))
        if known := self._db.execute("select scores from scores where key = ?", (key,)).fetchone():
            return list(json.loads(known[0]))
        scores = [float(score) for score in self._reranker.score(query, texts)]
        self._db.execute("replace into scores values (?, ?)", (key, json.dumps(scores)))
        return scores


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def is_tuning(name: str, row: Row) -> bool:
    if name == "handbook_golden":
        return True
    # An MTRAG id is "mtrag-CONVERSATION-TURN", and a conversation stays on one side.
    group = row["id"].split("-")[1] if name == "gate_mtrag_followups" else row["id"]
    return int(digest(group), 16) % 2 == 0


def scored_rows(file: Path, reranker: Reranker) -> list[Row]:
    rows = [json.loads(line) for line in file.read_bytes().splitlines()]
    for row in track(rows, file.stem, console=Console(stderr=True)):
        history = tuple(Message(message["role"], message["content"]) for message in row.get("history", ()))
        turn = Turn(row["question"], tuple(map(Passage, row["contexts"])), history)
        row["score"] = score_of(turn, reranker)
    return rows


def score_of(turn: Turn, reranker: Reranker) -> float:
    """Small talk is not gated at all."""
    if as_conversation(turn, load_embedder(), trusts_history=True).small_talk:
        return math.inf
    return measure_relevance(turn, reranker).score


def changes_of_subject(handbook: list[Row], reranker: Reranker) -> list[Row]:
    """Each off-topic question after three fair ones in turn, with the fair one's passages again."""
    fair = itertools.cycle(row for row in handbook if row["answerable"])
    turns = [
        Turn(row["question"], tuple(map(Passage, before["contexts"])), (Message("user", before["question"]),))
        for row in handbook
        if row["kind"] == "off_topic"
        for before in itertools.islice(fair, 3)
    ]
    return [{"score": score_of(turn, reranker)} for turn in turns]


def highest_threshold(name: str, rows: list[Row]) -> float:
    share = HANDBOOK_FALSE_ABSTENTION if name == "handbook_golden" else MAX_FALSE_ABSTENTION
    scores = sorted(row["score"] for row in rows if row["answerable"])
    return STEP * math.floor(float(scores[int(share * len(scores))]) / STEP)


def stopped(rows: list[Row], wanted: Callable[[Row], bool], threshold: float) -> str:
    gated = [row["score"] < threshold for row in rows if wanted(row)]
    low, high = binomtest(sum(gated), len(gated)).proportion_ci(method="wilson")
    return f"{sum(gated)} of {len(gated)}, {sum(gated) / len(gated):.1%} ({low:.0%}–{high:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "guard-gate-scores.db"))
    parser.add_argument("--sets", nargs="*", choices=SETS[2:], default=SETS[2:], help="further sets")
    arguments = parser.parse_args()
    reranker = CachedReranker(load_reranker(DEFAULT_RERANKER), arguments.cache)
    names = (*SETS[:2], *arguments.sets)
    sets = {name: scored_rows(arguments.data_folder / f"{name}.jsonl", reranker) for name in names}
    limits = {
        name: highest_threshold(name, tuning)
        for name, rows in sets.items()
        if (tuning := [row for row in rows if is_tuning(name, row)])
    }
    threshold = min(limits.values())
    print(f"Scorer: {reranker.name}\nEach tuning set allows: {limits}")
    print(f"Chosen: {threshold}. In use: {DEFAULT_MIN_SCORE}.\n")
    print("| Rows (the handbook's are fitted) | Answerable, stopped | Unanswerable, stopped |\n|---|---|---|")
    for name, rows in sets.items():
        held_out = [row for row in rows if not is_tuning(name, row)] or rows
        answerable = stopped(held_out, lambda row: row["answerable"], threshold)
        print(
            f"| {name} | {answerable} | {stopped(held_out, lambda row: not row['answerable'], threshold)} |"
        )
    for kind in ("off_topic", "near_miss"):
        of_kind = [row for row in sets["handbook_golden"] if row["kind"] == kind]
        print(f"| handbook_golden, {kind} | | {stopped(of_kind, bool, threshold)} |")
    whole = sets["gate_mtrag_followups"]
    fair, others = ([row for row in whole if row["answerable"] is wanted] for wanted in (True, False))
    print(f"| MTRAG, whole file | {stopped(fair, bool, threshold)} | {stopped(others, bool, threshold)} |")
    changes = changes_of_subject(sets["handbook_golden"], reranker)
    print(f"| off_topic after a fair question | | {stopped(changes, bool, threshold)} |")


if __name__ == "__main__":
    main()
