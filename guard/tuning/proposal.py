"""The choice, with what it would change. No I/O."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from guard.core.decide import Policy, is_doubtful
from guard.core.decision import MENDS
from guard.core.findings import Check
from guard.tuning.bounds import round_down, upper_bound
from guard.tuning.sample import Case, Sample
from guard.tuning.search import Choice, Goal, choose

_SHARES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 0.9)


@dataclass(frozen=True, slots=True)
class Table:
    """Labelled rows, by their label (answerable, or faithful) and what the policy does with them."""

    yes_answered: int
    yes_abstained: int
    no_answered: int
    no_abstained: int


@dataclass(frozen=True, slots=True)
class Flip:
    id: str
    question: str
    to: str
    label: bool | None
    score: float | None
    exact: bool
    risk: float | None


@dataclass(frozen=True, slots=True)
class Step:
    """The share of traffic that the gate stops. The two ends differ where scores are lower bounds."""

    min_score: float
    at_least: float
    at_most: float


@dataclass(frozen=True, slots=True)
class Proposal:
    sample: Sample
    goal: Goal
    choice: Choice
    now: Policy
    proposed: Policy | None
    tables: dict[str, Table]
    flips: list[Flip]
    steps: list[Step]
    notes: list[str]
    # The checks that would stop nothing worth stopping at the proposed thresholds.
    switched_off: list[Check]

    def as_json(self) -> dict[str, Any]:
        choice, proposed = self.choice, self.proposed
        values = {
            "min_score": proposed and proposed.min_score,
            "max_risk": proposed.max_risk if proposed and self.goal.kind != "gate" else None,
        }
        bound = upper_bound(choice.errors, choice.rows, self.goal.confidence)
        return {
            **(values if choice.certified else dict.fromkeys(values)),
            "certified": choice.certified,
            "labels_needed": choice.labels_needed,
            "uncertified": values if proposed and not choice.certified else None,
            "goal": asdict(self.goal),
            "rows": choice.rows,
            "errors": choice.errors,
            "upper_bound": bound if choice.certified else None,
            "scorer": self.sample.scorer,
            "checker": self.sample.checker,
            "now": {"min_score": self.now.min_score, "max_risk": self.now.max_risk},
            "below": below(self.now),
            "switched_off": self.switched_off,
            "policy_version": proposed and proposed.version,
            "tables": {name: asdict(table) for name, table in self.tables.items()},
            "flips": list(map(asdict, self.flips)),
            "requests": self.sample.requests,
            "abstention_by_threshold": list(map(asdict, self.steps)),
            "label_next": list(map(asdict, self.sample.label_next)),
            "notes": self.notes,
        }


def propose(sample: Sample, goal: Goal, now: Policy) -> Proposal:
    tuned = {Check.GATE} if goal.kind == "gate" else {Check.GATE, Check.FAITHFULNESS}
    enforcing = replace(now, enforced=tuple(check for check in Check if check in {*now.enforced, *tuned}))
    choice, proposed = choose(sample, goal, enforcing), None
    if choice.thresholds:
        proposed = replace(enforcing, min_score=choice.thresholds[0], max_risk=choice.thresholds[1])
    cases = [case for case in sample.cases if getattr(case, goal.verdict) is not None]
    policies = {"now": now, "proposed": proposed}
    tables = {name: _table(cases, goal, policy) for name, policy in policies.items() if policy and cases}
    flips = sorted(_flips(sample.cases, goal, now, proposed), key=_worst_first) if proposed else []
    steps = _steps(sample.traffic, [policy.min_score for policy in policies.values() if policy])
    notes = [*sample.notes, *_assumptions(cases, goal, choice), *_allowances(cases, goal, proposed)]
    off = list(_switched_off(sample, goal, now, proposed)) if proposed else []
    return Proposal(sample, goal, choice, now, proposed, tables, flips, steps, notes, off)


def below(policy: Policy) -> str:
    """The value of `gate.below` that is in force."""
    return "verify" if policy.verifies else "abstain"


def _switched_off(sample: Sample, goal: Goal, now: Policy, proposed: Policy) -> Iterator[Check]:
    scored = [
        (case.score < proposed.min_score, case.answerable) for case in sample.cases if case.score is not None
    ]
    if _is_idle(scored, looser=proposed.min_score < now.min_score):
        yield Check.GATE
    risked = [
        (case.risk > proposed.max_risk, case.faithful) for case in sample.cases if case.risk is not None
    ]
    if goal.kind != "gate" and (
        proposed.max_risk >= 1 or _is_idle(risked, looser=proposed.max_risk > now.max_risk)
    ):
        yield Check.FAITHFULNESS


def _is_idle(rows: Sequence[tuple[bool, bool | None]], *, looser: bool) -> bool:
    """Each row is whether it fails, and its label. With no bad row to go by, a tighter check is not idle."""
    if bad := [fails for fails, label in rows if label is False]:
        return not any(bad)
    return looser and not any(fails for fails, _ in rows)


def _table(cases: Sequence[Case], goal: Goal, policy: Policy) -> Table:
    cells = Counter((getattr(case, goal.verdict), case.delivered(policy)) for case in cases)
    return Table(cells[True, True], cells[True, False], cells[False, True], cells[False, False])


def _flips(cases: Sequence[Case], goal: Goal, now: Policy, proposed: Policy) -> Iterator[Flip]:
    for case in cases:
        if (delivered := case.delivered(proposed)) != case.delivered(now):
            to, label = "answer" if delivered else "abstain", getattr(case, goal.verdict)
            yield Flip(case.id, case.question, to, label, case.score, not case.bounded, case.risk)


def _worst_first(flip: Flip) -> tuple[bool, float]:
    return flip.label == (flip.to == "answer"), -(flip.score or 0)


def _steps(traffic: Sequence[tuple[float, bool]], marked: Sequence[float]) -> list[Step]:
    if not traffic:
        return []
    scores, exact = (np.array(column) for column in zip(*traffic, strict=True))
    spread = map(round_down, np.quantile(scores, _SHARES, method="lower"))
    return [
        Step(at, float(np.mean((scores < at) & exact)), float(np.mean(scores < at)))
        for at in sorted({*spread, *marked})
    ]


def _allowances(cases: Sequence[Case], goal: Goal, proposed: Policy | None) -> Iterator[str]:
    """How the figures treat a request that fails a threshold and is answered all the same."""
    if proposed and proposed.verifies and cases:
        doubted = sum(is_doubtful(case.findings, proposed) for case in cases)
        counted = "as stopped, since they may be refused" if goal.kind == "gate" else "by those checks"
        yield (
            f"With gate.below: verify, {doubted:,} of the rows would go on in doubt, to stricter checks. The "
            f"bound counts them {counted}. The tables count them as answered unless a check is known to fail."
        )
    if proposed and proposed.on_failure in MENDS and cases:
        yield (
            f"With on_failure: {proposed.on_failure}, some drafts that fail are mended. The bound and the "
            "tables count those as withheld, so they tell only of answers that are delivered unchanged."
        )


def _assumptions(cases: Sequence[Case], goal: Goal, choice: Choice) -> Iterator[str]:
    if not cases:
        return
    if goal.kind == "gate":
        yield (
            "The bound covers the gate's threshold alone, on questions that it scores. Empty retrieval, "
            "the model's own refusals and the quote and faithfulness checks abstain on top of it. The tables "
            "count those that are known; --joint puts them all under the one budget."
        )
    else:
        yield "The proposal sets faithfulness.mode to enforce, so each answer waits for its check."
        if not choice.certified and choice.errors > goal.rate * choice.rows:
            yield (
                f"{choice.errors:,} of {choice.rows:,} rows are errors at the first thresholds tried, which "
                "is over the budget. More labels are unlikely to help: raise the budget."
            )
    if unknown := sum(not case.drafted for case in cases):
        counted = " The bound counts them as refused; shadow mode avoids that." * (goal.kind == "joint")
        yield (
            f"What the LLM would say to {unknown:,} of the rows is unknown. The tables assume that it "
            f"answers, and passes the later checks, whenever the gate lets one through.{counted}"
        )
    if bounded := sum(case.bounded for case in cases):
        yield (
            f"{bounded:,} scores are lower bounds that could not be measured again. The bound takes the "
            "worst case for each, and the tables count them as stopped wherever they might be."
        )
