"""Finds the labels, tags and rules that frame a prompt. Each pattern is bounded, so a scan is linear."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from guard.wire.prompts.lines import LinePattern

_SORT = (
    r"(?:(?:the|relevant|retrieved|provided|given|reference|source|supporting|new|search|additional) ){0,2}"
)
_MATERIAL = r"contexts?|documents|passages|sources|excerpts|snippets|chunks|search results|knowledge base"


def _label(names: str) -> LinePattern:
    """`Name:`, `**Name:**`, `## Name` or `=== NAME ===`, at the start of a line."""
    return LinePattern(
        rf"^(?P<indent>[ \t]{{0,24}}+)(?P<heading>#{{1,6}} ?|\*\*|__|[=-]{{2,8}} ?|\[)?[*_]{{0,2}}(?:{names})"
        r"(?:[*_]{0,2} ?[:：](?:\*\*|__)?|(?(heading)[*_#=\] -]{0,10}\r?$|(?!)))",
        re.I,
    )


_CONTEXT = _label(rf"{_SORT}(?P<name>{_MATERIAL})(?: information)?(?: \([^()\n]{{1,60}}\))?")
_QUESTION = _label(r"(?:(?:the|my|user|user's|customer|current) )?(?:question|query)")
_QUESTION_TAG = re.compile(r"<(?:user_)?(?:question|query)>", re.I)
ANSWER = _label(r"(?:(?:helpful|your|final|short|concise|detailed) )?(?:answer|response)|assistant|a")
_TAG = re.compile(
    r"<(/?)((?:retrieved[_-])?(?:contexts?|documents?|docs?|passages?|sources?)|search_results|knowledge)"
    r"(?: [^<>\n]{0,2000})?>|\[(END )?CONTEXT \d{1,6}\]:?",
    re.I,
)
_ITEMS = frozenset({"document", "doc", "passage", "source", "numbered"})
RULE = LinePattern(r"^[ \t]{0,24}+(-{3,200}+)[ \t\r]{0,8}$")
_LEAD_IN = re.compile(
    rf"\b(?:(?:following|these|this|here (?:is|are)) (?:\w{{1,12}} ){{0,4}}(?:{_MATERIAL}|information)"
    rf"|(?:{_MATERIAL}|information) below)\b",
    re.I,
)
_LEAD_IN_END = re.compile(r"(?P<colon>:[ \t\r]{0,8}\n|(?<=context):)|\n[ \t\r]{0,24}\n")
_SPACE = re.compile(r"\s*")
_SPEAKER = _label("user|human")
# Up to three words in any script.
_NAME = r"[^\W\d_][\w'’-]{0,24}(?: [^\W\d_][\w'’-]{0,24}){0,2}"
_ANY_LABEL = LinePattern(
    rf"^[ \t]{{0,24}}+(?:(?:#{{1,6}} )?[*_]{{0,2}}({_NAME})[*_]{{0,2}} ?(?::(?!\S)|:\*\*|：)"
    rf"|(?:#{{1,6}} |\*\*|[=-]{{2,8}} ?|\[|【)({_NAME})[*=\]】 -]{{0,10}}\r?$)"
)
# LangChain4j's, between the question and the passages.
_INJECTED = re.compile(r"Answer(?<=\n\nAnswer) using the following information:\n")
_MOST_LABELS = 2000
QUESTION_MARK = re.compile(r"[?？؟]")


class Kind(Enum):
    TAG = auto()
    RULE = auto()
    LABEL = auto()
    # A sentence that ends in a colon, and a paragraph that only says that passages follow.
    LEAD_IN = auto()
    HINT = auto()


@dataclass(frozen=True, slots=True)
class Mark:
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Label(Mark):
    name: str
    # Nothing else is on its line.
    is_alone: bool


@dataclass(frozen=True, slots=True)
class Block:
    kind: Kind
    name: str
    opener: Mark
    # None where nothing marks the end.
    closer: Mark | None = None


def skip_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def questions(text: str) -> list[Mark]:
    found = (Mark(*each.span()) for pattern in (_QUESTION, _QUESTION_TAG) for each in pattern.finditer(text))
    return sorted(found, key=lambda mark: mark.start)


def speakers(text: str, start: int = 0) -> list[Mark]:
    """Where a transcript gives the user's words."""
    return [Mark(*each.span()) for each in _SPEAKER.finditer(text, start)]


def labels(text: str, start: int = 0) -> list[Label]:
    """Whatever has a label's shape."""
    return [
        Label(
            *each.span(), each[1] or each[2], not text[each.end() : each.end() + 8].partition("\n")[0].strip()
        )
        for each in islice(_ANY_LABEL.finditer(text, start), _MOST_LABELS)
    ]


# Each way of reading a message asks for them.
@lru_cache(maxsize=1)
def blocks(text: str) -> tuple[Block, ...]:
    """The outermost blocks, in order. A label that only heads another block gives way to it."""
    found: list[Block] = []
    for block in sorted((*_tags(text), *_rules(text), *_labels(text)), key=lambda each: each.opener.start):
        last = found[-1] if found else None
        if last and last.closer and block.opener.start < last.closer.end:
            continue
        if (
            last
            and not last.closer
            and block.closer
            and skip_space(text, last.opener.end) >= block.opener.start
        ):
            found[-1] = Block(block.kind, block.name, Mark(last.opener.start, block.opener.end), block.closer)
        else:
            found.append(block)
    return tuple(found)


def lead_in(text: str, before: int) -> Block | None:
    """A sentence that announces the passages, for prompts that put no mark around them."""
    said = _LEAD_IN.search(text, 0, before)
    end = said and _LEAD_IN_END.search(text, said.end(), min(before, said.end() + 800))
    if not end:
        return None
    return Block(Kind.LEAD_IN if end["colon"] else Kind.HINT, "context", Mark(end.end(), end.end()))


def _labels(text: str) -> Iterator[Block]:
    for found in _CONTEXT.finditer(text):
        yield Block(Kind.LABEL, found["name"].lower(), Mark(*found.span()))
    for found in _INJECTED.finditer(text):
        # As under the Azure demo's "Sources:", all that stands above is the question.
        yield Block(Kind.LEAD_IN, "sources", Mark(*found.span()))


def _rules(text: str) -> Iterator[Block]:
    """Only the first announced rule opens a block: documents and Markdown have rules of their own."""
    rules = RULE.finditer(text)
    for rule in rules:
        above = text[max(0, rule.start() - 300) : rule.start()].rstrip()
        # Under a label, or when short, a rule more often parts one passage from the next.
        opens = above.endswith("below.") or (len(rule[1]) >= 12 and not above.endswith(":"))
        if opens and any(word in above.lower() for word in ("context", "documents", "passages")):
            # LangChain's rule has no partner, so a second one of its length is a document's.
            partners = (each for each in rules if each[1] == rule[1] and len(rule[1]) != 16)
            closer = next(partners, None)
            if closer or len(rule[1]) == 16:
                yield Block(Kind.RULE, rule[1], Mark(*rule.span()), closer and Mark(*closer.span()))
            return


def _tags(text: str) -> Iterator[Block]:
    # The latest opener wins, so one that is left open, in instructions or by a user, takes in nothing.
    opened: dict[str, Mark] = {}
    run: Block | None = None
    for tag in _TAG.finditer(text):
        name = (tag[2] or "numbered").lower()
        if not (tag[1] or tag[3]):
            opened[name] = Mark(*tag.span())
        elif (opener := opened.pop(name, None)) is None or _is_mention(text, opener, tag):
            continue
        elif name not in _ITEMS:
            yield Block(Kind.TAG, name, opener, Mark(*tag.span()))
        elif run and run.closer and run.name == name and skip_space(text, run.closer.end) == opener.start:
            run = Block(Kind.TAG, name, run.opener, Mark(tag.end(), tag.end()))
        else:
            if run:
                yield run
            # An item's own tags stay inside the block, as the boundaries of its passages.
            run = Block(Kind.TAG, name, Mark(opener.start, opener.start), Mark(tag.end(), tag.end()))
    if run:
        yield run


def _is_mention(text: str, opener: Mark, closer: re.Match[str]) -> bool:
    """As in Dify's "inside <context></context> XML tags"."""
    inline = text[max(0, opener.start - 24) : opener.start].rpartition("\n")[2].strip()
    close, goes_on = closer.start(), text[closer.end() : closer.end() + 8].partition("\n")[0].strip()
    is_blank = close - opener.end < 8 and text[opener.end : close].strip(" `") in ("", "and", "...", "…")
    return is_blank and bool(inline and goes_on) and not inline.endswith(":")
