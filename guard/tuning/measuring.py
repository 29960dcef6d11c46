"""Runs a model only for what is not stored, and keeps each scorer's scores apart."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from guard.checks.case import Case
from guard.checks.gate.check import with_second_opinion
from guard.checks.gate.relevance import APP_SCORER
from guard.checks.reading import read_message
from guard.core.errors import InputError
from guard.core.findings import Faithfulness, Findings, Relevance
from guard.core.record import Record
from guard.core.settings import Settings
from guard.files.rows import Row
from guard.pipeline.assess import Depth
from guard.runtime.gate import gate_scorer_name
from guard.runtime.library import Guard
from guard.runtime.replay import case_of_record, case_of_row
from guard.runtime.scorers import is_by_meaning, scorers_for
from guard.tuning.sample import Sample


class Measurer(ExitStack):
    """`risks`: the faithfulness threshold is being tuned too."""

    def __init__(self, settings: Settings, *, rescore: bool = False, risks: bool = False) -> None:
        super().__init__()
        self.settings, self.rescore, self.risks = settings, rescore, risks
        self._guards: dict[tuple[bool, bool], Guard] = {}

    @cached_property
    def scorer(self) -> str:
        return gate_scorer_name(self.settings)

    def of_record(self, record: Record) -> Findings:
        found, case = record.findings, case_of_record(record, self.settings)
        if case and found.relevance and self._stale(found.relevance):
            found = self._gated(found, case)
        # The upstream cannot be asked again, and a stand-in's risks would not mix with its verdicts.
        may_measure = self.rescore or not self.settings.borrows
        if case and record.answer and may_measure and self._lacks_risk(found):
            found = replace(found, faithfulness=self._assess(case, risk=True).faithfulness)
        return self._with_second_opinion(found, case) if case else found

    def of_row(self, row: Row, *, with_answer: bool) -> Findings:
        case, found = case_of_row(row, self.settings), Findings()
        if with_answer and row.answer:
            stored = Faithfulness((), row.risk, row.checker) if row.risk is not None and row.checker else None
            anew = self._lacks_risk(Findings(faithfulness=stored))
            found = self._assess(case, risk=anew)
            # A reply that must prove itself is measured unasked, and then by the local checker.
            if stored and not (anew and found.faithfulness):
                found = replace(found, faithfulness=stored)
        if row.gate_score is not None and row.gate_scorer:
            relevance = Relevance(row.gate_score, row.gate_scorer, row.gate_exact is not False)
            found = replace(found, relevance=relevance)
        if not found.relevance or self._stale(found.relevance):
            found = self._gated(found, case)
        return self._with_second_opinion(found, case) if with_answer and not row.textless else found

    def keep_one_scorer(self, sample: Sample) -> None:
        scorers = sample.scorers()
        if len(scorers) > 1 or (scorers and self.rescore and APP_SCORER not in scorers):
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
            _keep_one_checker(sample)

    def _with_second_opinion(self, found: Findings, case: Case) -> Findings:
        """The gate asked for one only below the threshold of the day, and any threshold may be proposed."""
        if not (self.settings.verifies and found.relevance and found.relevance.plausible is None):
            return found
        scorers = scorers_for(self.settings)
        return with_second_opinion(found, read_message(case, self.settings, scorers).turn, scorers)

    def _stale(self, stored: Relevance) -> bool:
        return self.rescore or (not stored.exact and stored.scorer == self.scorer)

    def _lacks_risk(self, found: Findings) -> bool:
        return self.risks and not found.declined and (self.rescore or not found.faithfulness)

    def _gated(self, found: Findings, case: Case) -> Findings:
        gated = self._assess(replace(case, draft=None), gate=True)
        unvouched = found.unvouched or gated.unvouched
        return replace(found, no_context=gated.no_context, relevance=gated.relevance, unvouched=unvouched)

    def _assess(self, case: Case, *, gate: bool = False, risk: bool = False) -> Findings:
        """The checks that need no model, and those named."""
        if (gate, risk) not in self._guards:
            mode = "monitor" if risk else "off"
            # This is how a first threshold is found for the scores that requests bring.
            given = {"min_score": self.settings.gate.threshold, "scorer": APP_SCORER} if self.rescore else {}
            changes = {"gate": {"enabled": gate, **given}, "faithfulness": {"mode": mode}}
            self._guards[gate, risk] = self.enter_context(Guard(self.settings.narrowed(changes)))
        return self._guards[gate, risk].assess(case, depth=Depth.EVERYTHING).findings


def _keep_one_checker(sample: Sample) -> None:
    """The embedder takes the text that the checker cannot read, so no rescoring would unite those two."""
    checkers = sample.checkers()
    if sum(not is_by_meaning(name) for name in checkers) > 1:
        raise _mixed(sample.source, "risks", checkers)
    for name, count in checkers.most_common(1):
        sample.checker = name
        if others := checkers.total() - count:
            sample.notes.append(
                f"Left out: {others:,} labelled rows that another model checked, because of their language. "
                "The bound does not cover such requests."
            )
            sample.cases = [case for case in sample.cases if case.checker in (None, name)]


def _mixed(source: str, what: str, names: Counter[str]) -> InputError:
    listed = "; ".join(f'{count:,} from "{name}"' for name, count in names.most_common())
    return InputError(
        f"{source}: the {what} do not all come from the scorer in your settings ({listed}). "
        "Give --rescore, which needs the rows' text, or choose rows from one scorer."
    )
