"""Finds the thresholds for a goal. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from guard.core.decide import Policy
from guard.tuning.bounds import (
    allowed_errors,
    certified_min_score,
    estimated_min_score,
    round_down,
    round_up,
    rows_needed,
    upper_bound,
)
from guard.tuning.sample import Case, Sample

_STEPS = 250
Pair = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Goal:
    # gate and joint bound false abstentions: the gate's alone, or the whole policy's.
    kind: Literal["gate", "joint", "hallucination"]
    rate: float
    confidence: float = 0.95

    @property
    def verdict(self) -> str:
        return "faithful" if self.kind == "hallucination" else "answerable"


@dataclass(frozen=True, slots=True)
class Choice:
    # (min_score, max_risk). None: these rows suggest nothing.
    thresholds: Pair | None
    certified: bool
    # What the rate is counted on: answerable rows, or delivered answers.
    rows: int
    errors: int
    # At least this many more such rows, if none of them is an error.
    labels_needed: int = 0


def choose(sample: Sample, goal: Goal, policy: Policy) -> Choice:
    labelled = [case for case in sample.cases if getattr(case, goal.verdict) is not None]
    random = [case for case in labelled if goal.verdict in case.random]
    if goal.kind == "gate":
        return _gate(random, labelled, goal, policy.max_risk)
    search = _joint if goal.kind == "joint" else _hallucination
    path = _path(sample.cases, sample.loosest if goal.kind == "hallucination" else (-math.inf, 1))
    if not path:
        return Choice(None, False, 0, 0, rows_needed(goal.rate, goal.confidence))
    unlimited = replace(policy, min_score=-math.inf, max_risk=1)
    proven = search(random, path, unlimited, goal, True)
    if proven.certified:
        return proven
    return replace(proven, thresholds=search(labelled, path, unlimited, goal, False).thresholds)


def _gate(random: Sequence[Case], labelled: Sequence[Case], goal: Goal, max_risk: float) -> Choice:
    # A lower bound counts as stopped wherever it might be, which can only lower the threshold. So does a
    # request in doubt, which the stricter checks may refuse.
    sure, every = (
        [case.score for case in cases if case.answerable and case.score is not None]
        for cases in (random, labelled)
    )
    if (min_score := certified_min_score(sure, goal.rate, goal.confidence)) is not None:
        return Choice((min_score, max_risk), True, len(sure), sum(score < min_score for score in sure))
    guess = (estimated_min_score(every, goal.rate), max_risk) if every else None
    return Choice(guess, False, len(sure), 0, rows_needed(goal.rate, goal.confidence) - len(sure))


def _path(cases: Sequence[Case], loosest: Pair) -> list[Pair]:
    """Lenient to strict, each check stopping the same share of the rows. It reads no label."""
    scores = [case.score for case in cases if case.score is not None and not case.bounded]
    risks = [case.risk for case in cases if case.risk is not None]
    if not (scores and risks):
        return []
    scores.sort()
    risks.sort(reverse=True)
    steps = ((scores[n * len(scores) // _STEPS], risks[n * len(risks) // _STEPS]) for n in range(_STEPS))
    return [(max(round_down(score), loosest[0]), min(round_up(risk), loosest[1])) for score, risk in steps]


def _passing(measures: Sequence[Pair], path: Sequence[Pair]) -> list[int]:
    """How many (score, risk) pairs each step lets through."""
    scores, risks = np.array(measures, dtype=float).reshape(-1, 2).T
    lows, highs = np.array(path).T
    # The path only tightens, so a pair passes every step before the first that stops it.
    first = np.minimum(np.searchsorted(lows, scores, "right"), np.searchsorted(-highs, -risks, "right"))
    return list((len(scores) - np.bincount(first, minlength=len(path)).cumsum())[: len(path)].tolist())


def _at_worst(case: Case, policy: Policy) -> Pair:
    """What is unknown counts towards withholding."""
    score = math.inf if case.score is None or case.spared(policy) else case.score
    return score, math.inf if case.risk is None else case.risk


def _at_best(case: Case, policy: Policy) -> Pair:
    may_pass = case.bounded or case.spared(policy) is not False
    return math.inf if case.score is None or may_pass else case.score, case.risk or 0


def _joint(cases: Sequence[Case], path: list[Pair], unlimited: Policy, goal: Goal, prove: bool) -> Choice:
    fair = [case for case in cases if case.answerable]
    drafts = [case for case in fair if case.drafted and case.delivered(unlimited)]
    passing = _passing([_at_worst(case, unlimited) for case in drafts], path)
    errors, rows = [len(fair) - passed for passed in passing], len(fair)
    allowed = allowed_errors(rows, goal.rate, goal.confidence) if prove else int(goal.rate * rows)
    if not rows or errors[0] > allowed:
        return Choice(None, False, rows, errors[0], rows_needed(goal.rate, goal.confidence, errors[0]) - rows)
    step = sum(count <= allowed for count in errors) - 1
    return Choice(path[step], prove, rows, errors[step])


def _hallucination(
    cases: Sequence[Case], path: list[Pair], unlimited: Policy, goal: Goal, prove: bool
) -> Choice:
    drafts = [case for case in cases if case.drafted and case.delivered(unlimited)]
    good = _passing([_at_worst(case, unlimited) for case in drafts if case.faithful], path)
    bad = _passing([_at_best(case, unlimited) for case in drafts if not case.faithful], path)
    rows = [sum(pair) for pair in zip(good, bad, strict=True)]
    # The first failure ends the search, so it starts where there are answers enough to bear two errors.
    enough = min(rows[0], max(rows_needed(goal.rate, goal.confidence, 2), rows[0] // 4))
    start, best = sum(count >= enough for count in rows) - 1, None
    for step in range(start if prove else len(path) - 1, -1, -1):
        if rows[step] and goal.rate >= (
            upper_bound(bad[step], rows[step], goal.confidence) if prove else bad[step] / rows[step]
        ):
            best = step
        elif prove:
            break
    if best is None:
        needed = rows_needed(goal.rate, goal.confidence, bad[start]) - rows[start]
        return Choice(None, False, rows[start], bad[start], needed)
    return Choice(path[best], prove, rows[best], bad[best])
