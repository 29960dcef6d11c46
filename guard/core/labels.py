"""What someone says was true of one request."""

import time
from dataclasses import dataclass, field
from enum import StrEnum

VERDICTS = ("answerable", "in_documents", "faithful")


class Source(StrEnum):
    PERSON = "person"
    JUDGE = "judge"
    FEEDBACK = "feedback"


@dataclass(frozen=True, slots=True)
class Label:
    """A decision has at most one from each source. None: not said."""

    id: str
    source: Source
    # The retrieved passages held the answer.
    answerable: bool | None = None
    # The corpus held it, retrieved or not.
    in_documents: bool | None = None
    faithful: bool | None = None
    # An end user's thumb.
    helpful: bool | None = None
    note: str | None = None
    # The audit's own order led to this case, so nobody picked it out.
    queued: bool = False
    time: float = field(default_factory=time.time)
