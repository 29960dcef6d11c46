"""One evaluation: what was asked, what came back, and its scores. It is saved as JSON."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from guard.core.errors import InputError
from guard.files.access import accessing

FAITHFULNESS, RELEVANCY = "faithfulness", "answer_relevancy"
PRECISION, RECALL = "context_precision", "context_recall"
METRICS = (FAITHFULNESS, RELEVANCY, PRECISION, RECALL)
# The abstention table as two scores, so that gates and comparisons treat them like the others.
CORRECT_ABSTENTION, ANSWER_RATE = "correct_abstention", "answer_rate"
RATES = (CORRECT_ABSTENTION, ANSWER_RATE)
TARGETS = {
    FAITHFULNESS: 0.90,
    RELEVANCY: 0.85,
    PRECISION: 0.75,
    RECALL: 0.70,
    CORRECT_ABSTENTION: 0.90,
    ANSWER_RATE: 0.90,
}
# How the method of a metric begins, where no judge scored it.
STAND_IN = "local stand-in"

# A mean of exactly 0.9 may be held as 0.8999999999999999.
_ROUNDING = 1e-9

Outcome = Literal["answered", "abstained", "error", "unknown"]


class Result(BaseModel):
    """A metric that is in neither `scores` nor `unscored` does not apply to the row."""

    model_config = ConfigDict(allow_inf_nan=False)

    id: str
    question: str
    earlier: tuple[str, ...] = ()
    reference: str | None = None
    answerable: bool | None = None
    # The set's own label, which shows how far the grader can be trusted.
    faithful: bool | None = None
    answer: str | None = None
    outcome: Outcome
    # The guard's reason for an abstention, or what the error was.
    reason: str = ""
    scores: dict[str, float] = {}
    # Why each metric that applies has no score.
    unscored: dict[str, str] = {}
    # Of a partial answer, the clauses that say what it cannot answer. They are no claims.
    declined: list[str] = []
    unsupported: list[str] = []
    not_retrieved: list[str] = []


class Run(BaseModel):
    guard_eval: Literal[1]
    made: str
    set: str
    set_digest: str
    target: str | None
    model: str | None
    corpus_version: str | None
    judge: str | None
    # How each metric that was asked for was measured.
    methods: dict[str, str]
    settings: dict[str, Any]
    rows: list[Result]

    @property
    def names(self) -> list[str]:
        return [*self.methods, *RATES]


def is_below(value: float, least: float) -> bool:
    return value < least - _ROUNDING


def is_run(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with accessing(path), path.open("rb") as stream:
        return b'"guard_eval"' in stream.read(64)


def load_run(path: Path) -> Run:
    try:
        with accessing(path):
            return Run.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(
            f"{path}: not a saved run. Make one with `guard eval FILE --save RUN.json`."
        ) from None
