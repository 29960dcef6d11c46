"""Finds the reasoning that a model wrote into its reply: in `<think>` tags, or before a lone `</think>`."""

import re
from collections.abc import Iterator, Sequence

from guard.text.markdown import code_spans
from guard.text.sentences import Edit, edited

OPEN, CLOSE = "<think>", "</think>"
_TAG = re.compile(r"(</?think>)\s*")
_CLOSING_LINE = re.compile(r"^</think>\s*", re.M)
# Past these, a tag is text, and so is checked.
_MOST_BLOCKS, _MOST_TAGS = 8, 64
_COPIED_CHARS, _NEAR_CHARS = 12, 80


def reasoning_in(reply: str, sources: Sequence[str] = ()) -> tuple[Edit, ...]:
    """The cuts that leave the rest. A tag in code, or taken from `sources`, is text."""
    if not _TAG.search(reply):
        return ()
    sources = ["".join(text.split()) for text in sources if _TAG.search(text)]
    cuts: list[Edit] = []
    at = 0
    # Each block is read afresh, as reasoning often leaves a fence open.
    while len(cuts) < _MOST_BLOCKS and (block := _next_block(reply[at:], sources, first=not cuts)):
        start, end = block
        if end is None:
            return (Edit(0, len(reply)),)
        cuts.append(Edit(at + start, at + end))
        at += end
    return tuple(cuts)


def without_reasoning(reply: str, sources: Sequence[str] = ()) -> str:
    return edited(reply, reasoning_in(reply, sources))


def _next_block(text: str, sources: Sequence[str], *, first: bool) -> tuple[int, int | None] | None:
    """Its end is None where the model never stopped reasoning."""
    tags = _tags(text, sources)
    for tag in tags:
        if tag[1] == CLOSE and first:
            # The chat template had put the opening tag in the prompt.
            return 0, tag.end()
        if tag[1] == OPEN:
            start = tag.start() if text[: tag.start()].strip() else 0
            close = next((each for each in tags if each[1] == CLOSE), None)
            if close := close or _CLOSING_LINE.search(text, tag.start()):
                return start, close.end()
            return None if _before(text, tag).strip() else (start, None)
    return None


def _tags(text: str, sources: Sequence[str]) -> Iterator[re.Match[str]]:
    code = code_spans(text) if _TAG.search(text) else []
    for _, tag in zip(range(_MOST_TAGS), _TAG.finditer(text), strict=False):
        if not any(start <= tag.start() < end for start, end in code) and not _is_taken(text, tag, sources):
            yield tag


def _is_taken(text: str, tag: re.Match[str], sources: Sequence[str]) -> bool:
    """The sources have the tag, and the reply copies the words beside it or uses it as a word."""
    if not sources:
        return False
    before, after = _before(text, tag), text[tag.end(1) : tag.end(1) + _NEAR_CHARS]
    if before.strip() and before[-1] in " \"'“‘(" and after[:1] not in "\r\n":
        return True
    earlier = "".join(text[max(tag.start() - _NEAR_CHARS, 0) : tag.start()].split())[-_COPIED_CHARS:]
    near = (earlier + tag[1], tag[1] + "".join(after.split())[:_COPIED_CHARS])
    return any(each in source for each in near if each != tag[1] for source in sources)


def _before(text: str, tag: re.Match[str]) -> str:
    """On the tag's own line."""
    return text[max(tag.start() - _NEAR_CHARS, 0) : tag.start()].rpartition("\n")[2]
