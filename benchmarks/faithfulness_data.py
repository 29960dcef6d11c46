"""Labelled answers for the faithfulness benchmarks, and a memo that makes a second run quick."""

import json
import sqlite3
import zlib
from dataclasses import replace
from pathlib import Path

from guard.checks.citation.grounds import check_quotes
from guard.checks.conversation.claims import read_answer
from guard.checks.faithfulness.cascade import compare, read
from guard.core.ports import Inference
from guard.core.settings import DEFAULT_NLI
from guard.core.turn import Passage, Turn
from guard.scoring.hub import cache_folder
from guard.scoring.models import load_entailment

RAGTRUTH = ("faith_ragtruth_qa", "faith_ragtruth_summary", "faith_ragtruth_data2txt")
WRITTEN, HANDBOOK = "written_pairs", "handbook_answers"


class Remembered:
    """An entailment model whose results are kept on disk."""

    def __init__(self, model=DEFAULT_NLI):
        self.name = model
        self._db = sqlite3.connect(cache_folder() / "benchmark-nli.db", timeout=60, isolation_level=None)
        self._db.execute("pragma journal_mode=wal")
        self._db.execute("pragma synchronous=off")
        self._db.execute("create table if not exists pairs (key text primary key, entails, contradicts)")

    def known(self, premise, hypothesis):
        key = json.dumps([self.name, premise, hypothesis])
        found = self._db.execute("select entails, contradicts from pairs where key = ?", [key]).fetchone()
        return found and Inference(*found)

    def infer(self, premise, hypothesis):
        if found := self.known(premise, hypothesis):
            return found
        found = load_entailment(self.name).infer(premise, hypothesis)
        key = json.dumps([self.name, premise, hypothesis])
        self._db.execute("insert or replace into pairs values (?, ?, ?)", [key, *found])
        return found


def answers(data, name):
    if name == WRITTEN:
        return list(_written())
    with (Path(data) / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _written():
    lines = Path(__file__).with_name("faithfulness_pairs.txt").read_text(encoding="utf-8").splitlines()
    passage = question = ""
    for mark, _, text in (line.partition(" ") for line in lines if line and not line.startswith("#")):
        if mark == "P":
            passage = text
        elif mark == "Q":
            question = text
        else:
            row = {"question": question, "contexts": [passage], "answer": text.replace("\\n", "\n")}
            yield row | {"faithful": mark == "+", "fault": None if mark == "+" else mark}


def turn_of(row):
    turn = Turn(row["question"], tuple(map(Passage, row["contexts"])))
    if row.get("quote"):
        return replace(turn, cited=tuple(filter(None, check_quotes([row["quote"]], turn).spans)))
    return turn


def measured(rows, nli):
    """The rows, each with what the checker measures."""
    for row in rows:
        statements, turn = read_answer(row["answer"]).statements, turn_of(row)
        claims = read(compare(statements, turn), turn, nli)
        yield row | {"statements": statements, "claims": claims, "source": source_of(row)}


def source_of(row):
    """Rows that share a source text stay together in folds and in resamples."""
    return zlib.crc32((row["question"] if "quote" in row else "".join(row["contexts"])).encode())
