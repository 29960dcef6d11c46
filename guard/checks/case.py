"""What the checks are given, and the shape of a check."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, TypeVar

from guard.checks.citation.quote_lines import SplitReply
from guard.core.findings import Check, Faithfulness, Findings, Relevance
from guard.core.ports import Judge
from guard.core.roles import Embedder
from guard.core.settings import Settings
from guard.core.turn import Draft, Terms, Turn
from guard.text.markdown import Piece
from guard.text.sentences import Edit, edited

T = TypeVar("T")
# Work on plain text, on a local model, or that only waits for another server.
Work = Literal["text", "model", "remote"]


@dataclass(frozen=True, slots=True)
class Scorers:
    """The models that the settings name, as `runtime` binds them. They block."""

    # Given a score that is enough, it may stop at the first passage to reach it.
    relevance: Callable[[Turn, float | None], Relevance]
    # The local checker.
    faithfulness: Callable[[str, Sequence[Piece], Turn], Faithfulness]
    # None where the settings load no local model, or it cannot be had.
    embedder: Callable[[], Embedder | None]


@dataclass(frozen=True, slots=True)
class Case:
    """A turn, its terms and one draft, with all that has been found of them so far."""

    turn: Turn
    terms: Terms
    # None until the upstream has replied.
    draft: Draft | None = None
    findings: Findings = field(default_factory=Findings)
    # The readings and checks that have been tried, by name.
    done: frozenset[str] = frozenset()
    # The request's own LLM, where that is to judge.
    judge: Judge | None = None
    # The rest is what `read_draft` makes of the draft.
    split: SplitReply = field(default_factory=lambda: SplitReply((), (), ""))
    statements: tuple[Piece, ...] = ()
    states_fact: bool = False
    # Those in the text and those beside it. None where none was asked for or given.
    quotes: tuple[str, ...] | None = None
    # The edits of the answer that `findings.mend` stands for, and what a trim leaves of it.
    mends: tuple[Edit, ...] = ()
    remainder: str | None = None

    @property
    def answer(self) -> str:
        return self.split.answer

    @property
    def size(self) -> int:
        return self.turn.size + 4 * len(self.said)

    @property
    def said(self) -> str:
        """The draft, less any reasoning that has been found in it."""
        return edited(self.draft.text, self.split.reasoning) if self.draft else ""


class Run(Protocol):
    async def __call__(self, kind: Work, work: Callable[[], T]) -> T:
        """Does blocking work on the lane that suits it."""


class Bench(NamedTuple):
    """What a check works with."""

    settings: Settings
    scorers: Scorers
    run: Run
    # Counts a hit of the setting under `limits` that has this name.
    limit: Callable[[str], None]
    # A score is wanted in full, where a bound would settle the decision.
    exact: bool
    # The one that the settings name, for a case that brings none.
    judge: Callable[[], Judge]
    # Holds a place among the checks that wait for a judge, and no thread.
    waiting: Callable[[], AbstractContextManager[None]]


class Step(NamedTuple):
    check: Check
    # Returns the case's findings with its own added, or the very same findings if it has nothing to measure.
    # It runs on the event loop, so it hands its work to `Bench.run`.
    measure: Callable[[Case, Bench], Awaitable[Findings]]
    needs_draft: bool = True
    # It needs a model, so it is skipped once the reply is sure to be withheld.
    costly: bool = False
