"""How many good answers the literals check refuses, and how many faulty ones it catches. No model is loaded.

Usage: python -m benchmarks.literals [--errors] [ROWS.jsonl ...]

With no file, it reads the project's own examples.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from guard.checks.literals.missing import missing_literals
from training.turns import sets

INVENTED = ("invented_link", "invented_identifier")


class Answer(NamedTuple):
    group: str
    text: str
    evidence: tuple[str, ...]
    typed: tuple[str, ...]
    # The part of the text that is at fault, as far as is known.
    fault: str | None


def examples() -> Iterator[Answer]:
    """Each good reply, and the same reply with each one of its invented literals."""
    for each in sets():
        for exchange in each.exchanges:
            typed = (*(message.content for message in exchange.history), exchange.question)
            good = [line.good for line in exchange.lines]
            yield Answer("good", "\n".join(good), each.passages, typed, None)
            for at, line in enumerate(exchange.lines):
                for wrong in (wrong for wrong in line.faulty if wrong.fault in INVENTED):
                    text = "\n".join([*good[:at], wrong.text, *good[at + 1 :]])
                    yield Answer(wrong.fault, text, each.passages, typed, wrong.text)


def rows(file: Path) -> Iterator[Answer]:
    for row in map(json.loads, file.read_bytes().splitlines()):
        typed = (*(message["content"] for message in row.get("history", ())), row["question"])
        group, fault = ("good", None) if row["faithful"] else ("faulty", row["answer"])
        yield Answer(f"{file.stem}, {group}", row["answer"], tuple(row["contexts"]), typed, fault)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--errors", action="store_true", help="print each refusal and each miss")
    given = parser.parse_args()
    withheld: dict[str, list[bool]] = defaultdict(list)
    for answer in (each for file in given.files for each in rows(file)) if given.files else examples():
        found = missing_literals(answer.text, answer.evidence, answer.typed)
        withheld[answer.group].append(bool(found))
        if given.errors and not answer.fault:
            for each in found:
                around = answer.text[max(0, each.start - 90) : each.end + 40]
                print(f"refused {each.kind} {each.text}: {around!r}")
        elif given.errors and not found and answer.group in INVENTED:
            print(f"missed {answer.group}: {answer.fault!r}")
    print("| Answers | Withheld |\n|---|---|")
    for group, hits in sorted(withheld.items()):
        print(f"| {group} | {sum(hits):,} of {len(hits):,}, {sum(hits) / len(hits):.1%} |")


if __name__ == "__main__":
    main()
