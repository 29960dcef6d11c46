"""The outcome of one request."""

from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    ANSWER = "answer"
    ABSTAIN = "abstain"
    PASS = "pass"
    ERROR = "error"


class Reason(StrEnum):
    NO_CONTEXT = "no_context"
    LOW_RELEVANCE = "low_relevance"
    MODEL_ABSTAINED = "model_abstained"
    QUOTE_MISSING = "quote_missing"
    QUOTE_NOT_FOUND = "quote_not_found"
    LITERAL_NOT_FOUND = "literal_not_found"
    UNFAITHFUL = "unfaithful"

    UNRECOGNISED = "unrecognised"
    SMALL_TALK = "small_talk"
    TOOL_CALL = "tool_call"
    SIDE_CALL = "side_call"
    CANNED_REPLY = "canned_reply"
    DISABLED = "disabled"

    UPSTREAM_ERROR = "upstream_error"
    CHECK_FAILED = "check_failed"
    OVERLOADED = "overloaded"
    TOO_LARGE = "too_large"
    BAD_REQUEST = "bad_request"
    CLIENT_LEFT = "client_left"


class Remedy(StrEnum):
    """What `on_failure` may try before a draft is withheld."""

    RETRY = "retry"
    TRIM = "trim"
    FLAG = "flag"


# The remedies that change the draft itself.
MENDS = (Remedy.TRIM, Remedy.FLAG)
REASONS: dict[Outcome, tuple[Reason | None, ...]] = {
    Outcome.ANSWER: (None,),
    Outcome.ABSTAIN: (
        Reason.NO_CONTEXT, Reason.LOW_RELEVANCE, Reason.MODEL_ABSTAINED,
        Reason.QUOTE_MISSING, Reason.QUOTE_NOT_FOUND, Reason.LITERAL_NOT_FOUND, Reason.UNFAITHFUL,
    ),
    Outcome.PASS: (
        Reason.UNRECOGNISED, Reason.SMALL_TALK, Reason.TOOL_CALL, Reason.SIDE_CALL, Reason.CANNED_REPLY,
        Reason.DISABLED,
    ),
    Outcome.ERROR: (
        Reason.UPSTREAM_ERROR, Reason.CHECK_FAILED, Reason.OVERLOADED, Reason.TOO_LARGE, Reason.BAD_REQUEST,
        Reason.CLIENT_LEFT,
    ),
}  # fmt: skip
_OUTCOMES = {reason: outcome for outcome, reasons in REASONS.items() for reason in reasons}


@dataclass(frozen=True, slots=True)
class Decision:
    """The reason fixes the outcome, so an error cannot be recorded as an abstention."""

    reason: Reason | None = None
    # Only an answer is ever mended.
    mended: Remedy | None = None

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES[self.reason]

    @property
    def delivers(self) -> bool:
        return self.outcome in (Outcome.ANSWER, Outcome.PASS)
