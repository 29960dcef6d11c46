"""The whole policy, as pure functions. The proxy, the library, `check`, `tune` and `eval` all call these."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from guard.core.decision import Decision, Outcome, Reason
from guard.core.findings import Check, Findings

# The faults that a model can mend when it is told of them.
_MENDABLE = (Reason.QUOTE_MISSING, Reason.QUOTE_NOT_FOUND, Reason.LITERAL_NOT_FOUND, Reason.UNFAITHFUL)


@dataclass(frozen=True, slots=True)
class Policy:
    min_score: float
    max_risk: float
    enforced: tuple[Check, ...]
    fail_open: tuple[Check, ...] = ()
    # Measured once the reply has left.
    monitored: tuple[Check, ...] = ()
    on_failure: str = "abstain"
    # Below `min_score`, a plausible request goes on, and its reply must prove itself.
    verifies: bool = False
    # Switched off by name, so that not even a request in doubt needs them.
    waived: tuple[Check, ...] = ()

    @property
    def version(self) -> str:
        """The same, in any process, for policies that decide alike."""
        terms = [float(self.min_score), float(self.max_risk), sorted(self.enforced), sorted(self.fail_open)]
        terms += ["verify", *sorted(self.waived)] * self.verifies
        return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]


class Remedy(StrEnum):
    RETRY = "retry"


def is_doubtful(found: Findings, policy: Policy) -> bool:
    relevance = found.relevance
    return bool(policy.verifies and relevance and relevance.plausible and relevance.score < policy.min_score)


def is_closed(found: Findings, policy: Policy) -> bool:
    """The gate finds nothing to answer from."""
    low = found.relevance is not None and found.relevance.score < policy.min_score
    return (found.no_context or low) and not is_doubtful(found, policy)


def required(found: Findings, policy: Policy) -> tuple[Check, ...]:
    """The checks that must pass before delivery, given what has been found so far."""
    if Check.GATE in policy.enforced and is_doubtful(found, policy):
        return tuple(check for check in Check if check not in policy.waived)
    if Check.CITATION in policy.enforced and found.unvouched:
        return (*policy.enforced, Check.FAITHFULNESS)
    return policy.enforced


def decide(found: Findings, policy: Policy) -> Decision:
    """The earliest check to fail or break gives the reason, so later findings never change it."""
    if found.calls_tool:
        return Decision(Reason.TOOL_CALL)
    enforced = required(found, policy)
    for check in Check:
        if check in enforced and check in found.failed and check not in policy.fail_open:
            return Decision(Reason.CHECK_FAILED)
        if check in enforced and (reason := fault(check, found, policy)):
            return Decision(reason)
        if check is Check.GATE and found.declined:
            return Decision(Reason.MODEL_ABSTAINED)
    return Decision(Reason.SMALL_TALK if found.small_talk else None)


def fault(check: Check, found: Findings, policy: Policy) -> Reason | None:
    """What one check has against a draft, whether or not it is enforced."""
    match check:
        case Check.GATE if is_closed(found, policy):
            return Reason.NO_CONTEXT if found.no_context else Reason.LOW_RELEVANCE
        case Check.CITATION if found.citation and not found.citation.found:
            return Reason.QUOTE_NOT_FOUND if found.citation.spans else Reason.QUOTE_MISSING
        case Check.LITERALS if found.literals:
            return Reason.LITERAL_NOT_FOUND
        case Check.FAITHFULNESS if found.faithfulness and found.faithfulness.risk > policy.max_risk:
            return Reason.UNFAITHFUL
    return None


def remedy(found: Findings, policy: Policy) -> Remedy | None:
    """What to try before a draft is withheld."""
    mendable = decide(found, policy).reason in _MENDABLE
    return Remedy.RETRY if mendable and policy.on_failure == Remedy.RETRY and not found.retried else None


def choose(drafts: Mapping[int, Findings], policy: Policy) -> int:
    """The draft that a reply's decision describes: one on which a check broke, else the first to pass."""
    decisions = {index: decide(found, policy) for index, found in drafts.items()}
    return min(
        decisions, key=lambda i: (decisions[i].outcome is not Outcome.ERROR, not decisions[i].delivers)
    )


def withholds_aside(found: Findings, policy: Policy) -> bool:
    """A tool call always goes through, but the text beside it must pass the checks on a draft."""
    failed = tuple(check for check in found.failed if check is not Check.GATE)
    alone = replace(found, calls_tool=False, no_context=False, relevance=None, failed=failed)
    return found.calls_tool and not decide(alone, policy).delivers
