"""What the checks measured. Nothing here knows a threshold."""

import math
import typing
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from guard.core.decision import Remedy


class Check(StrEnum):
    """In the order in which they give a reason."""

    GATE = "gate"
    CITATION = "citation"
    LITERALS = "literals"
    FAITHFULNESS = "faithfulness"


@dataclass(frozen=True, slots=True)
class Relevance:
    score: float
    scorer: str
    # False after an early exit: the top score is at least `score`.
    exact: bool = True
    # The reranker's, one for each passage; None where it was not scored.
    scores: tuple[float | None, ...] = ()
    # Why the score may mean little: the text is in a language that the scorer cannot read.
    note: str | None = None
    # The second opinion: the passages may bear on the question, whatever the score. None: not asked.
    plausible: bool | None = None


@dataclass(frozen=True, slots=True)
class Span:
    """Code-point offsets into one passage as it was given; `end` is exclusive."""

    passage: int
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Citation:
    quotes: tuple[str, ...]
    # One for each quote; None where it is not in the passages.
    spans: tuple[Span | None, ...]
    # The guard looked for the supporting sentence itself.
    located: bool = False

    @property
    def found(self) -> bool:
        return bool(self.spans) and all(self.spans)


LiteralKind = typing.Literal[
    "link", "email", "phone", "flag", "variable", "argument", "setting", "package", "command", "name"
]


@dataclass(frozen=True, slots=True)
class Literal:
    """Something that must be copied exactly, such as a link or a flag. `text` is `answer[start:end]`."""

    kind: LiteralKind
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Claim:
    """`text` is `answer[start:end]`."""

    text: str
    start: int
    end: int
    supported: bool
    risk: float


@dataclass(frozen=True, slots=True)
class Faithfulness:
    claims: tuple[Claim, ...]
    risk: float
    checker: str

    @property
    def score(self) -> float | None:
        return sum(claim.supported for claim in self.claims) / len(self.claims) if self.claims else None


def answer_risk(risks: Sequence[float]) -> float:
    """Never below the riskiest claim's. The powers keep many faint doubts from adding up to much."""
    return math.pow(1 - math.prod(1 - risk**4 for risk in risks), 1 / 4)


@dataclass(frozen=True, slots=True, order=True)
class Place:
    """Offsets into the answer; `end` is exclusive."""

    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Mend:
    """What a trim would cut from a draft that has failed, or a flag would mark in it."""

    kind: Remedy
    # In order, and apart.
    places: tuple[Place, ...]
    # Without the faults, the rest passes the checks and answers the question. None: nobody needed to know.
    answers: bool | None = None
    # The rest is a procedure with a step missing.
    loses_step: bool = False

    def touches(self, words: Place | Claim) -> bool:
        at = bisect_right(self.places, words.start, key=lambda place: place.end)
        return at < len(self.places) and self.places[at].start < words.end


@dataclass(frozen=True, slots=True)
class Findings:
    """A check that did not run is None.

    Past the gate, a check's field has the check's name, and users' words stand only in fields named `text`
    and in a citation's `quotes`. The log and a decision's JSON rely on both.
    """

    no_context: bool = False
    relevance: Relevance | None = None
    declined: bool = False
    calls_tool: bool = False
    small_talk: bool = False
    # No question and quote vouch for the reply's statements, so each must be shown to rest on the evidence.
    unvouched: bool = False
    citation: Citation | None = None
    # Those that neither the evidence nor the user gave.
    literals: tuple[Literal, ...] | None = None
    faithfulness: Faithfulness | None = None
    failed: tuple[Check, ...] = ()
    # These are the findings on a second draft.
    retried: bool = False
    mend: Mend | None = None
