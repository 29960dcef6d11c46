"""Reads a user message, in which the app's template and the user's typing stand side by side.

The user controls everything from the question's start to its end. So a choice between two readings rests
on the text outside that stretch, and where it cannot, the reading with less evidence wins.
"""

import re
from dataclasses import replace
from itertools import islice, pairwise

from guard.wire.prompts import open_webui
from guard.wire.prompts.layout import Layout, bare_question, closing_words, without_cue
from guard.wire.prompts.lines import LinePattern
from guard.wire.prompts.marks import (
    ANSWER,
    QUESTION_MARK,
    Block,
    Kind,
    Mark,
    blocks,
    labels,
    lead_in,
    questions,
    skip_space,
    speakers,
)
from guard.wire.prompts.passages import NUMBER, PARAGRAPH_BREAK, split_passages

_INSTRUCTS = re.compile(r"\b(?:answer|context|documents|passages|sources|assistant|respond)", re.I)
_SURROUNDED = LinePattern(r"^[^\n]{1,200}? (-{12,200})[ \t\r]{0,8}\n\s{0,8}\1[ \t\r]{0,8}$")
_SPACED = re.compile(r"\n[ \t\r]*+\n\Z")
_TITLE = re.compile(r"[^\n]{0,60}(?<![.!?。\s])\s{0,4}")


def read_user(text: str) -> Layout | None:
    """None where the message has no block of context."""
    asks = questions(text)
    found = _blocks(text, asks)
    if not found:
        return None
    block, others = found[0], found[1:]
    before = [ask for ask in asks if ask.start < block.opener.start]
    if announced := list(_SURROUNDED.finditer(text)):
        return _surrounded(text, announced, found)
    # A question that has its answer is an example, or an earlier turn.
    leads = bool(before) and not ANSWER.search(text, before[0].end, block.opener.start)
    if block.closer:
        end, resume = block.closer.start, block.closer.end
    else:
        asks = asks if leads else _with_other_labels(text, block, asks)
        end = resume = len(text) if leads else _frame_question(text, block, asks)
    after = next((ask for ask in asks if ask.start >= resume), None)
    head, body, tail = text[: block.opener.start], text[block.opener.end : end], text[resume:]

    if _competes(block, others, resume if after else None, text[: before[0].start] if before else ""):
        return Layout(question=without_cue(text))
    closing = ""
    if not block.closer:
        body, closing = closing_words(body if after else without_cue(f".{body}")[1:])
    layout = Layout(split_passages(body))

    if block.closer and not before and open_webui.wraps(text[:resume]):
        return replace(layout, question=bare_question(open_webui.without_files(tail)))
    if after:
        between = text[resume : after.start]
        is_instruction = _INSTRUCTS.search(between) and "?" not in between and not ANSWER.search(between)
        start = after.start if is_instruction else resume
        asked = text[before[0].end : block.opener.start] if leads else ""
        start = after.end if start == after.start and not questions(text[start : after.end]) else start
        question = f"{asked.strip()}\n{bare_question(text[start:])}".strip()
        return replace(layout, question=question, instructions="" if leads else f"{head}\n{closing}")
    if before:
        lead = text[: before[0].start]
        # The Azure demo has no label for its question, so one there was typed.
        if block.name == "sources" or not _INSTRUCTS.search(lead):
            return replace(layout, question=bare_question(head))
        question = bare_question(head[before[0].start :])
        return replace(layout, question=question, instructions=f"{lead}\n{closing}")
    return _unlabelled(layout, block, head, body, tail)


def _surrounded(text: str, announced: list[re.Match[str]], found: list[Block]) -> Layout:
    """Spring AI's: the question, a line that shows a rule, the passages between two rules, instructions."""
    rule, head = announced[0][1], text[: announced[0].start()]
    body, closed, tail = text[announced[0].end() :].rpartition(f"\n{rule}")
    if (
        len(announced) > 1
        or not closed
        or found[0].opener.start < len(head)
        or questions(tail)
        or blocks(tail)
    ):
        return Layout(question=text.strip())
    return Layout(split_passages(body), head.strip() or tail.strip(), tail if head.strip() else "")


def _with_other_labels(text: str, block: Block, asks: list[Mark]) -> list[Mark]:
    """The user's words may stand after "User:", or after a label in any language."""
    start = block.opener.end
    others = speakers(text, start)
    if (
        not others
        and not any(ask.start >= start for ask in asks)
        and not text[: block.opener.start].rstrip().endswith("?")
    ):
        last = (
            label for label in labels(text, start) if QUESTION_MARK.search(text, label.end, label.end + 500)
        )
        others = [Mark(label.start, label.end) for label in islice(last, 1)]
    # Above these two blocks stands the question itself.
    return (
        asks
        if block.name == "sources" and text[: block.opener.start].strip()
        else sorted((*asks, *others), key=lambda mark: mark.start)
    )


def _blocks(text: str, asks: list[Mark]) -> list[Block]:
    found = list(blocks(text))
    first_ask = asks[0].start if asks else len(text)
    if found and found[0].opener.start < first_ask:
        return found
    announced = lead_in(text, first_ask)
    if not announced:
        return found
    if announced.kind is Kind.LEAD_IN or "question at the end" in text[: announced.opener.start]:
        return [announced, *found] if asks else found
    return found or ([announced] if asks else [])


def _competes(block: Block, others: list[Block], question_at: int | None, lead: str) -> bool:
    if not block.closer and question_at is not None:
        # Before the question, a second label is a document's own.
        return any((other.closer or other.opener).end > question_at for other in others)
    if block.kind is Kind.LABEL and block.name == "context" and "context" in lead.lower():
        # The instructions name this label, so a "Sources:" under it is a document's own.
        return any(other.name.startswith("context") or other.closer for other in others)
    return bool(others)


def _frame_question(text: str, block: Block, asks: list[Mark]) -> int:
    """Where an open block ends: at the first question label that is not plainly a document's."""
    inside = [ask for ask in asks if ask.start >= block.opener.end]
    if not inside:
        return len(text)
    numbers = list(NUMBER.finditer(text, block.opener.end, inside[0].start))
    spaced = len(numbers) > 1 and all(_is_spaced(text, number.start()) for number in numbers[1:])
    margin = _indent(text, block.opener.start)
    for ask, following in pairwise(inside):
        answer = ANSWER.search(text, ask.end, following.start)
        if not answer or (_is_spaced(text, ask.start) and _indent(text, ask.start) <= margin):
            return ask.start
        above = text[max(block.opener.end, ask.start - 100) : ask.start]
        line = above.removesuffix("\n").rpartition("\n")[2]
        number = NUMBER.match(line)
        opens_passage = bool(number and _TITLE.fullmatch(line, number.end()))
        indented = block.kind is Kind.LABEL and _indent(text, ask.start) > margin
        if not (spaced or opens_passage or indented):
            return ask.start
    return inside[-1].start


def _is_spaced(text: str, at: int) -> bool:
    return bool(_SPACED.search(text[max(0, at - 32) : at]))


def _indent(text: str, at: int) -> int:
    return skip_space(text, at) - at


def _unlabelled(layout: Layout, block: Block, head: str, body: str, tail: str) -> Layout | None:
    """The question has no label: it is what stands before the block, or after it."""
    head, tail = head.strip(), without_cue(tail)
    if block.closer:
        if block.kind is Kind.RULE and (above := head.rpartition("\n\n")[0].strip()).endswith("?"):
            # The rest only announces the block.
            head = above
        if tail and not (head.endswith("?") and "?" not in tail and _INSTRUCTS.search(tail)):
            return replace(layout, question=bare_question(tail))
        return replace(layout, question=head)
    if block.name == "sources" or (head and (head.endswith("?") or not _INSTRUCTS.search(head))):
        return replace(layout, question=head)
    *paragraphs, last = PARAGRAPH_BREAK.split(body.strip())
    if paragraphs and not NUMBER.match(last) and (last.endswith("?") or not head):
        return Layout(split_passages("\n\n".join(paragraphs)), last.strip())
    return replace(layout, question=head)
