"""A logged request, or a row of a file, as a case to assess again."""

from guard.checks.case import Case
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Draft, Terms
from guard.files.rows import Row
from guard.runtime.library import case_of
from guard.text.language import phrase_for


def case_of_record(record: Record, settings: Settings) -> Case | None:
    """None once its text is deleted."""
    if not (turn := record.turn):
        return None
    was = record.terms or Terms(phrase_for(turn, settings.abstain))
    # The quotes are out of the answer already, and their being given says that they were asked for.
    draft = Draft(record.answer or "", record.quotes, record.refused, record.findings.calls_tool)
    terms = Terms(was.phrase, trusts_history=was.trusts_history)
    return Case(turn, terms, None if record.answer is None else draft)


def case_of_row(row: Row, settings: Settings) -> Case:
    history = [message.model_dump() for message in row.history]
    return case_of(settings, row.question, row.contexts, row.answer, row.quote, history, row.facts)
