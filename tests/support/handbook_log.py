"""Model-written decisions about the demo's handbook, for the review pages."""

from typing import Any

from guard.core.decision import Decision, Reason
from guard.core.findings import Citation, Claim, Faithfulness, Findings, Relevance, Span
from guard.core.record import Record
from guard.core.settings import DEFAULT_CHECKER, DEFAULT_RERANKER, Settings
from guard.core.turn import Passage, Turn

POLICY = Settings().policy
QUOTE = (
    "When a customer returns a cake, keep it sealed and send it to the central kitchen "
    "on the next delivery van."
)
CAKES = Passage(f"{QUOTE} Write the order number and the customer's reason on a red label.", "returns.md")
REFUNDS = Passage(
    "Customers can get a full refund within 48 hours of purchase if they show the receipt.", "returns.md"
)
SUPPORTED = "Keep it sealed and send it to the central kitchen."
INVENTED = "Give the customer a £10 voucher."


def answered(
    question: str = "What do I do with a returned cake?",
    risk: float = 0.03,
    invented: str = INVENTED,
    **fields: Any,
) -> Record:
    """Over a risk of 0.5, the answer ends with the invented claim."""
    answer, claims = SUPPORTED, [Claim(SUPPORTED, 0, len(SUPPORTED), True, 0.03)]
    if risk > 0.5:
        answer += f" {invented}"
        claims.append(Claim(invented, len(SUPPORTED) + 1, len(answer), False, risk))
    findings = Findings(
        relevance=Relevance(6.2, DEFAULT_RERANKER, scores=(6.2, -3.4)),
        citation=Citation((QUOTE,), (Span(0, 0, len(QUOTE)),)),
        faithfulness=Faithfulness(tuple(claims), risk, DEFAULT_CHECKER),
    )
    return _record(turn=Turn(question, (CAKES, REFUNDS)), answer=answer, findings=findings, fields=fields)


def refused(question: str = "Where can staff park?", **fields: Any) -> Record:
    findings = Findings(relevance=Relevance(-10.8, DEFAULT_RERANKER))
    decision = Decision(Reason.LOW_RELEVANCE)
    return _record(turn=Turn(question, (REFUNDS,)), findings=findings, decision=decision, fields=fields)


def _record(fields: dict[str, Any], **own: Any) -> Record:
    usual = {"policy": POLICY, "mode": "enforce", "dialect": "openai", "audited": True, "audit_chance": 0.1}
    return Record(**usual | own | fields)
