"""Runs a model only for what is not stored, and keeps each scorer's scores apart."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from guard.checks.gate.relevance import given_relevance
from guard.core.errors import InputError, ModelError
from guard.core.findings import Check, Faithfulness, Findings, Relevance
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.files.rows import Row
from guard.runtime.gate import gate_scorer_name, relevance_of
from guard.runtime.library import Guard
from guard.tuning.sample import Sample


class Measurer(ExitStack):
    """`risks`: the faithfulness threshold is being tuned too."""

    def __init__(self, settings: Settings, *, rescore: bool = False, risks: bool = False) -> None:
        super().__init__()
        self.settings, self.rescore, self.risks = settings, rescore, risks

    @cached_property
    def scorer(self) -> str:
        return gate_scorer_name(self.settings)

    def of_record(self, record: Record) -> Findings:
        found, turn = record.findings, record.turn
        if turn is None:
            return found
        if found.relevance and self._stale(found.relevance):
            given = given_relevance(turn) if self.rescore and turn.passages else None
            found = replace(found, relevance=given or relevance_of(self.settings, turn, None))
        if record.answer and self._lacks_risk(found):
            found = replace(found, faithfulness=self._risk(turn, record.answer))
        return found

    def of_row(self, row: Row, *, with_answer: bool) -> Findings:
        history = [message.model_dump() for message in row.history]
        stored = None
        if row.gate_score is not None and row.gate_scorer:
            stored = Relevance(row.gate_score, row.gate_scorer, row.gate_exact is not False)
        if stored and not self._stale(stored):
            found = Findings(relevance=stored)
        else:
            found = _whole(
                self._gate.record(row.question, row.contexts, history=history, facts=row.facts).result()
            )
        if not (with_answer and row.answer):
            return found
        read = self._reader.record(
            row.question, row.contexts, row.answer, row.quote, history, facts=row.facts
        ).result()
        found = replace(read.findings, no_context=found.no_context, relevance=found.relevance)
        if row.risk is not None and row.checker:
            found = replace(found, faithfulness=Faithfulness((), row.risk, row.checker))
        if read.turn and self._lacks_risk(found):
            found = replace(found, faithfulness=self._risk(read.turn, row.answer))
        return found

    def keep_one_scorer(self, sample: Sample) -> None:
        scorers = sample.scorers()
        if len(scorers) > 1 or (scorers and self.rescore and "app" not in scorers):
            if self.scorer not in scorers:
                raise _mixed(sample.source, "gate scores", scorers)
            if others := scorers.total() - scorers[self.scorer]:
                sample.notes.append(
                    f"Left out: {others:,} labelled rows that another scorer scored. "
                    "--rescore reuses the labels of those whose text is kept."
                )
            sample.cases = [
                case
                for case in sample.cases
                if not case.findings.relevance or case.findings.relevance.scorer == self.scorer
            ]
        sample.scorer = next(iter(sample.scorers()), None)
        if self.risks:
            if len(checkers := sample.checkers()) > 1:
                raise _mixed(sample.source, "risks", checkers)
            sample.checker = next(iter(checkers), None)

    def _stale(self, stored: Relevance) -> bool:
        return self.rescore or (not stored.exact and stored.scorer == self.scorer)

    def _lacks_risk(self, found: Findings) -> bool:
        return self.risks and not found.declined and (self.rescore or not found.faithfulness)

    def _risk(self, turn: Turn, answer: str) -> Faithfulness | None:
        history = [{"role": said.role, "content": said.content} for said in turn.history]
        checked = self._gate.record(turn.question, turn.evidence, answer, None, history, Check.FAITHFULNESS)
        return _whole(checked.result()).faithfulness

    @cached_property
    def _gate(self) -> Guard:
        return self.enter_context(Guard(self.settings, gate={"enabled": True}))

    @cached_property
    def _reader(self) -> Guard:
        """The checks that need no model."""
        off = Guard(self.settings, gate={"enabled": False}, faithfulness={"mode": "off"})
        return self.enter_context(off)


def _whole(record: Record) -> Findings:
    if failed := record.findings.failed:
        raise ModelError(f"The {failed[0]} check failed, so nothing was tuned. See the log above.")
    return record.findings


def _mixed(source: str, what: str, names: Counter[str]) -> InputError:
    listed = "; ".join(f'{count:,} from "{name}"' for name, count in names.most_common())
    return InputError(
        f"{source}: the {what} do not all come from the scorer in your settings ({listed}). "
        "Give --rescore, which needs the rows' text, or choose rows from one scorer."
    )
