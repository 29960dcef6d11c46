"""The four metrics as RAGAS defines them, over a grader's verdicts, and the rows that each applies to."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Protocol

from guard.core.errors import ModelError
from guard.core.turn import Turn
from guard.evals.run import (
    ANSWER_RATE,
    CORRECT_ABSTENTION,
    FAITHFULNESS,
    PRECISION,
    RECALL,
    RELEVANCY,
    Result,
)

# Each claim, and whether the passages support it.
Verdicts = list[tuple[str, bool]]


class Grader(Protocol):
    def prepare(self, metric: str) -> str:
        """Fetches what the metric needs, and says how it will be measured."""

    def claims(self, text: str, turn: Turn) -> Verdicts: ...

    def useful(self, reference: str, turn: Turn) -> list[bool]:
        """For each passage, whether it helps to reach the reference."""

    def relevancy(self, answer: str, turn: Turn) -> float: ...


class _Unscored(Exception):
    pass


def average_precision(useful: Sequence[bool]) -> float:
    ranks = [rank for rank, helps in enumerate(useful, 1) if helps]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(ranks) if ranks else 0.0


def score(row: Result, claimed: str, turn: Turn, unseen: str, metrics: Sequence[str], grader: Grader) -> None:
    """Fills in the row's scores.

    `claimed` is the answer less `row.declined`. `unseen` says why the passages are unknown, if they are.
    """

    @cache
    def faithfulness() -> float | None:
        if unseen:
            raise _Unscored(unseen)
        return _supported_share(grader.claims(claimed, turn), row.unsupported)

    rate = [] if row.answerable is None else [ANSWER_RATE if row.answerable else CORRECT_ABSTENTION]
    for name in (*metrics, *rate):
        try:
            if name in (PRECISION, RECALL):
                value = _of_passages(name, row, turn, unseen, grader)
            else:
                value = _of_answer(name, row, turn, faithfulness, grader)
        except (_Unscored, ModelError) as error:
            row.unscored[name] = str(error)
        else:
            if value is not None:
                row.scores[name] = value


def _of_answer(
    name: str, row: Result, turn: Turn, faithfulness: Callable[[], float | None], grader: Grader
) -> float | None:
    if row.outcome in ("error", "unknown"):
        raise _Unscored(row.reason)
    abstained = row.outcome == "abstained"
    if row.declined and row.answerable is False and name != FAITHFULNESS:
        # Saying what is missing is the right reply, unless a guess follows it.
        return None if name == RELEVANCY else float(faithfulness() in (None, 1))
    if name not in (FAITHFULNESS, RELEVANCY):
        return float(abstained != row.answerable)
    if abstained:
        # It claims nothing, so it earns no faithfulness. It is evasive, unless there was nothing to say.
        return 0.0 if name == RELEVANCY and row.answerable is not False else None
    return grader.relevancy(row.answer or "", turn) if name == RELEVANCY else faithfulness()


def _of_passages(name: str, row: Result, turn: Turn, unseen: str, grader: Grader) -> float | None:
    if row.answerable is False:
        return None
    if not row.reference:
        raise _Unscored("The row has no reference.")
    if unseen:
        raise _Unscored(unseen)
    if name == PRECISION:
        return average_precision(grader.useful(row.reference, turn))
    share = _supported_share(grader.claims(row.reference, turn), row.not_retrieved)
    if share is None:
        raise _Unscored("The reference states no claim.")
    return share


def _supported_share(verdicts: Verdicts, failures: list[str]) -> float | None:
    failures += [claim for claim, supported in verdicts if not supported]
    return sum(supported for _, supported in verdicts) / len(verdicts) if verdicts else None
