"""Turns labelled answers into lessons: claims over shared evidence, prepared exactly as the guard does."""

import difflib
import json
import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.briefs import Briefs
from guard.checks.faithfulness.selection import Vectors
from guard.core.roles import Act
from guard.core.weighing import Brief, Cue
from guard.text.markdown import Piece
from training.slips import slip
from training.turns import Exchange, Line, Set

Row = dict[str, Any]
# The share of good claims that are also shown without their passage, and so unsupported.
_WITHHELD = 0.08
# The share of good claims that also get a faulty twin by rule.
_SLIPS = 0.25
# The share of the sentences without a claim that are kept. They are easy.
_COURTESIES = 0.6


class Label(IntEnum):
    SUPPORTED = 0
    UNSUPPORTED = 1
    NO_CLAIM = 2
    # RAGTruth does not say which of the two.
    NOT_AT_FAULT = 3


@dataclass(slots=True)
class Example:
    brief: Brief
    label: Label
    kind: str
    # Indexes into the same answer: the claim before it, and the good twin of a faulty one.
    previous: int | None = None
    twin: int | None = None
    # The characters at fault, where they are known.
    spans: list[tuple[int, int]] = field(default_factory=list)


@dataclass(slots=True)
class Answer:
    question: str
    examples: list[Example]


Lesson = list[Answer]


def written(each: Set, vectors: Vectors, chance: random.Random) -> Lesson:
    answers = (_written_answer(each.passages, exchange, vectors, chance) for exchange in each.exchanges)
    return [answer for answer in answers if answer.examples]


def chatter(each: Set, message: str, said: Sequence[tuple[str, str]], vectors: Vectors) -> Answer:
    """Sentences written with no document in mind, each with its act. A fact among them is unsupported."""
    briefs = Briefs(each.passages, [message], vectors)
    labelled = ((text, Label.UNSUPPORTED if act == Act.FACT else Label.NO_CLAIM) for text, act in said)
    return Answer(briefs.question, [Example(briefs.of(text, ()), label, "chat") for text, label in labelled])


def _written_answer(
    passages: Sequence[str], exchange: Exchange, vectors: Vectors, chance: random.Random
) -> Answer:
    messages = [*(each.content for each in exchange.history if each.role == "user"), exchange.question]
    briefs = Briefs(passages, messages, vectors)
    examples: list[Example] = []
    earlier: list[str] = []
    before, previous = "", None
    for line in exchange.lines:
        good, twins = _claims(before, line.good), {}
        first = previous
        for claim in good if line.tag == "f" or line.faulty or chance.random() < _COURTESIES else ():
            brief = briefs.of(claim, earlier)
            if _in_sight(line, brief, briefs):
                label = Label.SUPPORTED if line.tag == "f" else Label.NO_CLAIM
                twins[claim] = previous_or_self = len(examples)
                examples.append(Example(brief, label, line.tag, previous))
                previous = previous_or_self if line.tag == "f" or chance.random() < 0.3 else previous
        for faulty in line.faulty:
            for claim in [each for each in _claims(before, faulty.text) if each not in good][:1]:
                twin = next(iter(difflib.get_close_matches(claim, good, 1, 0)), "")
                brief, spans = briefs.of(claim, earlier), _changed(twin, claim)
                examples.append(
                    Example(brief, Label.UNSUPPORTED, faulty.fault, first, twins.get(twin), spans)
                )
        if line.sources and len(good) == 1 and good[0] in twins and chance.random() < _SLIPS:
            twin_at = twins[good[0]]
            if slipped := slip(good[0], " ".join(examples[twin_at].brief.evidence), briefs.question, chance):
                brief, spans = briefs.of(slipped, earlier), _changed(good[0], slipped)
                examples.append(Example(brief, Label.UNSUPPORTED, "slip", first, twin_at, spans))
        if line.sources and len(good) == 1 and len(good[0]) > 50 and chance.random() < _WITHHELD:
            rest = [text for index, text in enumerate(passages) if index not in line.sources]
            if rest:
                brief = Briefs(rest, messages, vectors).of(good[0], ())
                examples.append(Example(brief, Label.UNSUPPORTED, "withheld", None, twins.get(good[0])))
        earlier += good
        before += f"{line.good}\n" if line.good else ""
    return Answer(briefs.question, examples)


def _claims(before: str, text: str) -> list[str]:
    return [piece.text for piece in split_answer(before + text) if piece.start >= len(before)]


def _in_sight(line: Line, brief: Brief, briefs: Briefs) -> bool:
    """A claim whose passage was not chosen would teach the model to guess."""
    chosen = {window.passage for window in briefs.selection.windows if window.text in brief.evidence}
    return not line.sources or not chosen.isdisjoint(line.sources)


def _changed(good: str, faulty: str) -> list[tuple[int, int]]:
    """Where words were only dropped, the fault is put on those at the cut."""
    one, other = good.split(" "), faulty.split(" ")
    starts = [len(" ".join([*other[:index], ""])) for index in range(len(other) + 1)]
    return [
        (starts[first], starts[last] - 1) if last > first else (starts[first] - 3, starts[first] + 1)
        for change, _, _, first, last in difflib.SequenceMatcher(None, one, other, False).get_opcodes()
        if change != "equal"
    ]


def rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def kept_out(row: Row) -> bool:
    """Half of RAGTruth's sources are never trained on. Its questions recur in the set of modern answers."""
    return zlib.crc32((row["question"] if len(row["contexts"]) > 1 else row["contexts"][0]).encode()) % 2 == 0


def public(found: Sequence[Row], kind: str, vectors: Vectors) -> Lesson:
    return [answer for row in found if (answer := _public_answer(row, kind, vectors)).examples]


def _public_answer(row: Row, kind: str, vectors: Vectors) -> Answer:
    briefs, said = Briefs(row["contexts"], [row["question"]], vectors), list(split_answer(row["answer"]))
    examples: list[Example] = []
    # Without spans, only an answer of one sentence tells which is at fault.
    for index, piece in enumerate(said if row["faithful"] or row.get("spans") or len(said) == 1 else ()):
        spans = _marked(row, piece)
        faulty = bool(spans) if row.get("spans") else not row["faithful"]
        brief = briefs.of(piece.text, [each.text for each in said[:index]])
        sourced = [bool(each.mark & Cue.SOURCE) for each in brief.cues[0]]
        unclear = not faulty and len(said) > 1 and 2 * sum(sourced) <= len(sourced)
        label = Label.NOT_AT_FAULT if unclear else Label(faulty)
        examples.append(Example(brief, label, kind, index - 1 if index else None, spans=spans))
    return Answer(briefs.question, examples)


def _marked(row: Row, piece: Piece) -> list[tuple[int, int]]:
    """The plain text ends as its source does, so offsets are counted from the end."""
    shift = len(piece.text) - piece.end
    overlapping = (
        span for span in row.get("spans") or () if span[0] < piece.end - 1 and span[1] > piece.start + 1
    )
    return [(start + shift, end + shift) for start, end in overlapping]
