"""One request as the log keeps it."""

import secrets
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from guard.core.decide import Policy
from guard.core.decision import Decision
from guard.core.findings import Findings, Span
from guard.core.turn import Terms, Turn


def new_id() -> str:
    """Sorts by time, which keeps the log's index compact, and cannot be guessed."""
    return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"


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
    turn: Turn | None = None
    terms: Terms | None = None
    model: str | None = None
    # The model's reply as it came, and the same without its quote lines.
    draft: str | None = None
    answer: str | None = None
    # Every quote that the model gave. None where none was asked for or given.
    quotes: tuple[str, ...] | None = None
    # The API marked the draft as a refusal.
    refused: bool = False
    # The part of the answer that the user got, where that was neither all of it nor none.
    delivered: str | None = None
    findings: Findings = field(default_factory=Findings)
    decision: Decision = field(default_factory=Decision)
    corpus_version: str | None = None
    # Whether the random audit drew this request, and the chance that it would.
    audited: bool = False
    audit_chance: float = 0

    def describe(self) -> dict[str, Any]:
        """The public JSON form of a decision."""
        found, policy = self.findings, self.policy
        gate = citation = faithfulness = None
        if found.no_context:
            gate = {"passed": False, "score": None}
        elif relevance := found.relevance:
            gate = {"passed": relevance.score >= policy.min_score, **asdict(relevance)}
        if cited := found.citation:
            span = cited.spans[0] if cited.found else None
            where = asdict(span) if span else dict.fromkeys(Span.__slots__)
            citation = {"passed": cited.found, **where, "located": cited.located}
        if faith := found.faithfulness:
            faithfulness = {"passed": faith.risk <= policy.max_risk, "score": faith.score, **asdict(faith)}
        return {
            "id": self.id,
            "decision": self.decision.outcome.value,
            "reason": self.decision.reason and self.decision.reason.value,
            "gate": gate,
            "citation": citation,
            "faithfulness": faithfulness,
        }
