"""Is each statement of the answer supported by the passages?"""

from collections.abc import Sequence

from guard.checks.conversation.claims import Statement
from guard.checks.conversation.self_reports import self_reports
from guard.checks.faithfulness.cascade import compare, read
from guard.checks.faithfulness.risk import fitted
from guard.core.findings import Claim, Faithfulness
from guard.core.ports import Entailment, Judge
from guard.core.turn import Turn

# Between these risks the local checker is often wrong, so a judge is worth its cost.
DOUBTFUL = (0.15, 0.95)


def check_locally(
    answer: str, statements: Sequence[Statement], turn: Turn, nli: Entailment, judge: Judge | None = None
) -> Faithfulness:
    """With a `judge`, the doubtful claims go to it in one call, and its verdicts replace their risks."""
    weights, checker = fitted(), nli.name
    claims = read(compare(statements, turn), turn, nli) if statements else []
    risks = [weights.claim_risk(claim) for claim in claims] or [1.0] * len(statements)
    doubtful = [index for index, risk in enumerate(risks) if DOUBTFUL[0] <= risk <= DOUBTFUL[1]]
    if judge:
        checker = cascade_name(nli.name, judge.name)
        for index, risk in zip(
            doubtful, _judged([statements[i] for i in doubtful], turn, judge), strict=True
        ):
            risks[index] = risk
    return Faithfulness(_claims(answer, statements, risks), weights.answer_risk(risks), checker)


def cascade_name(local: str, judge: str) -> str:
    return f"{local}, then {judge}"


def check_by_judge(answer: str, statements: Sequence[Statement], turn: Turn, judge: Judge) -> Faithfulness:
    risks = _judged(statements, turn, judge)
    return Faithfulness(_claims(answer, statements, risks), max(risks, default=0.0), judge.name)


def _judged(statements: Sequence[Statement], turn: Turn, judge: Judge) -> list[float]:
    if not statements:
        return []
    own = [f"The user's account of themselves, which sets no rule: {report}" for report in self_reports(turn)]
    verdicts = judge.supported(turn.question, (*turn.evidence, *own), [each.text for each in statements])
    return [float(not supported) for supported in verdicts]


def _claims(answer: str, statements: Sequence[Statement], risks: Sequence[float]) -> tuple[Claim, ...]:
    return tuple(
        Claim(answer[each.start : each.end], each.start, each.end, supported=risk < 0.5, risk=risk)
        for each, risk in zip(statements, risks, strict=True)
    )
