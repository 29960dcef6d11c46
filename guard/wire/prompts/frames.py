"""Reads a prompt whose labels are not known words, in any language, by how it is laid out.

People paste labelled and fenced text into ordinary chats too, so one mark is never enough.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from guard.text.language import is_plainly_english
from guard.wire.prompts import shapes
from guard.wire.prompts.layout import Layout, bare_question, closing_words
from guard.wire.prompts.lines import LinePattern
from guard.wire.prompts.marks import QUESTION_MARK, Label, Mark, blocks, labels, questions, skip_space
from guard.wire.prompts.passages import is_itemised, is_nothing, split_passages

_OPENER = LinePattern(
    r"^[ \t]{0,8}(?:<(?P<tag>[^\W\d][\w-]{0,30})>|(?P<fence>```|~~~|\"\"\")\w{0,12}[ \t\r]*$)"
)
_TAG = re.compile(r"<([^\W\d][\w-]{0,30})>")
_RULE = LinePattern(r"^[ \t]{0,8}([-=*_#~])\1{2,200}[ \t\r]*$")
_ANNOUNCER = LinePattern(r"^[^\n]{0,200}[:：][ \t\r]*$")
_MOST_TRIED = 20
# How near the end a label must be, to be the question's though others follow: if it asks, and if it does not.
_QUESTION_CHARS, _LATE_CHARS = 600, 160


class _Frame(NamedTuple):
    name: str
    opener: Mark
    closer: Mark | None = None


def read_framed_user(text: str, system: str) -> Layout | None:
    """A marked block of prose, then a marked question. Known marks ahead of the question are not for here."""
    if known := blocks(text):
        above = text[: known[0].opener.start]
        if not (labels(above) or _OPENER.search(above)):
            return None
    found, asks = labels(text), questions(text)
    for frame in islice(_frames(text, found), _MOST_TRIED):
        if frame.closer:
            end, ask = frame.closer.start, _mark_after(text, found, frame)
            rest = ask.start if ask else frame.closer.end
        elif ask := _question_label(text, found, frame.opener):
            end = rest = ask.start
        else:
            continue
        if (known and known[0].opener.start < rest) or (asks and asks[0].start <= frame.opener.start):
            return None
        head, body = text[: frame.opener.start], text[frame.opener.end : end]
        body, closing = (body, "") if frame.closer else closing_words(body)
        if not (is_nothing(body) or shapes.may_be_passages(body)):
            continue
        question, cued = _question(text, found, ask, rest)
        retrieved = _names(f"{system}\n{head}", frame.name) or is_itemised(body)
        asked = ask and (cued or asks or QUESTION_MARK.search(question))
        if question and (asked or retrieved):
            # Of this frame and a known block in its question, one was typed.
            return (
                Layout(question=text.strip())
                if known
                else Layout(split_passages(body), question, f"{head}\n{closing}")
            )
    return None


def read_framed_system(text: str, question: str) -> Layout | None:
    """A system prompt has many sections, so the one with the passages must read as documents do."""
    for frame in islice(_system_frames(text), _MOST_TRIED):
        end, resume = (frame.closer.start, frame.closer.end) if frame.closer else (len(text), len(text))
        body, head = text[frame.opener.end : end], text[: frame.opener.start]
        body, closing = (body, "") if frame.closer else closing_words(body)
        passages, itemised = split_passages(body), is_itemised(body)
        if not passages or not shapes.may_be_passages(passages[0].text) or not shapes.may_be_passages(body):
            continue
        several = len(passages) > 1 and is_plainly_english(body)
        if itemised or (
            not shapes.is_list(body)
            and (several or _names(head, frame.name) or shapes.bears_on(question, body))
        ):
            instructions = "\n".join(filter(None, (each.strip() for each in (head, closing, text[resume:]))))
            return Layout(passages, instructions=instructions, facts=(instructions,), static=not itemised)
    return None


def _frames(text: str, found: list[Label]) -> Iterator[_Frame]:
    closed = list(islice(_closed(text), _MOST_TRIED))
    starts = {frame.opener.start: frame for frame in closed}
    opened = []
    for label in found[:_MOST_TRIED]:
        inner = starts.get(skip_space(text, label.end))
        if inner:
            opened.append(_Frame(label.name, Mark(label.start, inner.opener.end), inner.closer))
        elif (label.is_alone or label is found[0]) and not any(
            frame.closer and frame.opener.start < label.start < frame.closer.end for frame in closed
        ):
            opened.append(_Frame(label.name, Mark(label.start, label.end)))
    yield from sorted((*opened, *closed), key=lambda frame: frame.opener.start)


def _closed(text: str) -> Iterator[_Frame]:
    at = 0
    for opener in islice(_OPENER.finditer(text), 10 * _MOST_TRIED):
        mark = f"</{opener['tag']}>" if opener["tag"] else f"\n{opener['fence']}"
        if opener.start() >= at and (end := text.find(mark, opener.end())) >= 0:
            at = end + len(mark)
            yield _Frame(opener["tag"] or "", Mark(*opener.span()), Mark(end, at))


def _system_frames(text: str) -> Iterator[_Frame]:
    """Those with an end first. Of the others the first that fits, as documents have headings of their own."""
    closed = list(islice(_closed(text), _MOST_TRIED))
    yield from closed
    opened = [_Frame(label.name, Mark(label.start, label.end)) for label in labels(text) if label.is_alone]
    opened += [_Frame("", Mark(each.end(), each.end())) for each in _ANNOUNCER.finditer(text)]
    opened += [_Frame("", Mark(*each.span())) for each in _RULE.finditer(text)]
    for frame in sorted(opened, key=lambda frame: frame.opener.start):
        if not any(each.closer and each.closer.end > frame.opener.start for each in closed):
            yield frame


def _mark_after(text: str, found: list[Label], frame: _Frame) -> Mark | None:
    """The tag or label that follows a closed block, perhaps after instructions."""
    assert frame.closer
    at = skip_space(text, frame.closer.end)
    if tag := _TAG.match(text, at):
        return Mark(*tag.span())
    label = next((each for each in found if each.start >= frame.closer.end), None)
    between = text[at : label.start] if label else ""
    instructs = not QUESTION_MARK.search(between) and (
        shapes.gives_orders(between) or _names(between, frame.name)
    )
    return label if not between or instructs else None


def _question_label(text: str, found: list[Label], opener: Mark) -> Label | None:
    """Documents have labels too, so it is the last one, unless what follows an earlier one may be typed."""
    style = _style(text, opener)
    later = [each for each in found if each.start >= opener.end and text[each.end : each.end + 200].strip()]
    later = [each for each in later if _style(text, each) == style or questions(text[each.start : each.end])]
    for label in later:
        rest = len(text) - label.end
        asks = rest <= _QUESTION_CHARS and QUESTION_MARK.search(text[label.end :].strip().partition("\n")[0])
        is_late = rest <= _LATE_CHARS and _is_set_off(text, label)
        if asks or is_late or label.name == later[-1].name or questions(text[label.start : label.end]):
            return label
    return None


def _style(text: str, label: Mark) -> str:
    """Its marks, which the two labels of one template share."""
    return re.sub(r"[\w\s'’-]", "", text[label.start : label.end]).replace("：", ":")


def _question(text: str, found: list[Label], ask: Mark | None, rest: int) -> tuple[str, bool]:
    """Also whether the message ends with a bare label, as a cue for the answer."""
    start = ask.end if ask else rest
    cue = found[-1] if found and found[-1].start >= start and not text[found[-1].end :].strip() else None
    question = text[start : cue.start if cue else None].strip()
    if ask and (tag := _TAG.fullmatch(text, ask.start, ask.end)):
        question = question.removesuffix(f"</{tag[1]}>")
    return bare_question(question), bool(cue)


def _is_set_off(text: str, label: Label) -> bool:
    return text[max(label.start - 8, 0) : label.start].replace("\r", "").replace(" ", "").endswith("\n\n")


def _names(instructions: str, name: str) -> bool:
    """Whether the instructions speak of the block by its label, as in "Antworte nur aus dem Kontext"."""
    return len(name) > 1 and name.casefold() in instructions.casefold()
