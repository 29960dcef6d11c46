"""Faithfulness, as one of the checks."""

from dataclasses import replace
from functools import partial

from guard.checks.case import Bench, Case
from guard.checks.faithfulness.checkers import by_judge, cascade_name, is_doubtful, overruled, with_literals
from guard.checks.literals.check import literals
from guard.core.findings import Check, Faithfulness, Findings
from guard.core.ports import Judge


async def faithfulness(case: Case, bench: Bench) -> Findings:
    found, checker = case.findings, bench.settings.checker
    if found.declined or (not case.statements and (found.small_talk or found.calls_tool)):
        return found
    measure = _locally if checker == "local" else _in_cascade if checker == "cascade" else _by_judge
    return replace(found, faithfulness=await measure(case, bench))


async def _locally(case: Case, bench: Bench) -> Faithfulness:
    work = partial(bench.scorers.faithfulness, case.answer, case.statements, case.turn)
    local, found = await bench.run("model", work), case.findings
    if Check.LITERALS not in case.done and bench.settings.citation.checks_literals:
        found = await literals(case, bench)
    if not found.literals:
        return local
    return await bench.run("text", partial(with_literals, local, case.answer, found.literals))


async def _by_judge(case: Case, bench: Bench) -> Faithfulness:
    judge = case.judge or bench.judge()
    words = await _ask(judge, case, bench) if case.statements else []
    return await bench.run("text", partial(by_judge, case.answer, case.statements, words, judge.name))


async def _in_cascade(case: Case, bench: Bench) -> Faithfulness:
    judge, local = case.judge or bench.judge(), await _locally(case, bench)
    local = replace(local, checker=cascade_name(local.checker, judge.name))
    if not is_doubtful(local):
        return local
    return await bench.run("text", partial(overruled, local, case.answer, await _ask(judge, case, bench)))


async def _ask(judge: Judge, case: Case, bench: Bench) -> list[str]:
    with bench.waiting():
        return await judge.unsupported(case.answer, case.turn)
