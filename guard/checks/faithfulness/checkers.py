"""Faithfulness by a judge, alone or after the local checker."""

from collections.abc import Sequence
from dataclasses import replace

from guard.checks.faithfulness.local import answer_risk
from guard.core.findings import Claim, Faithfulness
from guard.core.ports import Judge
from guard.core.turn import Turn
from guard.text.markdown import Piece

# Between these risks the local checker is often wrong, so a judge is worth its cost.
DOUBTFUL = (0.15, 0.95)


def cascade(local: Faithfulness, turn: Turn, judge: Judge) -> Faithfulness:
    """The doubtful claims go to the judge in one call, and its verdicts replace their risks."""
    doubtful = [claim for claim in local.claims if DOUBTFUL[0] <= claim.risk <= DOUBTFUL[1]]
    judged = dict(zip(doubtful, _judged(doubtful, turn, judge), strict=True))
    claims = tuple(judged.get(claim, claim) for claim in local.claims)
    return Faithfulness(
        claims, answer_risk([c.risk for c in claims]), cascade_name(local.checker, judge.name)
    )


def cascade_name(local: str, judge: str) -> str:
    return f"{local}, then {judge}"


def check_by_judge(answer: str, statements: Sequence[Piece], turn: Turn, judge: Judge) -> Faithfulness:
    claims = _judged(
        [Claim(answer[s.start : s.end], s.start, s.end, True, 0) for s in statements], turn, judge
    )
    return Faithfulness(tuple(claims), answer_risk([claim.risk for claim in claims]), judge.name)


def _judged(claims: Sequence[Claim], turn: Turn, judge: Judge) -> list[Claim]:
    verdicts = judge.supported(turn.question, turn.evidence, [each.text for each in claims])
    return [
        replace(c, supported=holds, risk=float(not holds)) for c, holds in zip(claims, verdicts, strict=True)
    ]
