"""The whole policy. The proxy, `check`, `tune` and `eval` all call this one function."""

import hashlib
import json
from dataclasses import dataclass

from guard.core.decision import Decision, Reason
from guard.core.findings import Check, Findings


@dataclass(frozen=True, slots=True)
class Policy:
    min_score: float
    max_risk: float
    enforced: tuple[Check, ...]
    fail_open: tuple[Check, ...] = ()

    @property
    def version(self) -> str:
        """The same for the same policy, in any process."""
        terms = [float(self.min_score), float(self.max_risk), sorted(self.enforced), sorted(self.fail_open)]
        return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]


def decide(found: Findings, policy: Policy) -> Decision:
    if found.calls_tool:
        return Decision(Reason.TOOL_CALL)
    if Check.GATE in policy.enforced:
        if found.no_context:
            return Decision(Reason.NO_CONTEXT)
        if found.relevance and found.relevance.score < policy.min_score:
            return Decision(Reason.LOW_RELEVANCE)
    if found.declined:
        return Decision(Reason.MODEL_ABSTAINED)
    if Check.CITATION in policy.enforced and found.citation and not found.citation.found:
        return Decision(Reason.QUOTE_NOT_FOUND if found.citation.spans else Reason.QUOTE_MISSING)
    if (
        Check.FAITHFULNESS in policy.enforced
        and found.faithfulness
        and found.faithfulness.risk > policy.max_risk
    ):
        return Decision(Reason.UNFAITHFUL)
    if any(check in policy.enforced and check not in policy.fail_open for check in found.failed):
        return Decision(Reason.CHECK_FAILED)
    if found.small_talk:
        return Decision(Reason.SMALL_TALK)
    return Decision()
