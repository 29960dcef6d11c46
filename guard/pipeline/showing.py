"""What the reader is shown beside the answer: its sources, the decision as data, and whom to ask."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from guard.checks.case import Case
from guard.checks.citation.quote_lines import SplitReply
from guard.checks.conversation.pointer import pointer_in
from guard.checks.conversation.statements import split_answer
from guard.core.decide import fault
from guard.core.findings import Check, Findings, Span
from guard.core.record import Record
from guard.core.turn import Draft, Passage
from guard.pipeline.assess import Assessor
from guard.text.markdown import escaped, link, open_fence
from guard.text.sentences import Edit, carried_back, edited, moved
from guard.wire.bodies import Json

_LONGEST_TITLE = 200


def footnotes(case: Case, heading: str) -> list[Edit]:
    """The edit of the draft that ends it with its sources."""
    assert case.draft
    lines = dict.fromkeys(_source(passage, span) for passage, span in _cited(case))
    if not lines or open_fence(case.answer):
        return []
    listed = "".join(f"\n{number}. {line}" for number, line in enumerate(lines, 1))
    return [Edit(len(case.draft.text), len(case.draft.text), f"\n\n{heading}{listed}")]


def guard_field(record: Record, case: Case | None = None, edits: Sequence[Edit] = ()) -> Json:
    """`case` is that of the draft which is delivered, with `edits`."""
    decision = record.decision
    citations = [
        {"passage": span.passage, "id": passage.id, "title": passage.title, "url": passage.url}
        | {"start": span.start, "end": span.end, "text": passage.text[span.start : span.end]}
        for passage, span in (_cited(case) if case else ())
    ]
    told = {"id": record.id, "decision": decision.outcome, "reason": decision.reason}
    told |= {"mended": decision.mended} if decision.mended else {}
    return told | {"citations": citations, "unsupported": list(_unsupported(case, edits)) if case else []}


async def pointer(assessor: Assessor, refusal: Case) -> str | None:
    """It must pass the checks as an answer would. If one of them breaks, the phrase goes alone."""
    find = partial(pointer_in, refusal.answer, refusal.terms.phrase, refusal.turn)
    if not (text := await assessor.lanes.read(refusal.size, find)):
        return None
    split, statements = SplitReply((), (), text), tuple(split_answer(text))
    case = replace(
        refusal,
        draft=Draft(text),
        findings=Findings(),
        done=frozenset({"draft"}),
        split=split,
        statements=statements,
    )
    # No quote vouches for it, so it must prove itself wherever there is a checker.
    checked = assessor.settings.faithfulness.mode != "off" or assessor.settings.has_local_models
    for check in (Check.LITERALS, *[Check.FAITHFULNESS] * checked):
        found = (await assessor.assess(case, only=check)).findings
        if found.failed or fault(check, found, assessor.policy):
            return None
    return text


def _cited(case: Case) -> Iterator[tuple[Passage, Span]]:
    """The rest of the evidence, such as the system prompt, is not the reader's to see."""
    citation, passages = case.findings.citation, case.turn.passages
    for span in dict.fromkeys(citation.spans if citation else ()):
        if span and span.passage < len(passages):
            yield passages[span.passage], span


def _source(passage: Passage, span: Span) -> str:
    name = passage.title or f"“{passage.text[span.start : span.end]}”"
    name = " ".join(name.split())
    name = name if len(name) <= _LONGEST_TITLE else f"{name[:_LONGEST_TITLE]}…"
    return link(name, passage.url) if passage.url else escaped(name)


def _unsupported(case: Case, edits: Sequence[Edit]) -> Iterator[Json]:
    """By offsets into the text that the client gets. What a trim has cut is not there."""
    assert case.draft
    found, draft = case.findings, case.draft.text
    claims = [each for each in found.faithfulness.claims if not each.supported] if found.faithfulness else []
    delivered, asides = edited(draft, edits), sorted((*case.split.cuts, *case.split.reasoning))
    places = {(each.start, each.end) for each in claims} | {
        (each.start, each.end) for each in found.literals or ()
    }
    for start, end in sorted(places):
        parts = list(carried_back([Edit(start, end)], asides, len(draft)))
        first, last = parts[0].start, parts[-1].end
        # A flag writes its mark round the words, or in their place.
        first = min((edit.start for edit in edits if edit.start < first < edit.end), default=first)
        at = delivered.find(case.answer[start:end], moved(first, edits), moved(last, edits))
        if at >= 0:
            yield {"start": at, "end": at + end - start}
