"""Faithfulness, as one of the checks."""

from dataclasses import replace
from functools import partial

from guard.checks.case import Bench, Case
from guard.core.findings import Findings


async def faithfulness(case: Case, bench: Bench) -> Findings:
    found = case.findings
    if found.declined or (not case.statements and (found.small_talk or found.calls_tool)):
        return found
    work = partial(bench.scorers.faithfulness, case.answer, case.statements, case.turn)
    judged = bench.settings.checker == "judge"
    return replace(found, faithfulness=await bench.run("remote" if judged else "model", work))
