"""Literals, as one of the checks."""

from dataclasses import replace
from functools import partial
from itertools import filterfalse

from guard.checks.case import Bench, Case
from guard.checks.literals.missing import missing_literals
from guard.core.findings import Findings


async def literals(case: Case, bench: Bench) -> Findings:
    turn = case.turn
    if case.findings.declined or not case.answer:
        return case.findings
    names = (passage.id for passage in turn.passages if passage.id)
    evidence = (*turn.evidence, *names, *turn.links, bench.settings.abstain.contact or "")
    # An earlier reply passed in its turn unless it was flagged, or else the user wrote it.
    replies = (message.content for message in turn.history if message.role != "user")
    typed = (*filterfalse(bench.settings.has_flagged, replies), *turn.typed)
    missing = await bench.run("text", partial(missing_literals, case.answer, evidence, typed))
    return replace(case.findings, literals=missing)
