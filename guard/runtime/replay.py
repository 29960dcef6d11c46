"""A logged request, or a row of a file, as a case to assess again."""

from dataclasses import replace

from guard.checks.case import Case
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Terms
from guard.files.export import exported
from guard.files.rows import Row
from guard.runtime.library import case_of


def case_of_row(row: Row, settings: Settings) -> Case:
    """The quotes are out of the answer already, and their being given says that they were asked for."""
    history = [message.model_dump() for message in row.history]
    case = case_of(settings, row.question, row.contexts, row.answer, row.quote, history, row.facts)
    if not (was := row.terms):
        return case
    passages = case.turn.passages
    if len(was.scores) == len(passages):
        passages = tuple(replace(each, score=score) for each, score in zip(passages, was.scores, strict=True))
    return replace(
        case,
        turn=replace(case.turn, passages=passages, gated=was.gated, links=was.links),
        terms=Terms(was.phrase, trusts_history=was.trusts_history, may_mend=was.may_mend),
        draft=case.draft
        and replace(case.draft, refused=was.refused, calls_tool=was.calls_tool, replayed=True),
    )


def case_of_record(record: Record, settings: Settings) -> Case | None:
    """By way of its export, so that the two replay alike. None once its text is deleted."""
    if not record.turn:
        return None
    case = case_of_row(Row(line=0, **exported(record, {})), settings)
    # The first release logged the passages' scores, and no terms.
    return replace(case, turn=replace(case.turn, passages=record.turn.passages))
