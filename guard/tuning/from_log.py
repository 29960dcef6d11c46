"""A sample from the decision log."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, Engine, func, select

from guard.core.decide import Policy
from guard.core.decision import Outcome
from guard.core.findings import Check, Findings
from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.rates.fairness import fair_labels
from guard.rates.shares import QUESTIONS
from guard.store.records import read_records
from guard.store.schema import decisions
from guard.store.selection import Selection, has_label, labelled_records
from guard.tuning.measuring import Measurer
from guard.tuning.sample import SHOWN, TRAFFIC_SAMPLE, Case, Request, Sample

Labelled = tuple[Record, dict[Source, Label]]
Where = Sequence[ColumnElement[bool]]
_VERDICTS = ("answerable", "faithful")


def log_sample(
    engine: Engine,
    which: Selection,
    measurer: Measurer,
    track: Callable[[Iterable[Labelled]], Iterable[Labelled]] = iter,
) -> Sample:
    sample = Sample("The log")
    questions = decisions.c.decision.in_(QUESTIONS)
    fair = fair_labels(engine, start=which.since or 0, end=which.until or 1e18, profile=which.profile)
    chances: dict[str, float] = {}
    policies: dict[str, Policy] = {}
    hard_gated = 0
    labelled = labelled_records(engine, which, questions, has_label(Source.PERSON, Source.JUDGE))
    for record, said in track(labelled):
        case = _case(record, said, fair.get(record.id), measurer)
        was_hard = Check.GATE in record.policy.enforced and not record.policy.verifies
        if "faithful" in case.random and was_hard and measurer.settings.verifies:
            # Nobody labelled the answers that doubt would have let through.
            case, hard_gated = replace(case, random=case.random - {"faithful"}), hard_gated + 1
        if case.answerable is None and case.faithful is None:
            continue
        sample.cases.append(case)
        if case.random:
            chances[case.id] = record.audit_chance
            policies[case.id] = record.policy
    measurer.keep_one_scorer(sample)
    if hard_gated and measurer.risks:
        sample.notes.append(
            f"{hard_gated:,} answers passed a hard gate, so their faithful labels cannot certify "
            "gate.below: verify, which lets more through. Label newer ones, or set gate.below: abstain."
        )
    for case in sample.cases:
        if "faithful" in case.random:
            sample.loosest = _stricter(sample.loosest, policies[case.id])

    if len(unequal := sorted({chances[case.id] for case in sample.cases if case.random})) > 1:
        sample.cases = [replace(case, random=frozenset()) for case in sample.cases]
        sample.notes.append(
            f"The audit drew these requests at unequal chances ({', '.join(f'{c:g}' for c in unequal)}), "
            "so they cannot certify. Give --since or --until for a time with one audit.rate."
        )
    elif picked := sum(not case.random for case in sample.cases):
        sample.notes.append(
            f"{picked:,} labelled requests cannot certify: the label is the judge's, or the request was "
            "outside the random audit or may have been picked out."
        )
    _add_traffic(engine, [*which.conditions(), questions], sample)
    return sample


def _case(record: Record, said: dict[Source, Label], fair: Label | None, measurer: Measurer) -> Case:
    given = [said[source] for source in (Source.PERSON, Source.JUDGE) if source in said]
    answerable, faithful = (
        next((value for label in given if (value := getattr(label, verdict)) is not None), None)
        for verdict in _VERDICTS
    )
    random = {verdict for verdict in _VERDICTS if fair and getattr(fair, verdict) is not None}
    found = measurer.of_record(record)
    # The audit asks `faithful` of every answer, but only of some withheld drafts, which a looser
    # policy or another scorer would deliver.
    if record.decision.outcome is not Outcome.ANSWER or _sieves(record, found) != _sieves(record):
        random.discard("faithful")
    if record.delivered:
        # The label is on the part that was let out, and the risk may be the whole draft's.
        faithful = None
    later = found.declined or found.citation or found.faithfulness
    drafted = bool(record.draft is not None or later or record.decision.delivers or record.mode == "shadow")
    question = record.turn.question if record.turn else "(text not kept)"
    return Case(record.id, question, found, answerable, faithful, frozenset(random), drafted)


def _sieves(record: Record, found: Findings | None = None) -> list[str | None]:
    """The scorers of the checks that could have withheld this answer."""
    relevance, faith = (found or record.findings).relevance, (found or record.findings).faithfulness
    names = {
        Check.GATE: relevance.scorer if relevance else None,
        Check.FAITHFULNESS: faith.checker if faith else None,
    }
    return [names.get(check) for check in record.policy.enforced]


def _stricter(loosest: tuple[float, float], policy: Policy) -> tuple[float, float]:
    min_score, max_risk = loosest
    if Check.GATE in policy.enforced:
        min_score = max(min_score, policy.min_score)
    if Check.FAITHFULNESS in policy.enforced:
        max_risk = min(max_risk, policy.max_risk)
    return min_score, max_risk


def _add_traffic(engine: Engine, where: Where, sample: Sample) -> None:
    own = decisions.c
    with engine.connect() as connection:
        latest = select(own.gate_scorer).where(*where, own.gate_scorer.is_not(None)).order_by(own.id.desc())
        sample.scorer = sample.scorer or connection.scalar(latest.limit(1))
        scored = [*where, own.gate_scorer == sample.scorer, own.gate_score.is_not(None)]
        sample.requests = connection.scalar(select(func.count()).select_from(decisions).where(*scored)) or 0
        drawn = select(own.gate_score, own.gate_exact).where(*scored).order_by(func.random())
        rows = connection.execute(drawn.limit(TRAFFIC_SAMPLE))
        sample.traffic = [(score, bool(exact)) for score, exact in rows]
    waiting = [*where, own.audited.is_(True), ~has_label(Source.PERSON)]
    for record in read_records(engine, *waiting, order=[own.id.desc()], limit=SHOWN):
        if record.turn:
            relevance = record.findings.relevance
            score = relevance.score if relevance and relevance.exact else None
            sample.label_next.append(Request(record.id, record.turn.question, score))
