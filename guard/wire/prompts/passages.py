"""Cuts a block of context into passages, where their boundaries survive. No text is dropped."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from guard.core.turn import Passage
from guard.wire.prompt import passage_of
from guard.wire.prompts.lines import LinePattern
from guard.wire.prompts.marks import RULE

_ITEM = re.compile(
    r"<(/?)(document|doc|passage|source|chunk|result|context)(?: ([^<>\n]{0,2000}))?>"
    r"|\[(END )?CONTEXT (\d{1,6})\]:?",
    re.I,
)
_ID = re.compile(r"\b(?:id|index)=[\"']?([^\"' ]{1,200})")
_ATTRIBUTE = re.compile(r'(?<![\w-])(\w{1,20})="([^"]{1,2000})"')
_INNER_FIELD = re.compile(r"<(title|source)>([^<>\n]{1,2000})</")
_SOURCE_KEYS = ("title", "name", "filename", "file_name", "document_name", "url", "link", "source")
_INNER_TAG = re.compile(r"</?(?:document_content|documents|content|text|source|source_id|title)>")
NUMBER = LinePattern(
    r"^[ \t]{0,24}+(?:\[(?:(?:doc(?:ument)?|source|passage) ?)?(\d{1,6})\]:?"
    r"|(?:document|source|passage|chunk) ?\[?(\d{1,6})\]? ?:)",
    re.I,
)
_FILE = LinePattern(r"^([^\s:][^\n:]{0,150}\.[a-z]{2,4}(?:#[\w=-]{1,30})?): ")
PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*+\n")
_NOTHING = re.compile(
    r"[\W_]*+(?:(?:none|null|n/a|empty|empty response|nothing(?: was)? found"
    r"|(?:sorry, )?(?:there (?:are|were|is) )?(?:no|0) (?:\w{1,12} ){0,3}"
    r"(?:context|documents?|passages?|sources?|results?|information|matches|hits)"
    r"(?:(?: (?:was|were|is|are))? (?:found|available|provided|retrieved|returned|matched)[^\n.]{0,200}"
    r"| for [^\n]{0,200})?)[\W_]*+)?",
    re.I,
)
_FENCES = ('"""', "'''", "```")
# Shorter than this, a paragraph is a heading or a line of metadata, and belongs with the next.
_HEADING_CHARS = 80


def is_nothing(text: str) -> bool:
    """What apps write in place of passages when the search found none."""
    return bool(_NOTHING.fullmatch(text.strip()))


def is_itemised(block: str) -> bool:
    """Whether it begins with a mark that only a list of search results has."""
    block = block.lstrip()
    return bool(_ITEM.match(block) or NUMBER.match(block) or _FILE.match(block))


def split_passages(block: str) -> tuple[Passage, ...]:
    block = "".join(_between_rules(block)).strip()
    if block[:3] in _FENCES and block.endswith(block[:3]):
        block = block[3:-3].strip()
    if is_nothing(block):
        return ()
    pieces = _tagged(block) or _headed(block, NUMBER) or _headed(block, _FILE) or _paragraphs(block)
    return tuple(passage for passage in pieces if passage.text)


def _between_rules(block: str) -> Iterator[str]:
    at = 0
    for rule in RULE.finditer(block):
        yield block[at : rule.start()]
        at = rule.end()
    yield block[at:]


def sourced(text: str, id: str | None, fields: Any) -> Passage:
    """With the title and the link that are among the `fields` beside it, or in their metadata."""
    fields = fields if isinstance(fields, dict) else {}
    about = fields.get("metadata") or fields.get("meta")
    fields = (about if isinstance(about, dict) else {}) | fields
    given = [value for key in _SOURCE_KEYS if isinstance(value := fields.get(key), str) and value.strip()]
    links = [value for value in given if value.startswith(("http://", "https://"))]
    title = next((value for value in given if value not in links), None)
    return passage_of(text, id=id, title=title, url=next(iter(links), None))


def _tagged(block: str) -> list[Passage]:
    first = _ITEM.match(block)
    if not first:
        return []
    tags = [tag for tag in _ITEM.finditer(block) if tag[2] == first[2]]
    pieces: list[Passage] = []
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(block)], strict=True):
        named = _ID.search(tag[3] or "")
        body = block[tag.end() : end]
        given = [*_INNER_FIELD.findall(body), *_ATTRIBUTE.findall(tag[3] or "")]
        fields = {name: html.unescape(value) for name, value in given}
        pieces.append(sourced(_INNER_TAG.sub("\n", body), named[1] if named else tag[5], fields))
    return pieces


def _headed(block: str, head: LinePattern) -> list[Passage]:
    if not head.match(block):
        return []
    heads = list(head.finditer(block))
    ends = [*(following.start() for _, following in pairwise(heads)), len(block)]
    names = [each[each.lastindex or 0] for each in heads]
    return [
        passage_of(block[each.end() : end], id=name, title=name if head is _FILE else None)
        for each, name, end in zip(heads, names, ends, strict=True)
    ]


def _paragraphs(block: str) -> list[Passage]:
    pieces: list[Passage] = []
    start = last = 0
    for gap in PARAGRAPH_BREAK.finditer(block):
        paragraph, last = block[last : gap.start()].strip(), gap.end()
        is_heading = len(paragraph) < _HEADING_CHARS and not paragraph.endswith((".", "!", "。", '"', ")"))
        if not (is_heading or paragraph.endswith(":")):
            pieces.append(Passage(block[start : gap.start()].strip()))
            start = gap.end()
    return [*pieces, Passage(block[start:].strip())]
