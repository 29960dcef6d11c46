"""Turns labelled answers into lessons: claims over shared evidence, prepared exactly as the guard does."""

import difflib
import json
import random
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.briefs import Briefs, code_in
from guard.checks.faithfulness.selection import Vectors
from guard.core.roles import Act
from guard.core.weighing import Brief, Cue
from guard.text.markdown import Piece
from training.slips import slip
from training.turns import Contrast, Exchange, Line, Set

Row = dict[str, Any]
Spans = Sequence[tuple[int, int]]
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
    UNKNOWN = 4


class Claim(NamedTuple):
    text: str
    code: list[str]


@dataclass(slots=True, eq=False)
class Example:
    brief: Brief
    label: Label
    kind: str
    # The claim before it, as an index into the same answer.
    previous: int | None = None
    # The good twin of a faulty claim.
    twin: "Example | None" = None
    # The characters at fault, where they are known.
    spans: Spans = ()


@dataclass(slots=True)
class Answer:
    question: str
    examples: list[Example]


Lesson = list[Answer]


def written(each: Set, vectors: Vectors, chance: random.Random) -> Lesson:
    writings = (_Writing(each.passages, exchange, vectors, chance) for exchange in each.exchanges)
    return [answer for writing in writings for answer in writing.answers if answer.examples]


def chatter(each: Set, message: str, said: Sequence[tuple[str, str]], vectors: Vectors) -> Answer:
    """Sentences written with no document in mind, each with its act. A fact among them is unsupported."""
    briefs = Briefs(each.passages, [message], vectors)
    labelled = ((text, Label.UNSUPPORTED if act == Act.FACT else Label.NO_CLAIM) for text, act in said)
    return Answer(briefs.question, [Example(briefs.of(text, ()), label, "chat") for text, label in labelled])


class _Writing:
    """One exchange as examples: the good reply's claims in order, each with the ways to get it wrong."""

    def __init__(self, passages: Sequence[str], exchange: Exchange, vectors: Vectors, chance: random.Random):
        self._passages, self._vectors, self._chance = passages, vectors, chance
        self._messages = [
            *(each.content for each in exchange.history if each.role == "user"),
            exchange.question,
        ]
        self._briefs = Briefs(passages, self._messages, vectors)
        self._examples: list[Example] = []
        self._before = ""
        # The claims that the guard would have read so far, and the last of them that is an example.
        self._earlier: list[str] = []
        self._previous: int | None = None
        self._read_before: dict[Example | None, list[str]] = {}
        self.answers = [Answer(self._briefs.question, self._examples)]
        for line in exchange.lines:
            self._add(line)

    def _add(self, line: Line) -> None:
        good, twins = self._claims(line.good), {}
        # The guard passes over most sentences without a claim, unread.
        is_read = line.tag == "f" or self._chance.random() < 0.3
        earlier, previous = self._earlier, self._previous
        for claim in good if line.tag == "f" or line.faulty or self._chance.random() < _COURTESIES else ():
            brief = self._briefs.of(claim.text, earlier, claim.code)
            if _in_sight(line, brief, self._briefs):
                label = Label.SUPPORTED if line.tag == "f" else Label.NO_CLAIM
                twins[claim.text] = Example(brief, label, line.tag, previous)
                self._read_before[twins[claim.text]] = earlier
                previous = len(self._examples) if is_read else previous
                self._examples.append(twins[claim.text])
            earlier = [*earlier, claim.text] if is_read else earlier
        texts = [claim.text for claim in good]
        for faulty in line.faulty:
            for claim in [each for each in self._claims(faulty.text) if each.text not in texts][:1]:
                twin = next(iter(difflib.get_close_matches(claim.text, texts, 1, 0)), "")
                self._fault(self._briefs, claim, faulty.fault, twins.get(twin), _changed(twin, claim.text))
        # A contrast bears on the code that a line leads in to.
        if line.sources and texts and texts[-1] in twins and (len(good) == 1 or line.contrasts):
            self._vary(line, good[-1], twins[texts[-1]])
        self._earlier, self._previous = earlier, previous
        self._before += f"{line.good}\n" if line.good else ""

    def _vary(self, line: Line, claim: Claim, twin: Example) -> None:
        for contrast in line.contrasts:
            if contrast.question:
                self._ask(contrast, claim, twin)
            elif contrast.old:
                edited = [text.replace(contrast.old, contrast.new) for text in self._passages]
                self._fault(Briefs(edited, self._messages, self._vectors), claim, contrast.fault, twin)
        if line.contrasts:
            return
        evidence = " ".join(twin.brief.evidence)
        if self._chance.random() < _SLIPS and (
            slipped := slip(claim.text, evidence, self._briefs.question, self._chance)
        ):
            self._fault(self._briefs, Claim(slipped, claim.code), "slip", twin, _changed(claim.text, slipped))
        rest = [text for index, text in enumerate(self._passages) if index not in line.sources]
        if rest and len(claim.text) > 50 and self._chance.random() < _WITHHELD:
            self._fault(Briefs(rest, self._messages, self._vectors), claim, "withheld", twin)

    def _fault(
        self, briefs: Briefs, claim: Claim, kind: str, twin: Example | None, spans: Spans = ()
    ) -> None:
        brief = briefs.of(claim.text, self._read_before.get(twin, self._earlier), claim.code)
        previous = twin.previous if twin else self._previous
        # A change that is out of sight would teach the model to guess.
        if not twin or (brief.claim, brief.evidence) != (twin.brief.claim, twin.brief.evidence):
            self._examples.append(Example(brief, Label.UNSUPPORTED, kind, previous, twin, spans))

    def _ask(self, contrast: Contrast, claim: Claim, twin: Example) -> None:
        """The claim before comes along, or its absence would give the fault away."""
        briefs = Briefs(self._passages, [*self._messages[:-1], contrast.question], self._vectors)
        earlier = self._read_before[twin]
        lead = [Example(briefs.of(text, earlier[:-1]), Label.UNKNOWN, "") for text in earlier[-1:]]
        brief = briefs.of(claim.text, earlier, claim.code)
        faulty = Example(brief, Label.UNSUPPORTED, contrast.fault, 0 if lead else None, twin)
        self.answers.append(Answer(briefs.question, [*lead, faulty]))

    def _claims(self, text: str) -> list[Claim]:
        answer = self._before + text
        found = (piece for piece in split_answer(answer) if piece.start >= len(self._before))
        return [Claim(piece.text, code_in(answer, piece)) for piece in found]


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
        brief = briefs.of(piece.text, [each.text for each in said[:index]], code_in(row["answer"], piece))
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
