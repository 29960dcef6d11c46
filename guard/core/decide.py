"""The whole policy, as pure functions. The proxy, the library, `check`, `tune` and `eval` all call these."""

import hashlib
import json
import sys
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace

from guard.core.decision import MENDS, Decision, Outcome, Reason, Remedy
from guard.core.findings import Check, Findings, Place, answer_risk

# The faults that lie in some of the answer's words. Without a true quote, none of them is vouched for.
_IN_PLACES = (Reason.LITERAL_NOT_FOUND, Reason.UNFAITHFUL)
# The faults that each remedy can put right.
_REMEDIES = {
    Remedy.RETRY: (Reason.QUOTE_MISSING, Reason.QUOTE_NOT_FOUND, *_IN_PLACES),
    Remedy.TRIM: _IN_PLACES,
    Remedy.FLAG: _IN_PLACES,
}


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
        terms += [self.on_failure] * (self.on_failure in MENDS)
        return hashlib.sha256(json.dumps(terms).encode()).hexdigest()[:12]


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
    enforced, mend = required(found, policy), accepted_mend(found, policy)
    for check in Check:
        if check in enforced and check in found.failed and check not in policy.fail_open:
            return Decision(Reason.CHECK_FAILED)
        if (
            check in enforced
            and (reason := fault(check, found, policy))
            and not (mend and reason in _IN_PLACES)
        ):
            return Decision(reason)
        if check is Check.GATE and found.declined:
            return Decision(Reason.MODEL_ABSTAINED)
    return Decision(Reason.SMALL_TALK if found.small_talk and not mend else None, mend)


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
    kind = next((each for each in _REMEDIES if each == policy.on_failure), None)
    return kind if kind and not found.retried and decide(found, policy).reason in _REMEDIES[kind] else None


def faulty_places(found: Findings, policy: Policy) -> list[Place]:
    """The words that keep a draft from passing: missing literals, and as few claims as can be.

    The riskiest go first, and of equals the later, since the earlier may have been released.
    """
    enforced = required(found, policy)
    literals = found.literals if Check.LITERALS in enforced else None
    places = [Place(each.start, each.end) for each in literals or ()]
    if found.faithfulness and Check.FAITHFULNESS in enforced and fault(Check.FAITHFULNESS, found, policy):
        claims = sorted(found.faithfulness.claims, key=lambda claim: (claim.risk, claim.start))
        risks = [claim.risk for claim in claims]
        kept = bisect_left(
            range(len(claims)), True, key=lambda at: answer_risk(risks[: at + 1]) > policy.max_risk
        )
        # A risk that no claim accounts for is the whole answer's.
        places += [Place(each.start, each.end) for each in claims[kept:]] or [Place(0, sys.maxsize)]
    return places


def accepted_mend(found: Findings, policy: Policy) -> Remedy | None:
    mend = found.mend
    if not mend or mend.kind != policy.on_failure:
        return None
    # It may have been measured under another threshold.
    if not (places := faulty_places(found, policy)) or not all(map(mend.touches, places)):
        return None
    if mend.kind is Remedy.TRIM:
        return mend.kind if mend.answers and not mend.loses_step else None
    # In doubt, a reply with nothing sound to say is off the topic, and a mark would not put that right.
    return mend.kind if mend.answers or not is_doubtful(found, policy) else None


def choose(drafts: Mapping[int, Findings], policy: Policy) -> int:
    """The draft that a decision describes: one on which a check broke, a mended one, or one that passed."""

    def rank(index: int) -> tuple[bool, ...]:
        decision = decide(drafts[index], policy)
        return decision.outcome is Outcome.ERROR, bool(decision.mended), decision.delivers

    return max(drafts, key=rank) if len(drafts) > 1 else next(iter(drafts))


def withholds_aside(found: Findings, policy: Policy) -> bool:
    """A tool call always goes through, but the text beside it must pass the checks on a draft."""
    failed = tuple(check for check in found.failed if check is not Check.GATE)
    alone = replace(found, calls_tool=False, failed=failed)
    if is_closed(found, policy):
        alone = replace(alone, no_context=False, relevance=None)
    return found.calls_tool and not decide(alone, policy).delivers
