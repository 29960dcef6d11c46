"""Measures what a trim or a flag would leave of a draft that has failed."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from guard.checks.case import Bench, Case
from guard.checks.citation.check import quote_edits
from guard.checks.literals.missing import MAX_MISSING
from guard.checks.mending.answering import still_answers
from guard.checks.mending.edits import flags, trims, with_notice
from guard.checks.mending.steps import loses_step
from guard.core.decide import decide, faulty_places, is_doubtful
from guard.core.decision import Remedy
from guard.core.findings import Check, Findings, Mend, Place
from guard.core.turn import Draft, Terms
from guard.text.outline import Outline
from guard.text.sentences import Edit, carried_back, edited

Assess = Callable[[Case], Awaitable[Case]]


async def with_mend(case: Case, kind: Remedy, bench: Bench, assess: Assess) -> Case:
    found, policy, wording = case.findings, bench.settings.policy, bench.settings.mend
    outline, faulty, cut = await bench.run("text", partial(_plan, case.answer, faulty_places(found, policy)))
    # A flag's result is not checked again, so it must know of every literal.
    if not faulty or (kind is Remedy.FLAG and len(found.literals or ()) >= MAX_MISSING):
        return case
    chosen = cut if kind is Remedy.TRIM else faulty
    mend = Mend(
        kind, tuple(Place(each.start, each.end) for each in map(outline.pieces.__getitem__, sorted(chosen)))
    )
    cuts = await bench.run("text", partial(trims, outline, cut))
    if kind is Remedy.TRIM or is_doubtful(found, policy):
        rest = await assess(_rest(case, edited(case.answer, cuts), bench))
        # A check that broke on the rest has broken on this draft, which is an error and no abstention.
        found = replace(found, failed=rest.findings.failed)
        passes = decide(replace(rest.findings, failed=()), policy).delivers
        mend = replace(mend, answers=passes and await still_answers(rest, outline, cut, bench))
    if kind is Remedy.TRIM:
        asked, embedder = case.turn.question, bench.scorers.embedder
        mend = replace(
            mend, loses_step=await bench.run("model", lambda: loses_step(outline, cut, asked, embedder()))
        )
        case = replace(case, remainder=edited(case.answer, cuts))
        write = partial(with_notice, case.answer, cuts, wording.notice)
    else:
        write = partial(flags, outline, faulty, found.literals or (), wording.mark)
    return replace(case, findings=replace(found, mend=mend), mends=tuple(await bench.run("text", write)))


def mended_edits(case: Case) -> list[Edit]:
    """All that becomes of a draft when it is delivered, by offsets into the draft."""
    assert case.draft
    asides = sorted((*case.split.cuts, *case.split.reasoning))
    return sorted((*quote_edits(case), *carried_back(case.mends, asides, len(case.draft.text))))


def _plan(answer: str, faults: Sequence[Place]) -> tuple[Outline, set[int], set[int]]:
    """The pieces at fault, and all that a trim would take with them."""
    outline = Outline(answer)
    faulty = outline.touching((place.start, place.end) for place in faults)
    return outline, faulty, outline.closed(faulty)


def _rest(case: Case, text: str, bench: Bench) -> Case:
    # A judge has read the whole answer, and is not paid again. The local checker is asked, since it trusts
    # the figures of earlier sentences, which may be gone.
    settled = {"message", Check.GATE, *[Check.FAITHFULNESS] * (bench.settings.checker != "local")}
    found = case.findings
    before = Findings(no_context=found.no_context, relevance=found.relevance, failed=found.failed)
    terms = Terms(case.terms.phrase, may_mend=False)
    return Case(case.turn, terms, Draft(text, case.quotes), before, frozenset(settled))
