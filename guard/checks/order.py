"""The checks, in the order in which they run."""

from guard.checks.case import Step
from guard.checks.citation.check import citation
from guard.checks.faithfulness.check import faithfulness
from guard.checks.gate.check import gate
from guard.checks.literals.check import literals
from guard.core.findings import Check

CHECKS = (
    Step(Check.GATE, gate, needs_draft=False, costly=True),
    Step(Check.CITATION, citation),
    Step(Check.LITERALS, literals),
    Step(Check.FAITHFULNESS, faithfulness, costly=True),
)
