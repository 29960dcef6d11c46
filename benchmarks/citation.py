"""Chooses MIN_OVERLAP for the guard's own search for support, and checks the quote matcher on real text.

Usage: python benchmarks/citation.py DATA_FOLDER
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

from guard.checks.citation.grounds import MIN_OVERLAP
from guard.checks.citation.quote_match import QuoteFinder
from guard.checks.conversation.statements import split_answer
from guard.text.evidence import Evidence
from guard.text.sentences import sentences
from guard.text.tokens import content_words

Row = dict[str, Any]

# The rule: the highest multiple of 0.05 that refuses at most this share of each tuning set.
MAX_REFUSED = 0.005
# Questions, and prose about JSON records. Summaries repeat their source and would allow any threshold.
TUNING = ("faith_ragtruth_qa", "faith_ragtruth_data2txt")
HELD_OUT = "handbook_answers"
COPIED_FROM = ("handbook_golden", "gate_mtrag_followups", "gate_clapnq", "gate_nomiracl_multi")
# Shorter sentences may rightly be too short to prove anything.
MIN_COPIED_CHARS = 50


def read(folder: Path, name: str) -> list[Row]:
    return [json.loads(line) for line in (folder / f"{name}.jsonl").read_bytes().splitlines()]


def overlap(row: Row, contexts: list[str]) -> float:
    evidence, said = (
        Evidence(contexts),
        (frozenset(content_words(each.text)) for each in split_answer(row["answer"])),
    )
    return max(evidence.support(words)[0] for words in said)


def overlaps(rows: list[Row]) -> tuple[list[float], list[float]]:
    """Each faithful answer with its own passages, and with those of a row that shares none of them."""
    chance = random.Random(0)
    own, swapped = [], []
    for row in rows:
        if row["faithful"] and "unable to answer" not in row["answer"].lower():
            other = chance.choice(
                [each for each in rows if set(each["contexts"]).isdisjoint(row["contexts"])]
            )
            own.append(overlap(row, row["contexts"]))
            swapped.append(overlap(row, other["contexts"]))
    return own, swapped


def share(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}, {sum(hits) / len(hits):.1%}"


def copies_found(rows: list[Row]) -> list[bool]:
    found = []
    for text in sorted({text for row in rows[:100] for text in row["contexts"]}):
        finder = QuoteFinder([text])
        copies = (text[start:end] for start, end in sentences(text) if end - start >= MIN_COPIED_CHARS)
        found += [finder.find(copy) is not None for copy in copies]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    folder = parser.parse_args().data_folder
    sets = {name: overlaps(read(folder, name)) for name in (*TUNING, HELD_OUT)}
    lowest = min(sorted(sets[name][0])[int(MAX_REFUSED * len(sets[name][0]))] for name in TUNING)
    threshold = max(step / 20 for step in range(21) if step / 20 <= lowest)
    print(f"Chosen: {threshold}. In use: {MIN_OVERLAP}.\n")
    print(
        "| Faithful answers | Refused with their own passages | Refused with another row's |\n|---|---|---|"
    )
    for name, sides in sets.items():
        refused = " | ".join(share([value < threshold for value in side]) for side in sides)
        print(f"| {name} ({'held out' if name == HELD_OUT else 'tuning'}) | {refused} |")
    print("\n| Sentences copied from | Found |\n|---|---|")
    for name in COPIED_FROM:
        print(f"| {name} | {share(copies_found(read(folder, name)))} |")


if __name__ == "__main__":
    main()
