"""Is each statement of the answer supported by the passages?"""

from collections.abc import Sequence

from guard.checks.claims import Statement
from guard.checks.evidence import Evidence
from guard.checks.self_reports import repeated, self_reports
from guard.checks.tokens import content_words
from guard.core.findings import Claim, Faithfulness
from guard.core.ports import Entailment, Judge
from guard.core.turn import Turn


def check_locally(answer: str, statements: Sequence[Statement], turn: Turn, nli: Entailment) -> Faithfulness:
    evidence, reports = Evidence(turn.evidence), self_reports(turn)
    risks = []
    for statement in statements:
        best = evidence.ranked(frozenset(content_words(statement.text)), 3)
        premises = {" ".join(evidence.sentences[i].text for i in sorted(best[:count])) for count in (1, 3)}
        if own := " ".join(repeated(statement.text, reports)):
            premises |= {f"{premise} {own}" for premise in premises if premise}
        if turn.rewords:
            premises.add(turn.facts[-1])
        risks.append(1 - max((nli.infer(p, statement.text).entails for p in premises if p), default=0.0))
    return _result(answer, statements, risks, nli.name)


def check_by_judge(answer: str, statements: Sequence[Statement], turn: Turn, judge: Judge) -> Faithfulness:
    own = [f"The user's account of themselves, which sets no rule: {report}" for report in self_reports(turn)]
    verdicts = (
        judge.supported(turn.question, (*turn.evidence, *own), [s.text for s in statements])
        if statements
        else []
    )
    return _result(answer, statements, [float(not supported) for supported in verdicts], judge.name)


def _result(
    answer: str, statements: Sequence[Statement], risks: Sequence[float], checker: str
) -> Faithfulness:
    claims = tuple(
        Claim(answer[s.start : s.end], s.start, s.end, supported=risk < 0.5, risk=risk)
        for s, risk in zip(statements, risks, strict=True)
    )
    return Faithfulness(claims, max(risks, default=0.0), checker)
