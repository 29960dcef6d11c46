"""What tuning works on, wherever it came from."""

from collections import Counter
from dataclasses import dataclass, field, replace

from guard.core.decide import Policy, decide
from guard.core.findings import Check, Findings

# The unlabelled traffic is shown from a random sample of this size, so memory stays flat.
TRAFFIC_SAMPLE = 20_000
SHOWN = 10


@dataclass(frozen=True, slots=True)
class Case:
    """One labelled request."""

    id: str
    question: str
    findings: Findings
    answerable: bool | None = None
    faithful: bool | None = None
    # The verdicts that belong to a random sample, and so may certify.
    random: frozenset[str] = frozenset()
    # False where the gate stopped the request first, or a file's row has no answer.
    drafted: bool = True

    @property
    def score(self) -> float | None:
        return self.findings.relevance.score if self.findings.relevance else None

    @property
    def bounded(self) -> bool:
        """The true score may be higher."""
        return bool(self.findings.relevance and not self.findings.relevance.exact)

    @property
    def risk(self) -> float | None:
        return self.findings.faithfulness.risk if self.findings.faithfulness else None

    @property
    def checker(self) -> str | None:
        return self.findings.faithfulness.checker if self.findings.faithfulness else None

    @property
    def scored(self) -> Findings:
        """Where a system prompt's facts were scored, `no_context` came from the threshold of the day."""
        return replace(self.findings, no_context=False) if self.findings.relevance else self.findings

    def delivered(self, policy: Policy) -> bool:
        # What a trim would leave under other thresholds is unknown, so a mended answer counts as withheld.
        return decide(replace(self.scored, mend=None), policy).delivers

    def spared(self, policy: Policy) -> bool | None:
        """Whether the gate's second opinion makes its score irrelevant. None: that is not known."""
        if not (policy.verifies and self.findings.relevance):
            return False
        plausible = self.findings.relevance.plausible
        # Doubt also brings in the checks that are switched off, and those were not measured.
        return None if plausible and set(Check).difference(policy.enforced, policy.waived) else plausible


@dataclass(frozen=True, slots=True)
class Request:
    id: str
    question: str
    score: float | None


@dataclass(slots=True)
class Sample:
    source: str
    cases: list[Case] = field(default_factory=list)
    scorer: str | None = None
    checker: str | None = None
    # Every scored request, labelled or not: how many, and a sample of (score, exact).
    requests: int = 0
    traffic: list[tuple[float, bool]] = field(default_factory=list)
    label_next: list[Request] = field(default_factory=list)
    # Labels on delivered answers say nothing of a policy that is looser than this (min_score, max_risk).
    loosest: tuple[float, float] = (float("-inf"), 1.0)
    notes: list[str] = field(default_factory=list)

    def scorers(self) -> Counter[str]:
        return Counter(case.findings.relevance.scorer for case in self.cases if case.findings.relevance)

    def checkers(self) -> Counter[str]:
        return Counter(case.checker for case in self.cases if case.checker)
