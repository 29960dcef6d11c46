"""One request as the log keeps it."""

import secrets
import time
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any

from guard.core.decide import Policy, fault, is_doubtful
from guard.core.decision import Decision, Remedy
from guard.core.findings import Check, Findings, Span, answer_risk
from guard.core.turn import Terms, Turn

MAX_USER = 200


def new_id() -> str:
    """Sorts by time, which keeps the log's index compact, and cannot be guessed."""
    return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"


def user_name(given: object) -> str | None:
    """An app's id for its user, as text. A long one ends in its digest, so that no two become one."""
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        return None
    whole = str(given).encode(errors="replace")
    name = whole.decode()
    return (name if len(name) <= MAX_USER else f"{name[:128]}…{sha256(whole).hexdigest()}") or None


@dataclass(slots=True)
class Record:
    policy: Policy
    mode: str
    dialect: str
    id: str = field(default_factory=new_id)
    time: float = field(default_factory=time.time)
    profile: str = "default"
    # The end user, as the app names them.
    user: str | None = None
    # Their other id, where the request gave two.
    user_alias: str | None = None
    turn: Turn | None = None
    terms: Terms | None = None
    model: str | None = None
    upstream_status: int | None = None
    # The model's reply as it came, and the same without its quote lines.
    draft: str | None = None
    answer: str | None = None
    # Every quote that the model gave. None where none was asked for or given.
    quotes: tuple[str, ...] | None = None
    # The API marked the draft as a refusal.
    refused: bool = False
    # The part of the answer that the user got, where that was neither all of it nor none.
    delivered: str | None = None
    # The answer with its notice or its marks, where it was mended. It is not logged.
    mended_answer: str | None = None
    findings: Findings = field(default_factory=Findings)
    decision: Decision = field(default_factory=Decision)
    corpus_version: str | None = None
    # Whether the random audit drew this request, and the chance that it would.
    audited: bool = False
    audit_chance: float = 0
    # OpenTelemetry's, while requests are traced.
    trace_id: str | None = None

    @property
    def risk(self) -> float | None:
        """Of what the user got, or of the draft where they got none of it."""
        faith, mend = self.findings.faithfulness, self.findings.mend
        if faith and mend and self.decision.mended is Remedy.TRIM and self.delivered is not None:
            return answer_risk([claim.risk for claim in faith.claims if not mend.touches(claim)])
        return faith.risk if faith else None

    def describe(self) -> dict[str, Any]:
        """The public JSON form of a decision."""
        found, checks = self.findings, dict[str, Any]()
        for check in Check:
            details = self._details(check)
            checks[check.value] = details and {"passed": not fault(check, found, self.policy), **details}
        reason = self.decision.reason and self.decision.reason.value
        mended = self.decision.mended and self.decision.mended.value
        head = {"id": self.id, "decision": self.decision.outcome.value, "reason": reason, "mended": mended}
        if mended and self.mended_answer:
            head["mended_answer"] = self.mended_answer
        return head | checks | ({"mend": asdict(found.mend)} if found.mend else {})

    def _details(self, check: Check) -> dict[str, Any] | None:
        found = self.findings
        doubtful = is_doubtful(found, self.policy)
        if check is Check.GATE and found.no_context and not doubtful:
            return {"doubtful": False, "score": None}
        if check is Check.GATE:
            return {"doubtful": doubtful, **asdict(found.relevance)} if found.relevance else None
        if check is Check.CITATION and (cited := found.citation):
            span = cited.spans[0] if cited.found else None
            return (asdict(span) if span else dict.fromkeys(Span.__slots__)) | {"located": cited.located}
        if check is Check.LITERALS and found.literals is not None:
            return {"missing": [asdict(each) for each in found.literals]}
        if check is Check.FAITHFULNESS and (faith := found.faithfulness):
            return {"score": faith.score, **asdict(faith)}
        result = getattr(found, check)
        return asdict(result) if result else None
