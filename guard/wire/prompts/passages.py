"""Cuts a block of context into passages, where their boundaries survive. No text is dropped."""

import re
from itertools import pairwise

from guard.core.turn import Passage

_ITEM = re.compile(
    r"<(/?)(document|doc|passage|source|chunk|result|context)(?: ([^<>\n]{0,2000}))?>"
    r"|\[(END )?CONTEXT (\d{1,6})\]:?",
    re.I,
)
_ID = re.compile(r"\b(?:id|index)=[\"']?([^\"' ]{1,200})")
_INNER_TAG = re.compile(r"</?(?:document_content|documents|content|text|source|source_id|title)>")
NUMBER = re.compile(
    r"^[ \t]{0,24}+(?:\[(?:(?:doc(?:ument)?|source|passage) ?)?(\d{1,6})\]:?"
    r"|(?:document|source|passage|chunk) ?\[?(\d{1,6})\]? ?:)",
    re.I | re.M,
)
_FILE = re.compile(r"^([^\s:][^\n:]{0,150}\.[a-z]{2,4}(?:#[\w=-]{1,30})?): ", re.M)
PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*+\n")
_NOTHING = re.compile(
    r"[\W_]*+(?:(?:none|null|n/a|empty|empty response|nothing(?: was)? found"
    r"|(?:sorry, )?(?:there (?:are|were|is) )?(?:no|0) (?:\w{1,12} ){0,3}"
    r"(?:context|documents?|passages?|sources?|results?|information|matches|hits)"
    r"(?:(?: (?:was|were|is|are))? (?:found|available|provided|retrieved|returned|matched)[^\n.]{0,200}"
    r"| for [^\n]{0,200})?)[\W_]*+)?",
    re.I,
)
_RULE = re.compile(r"^[ \t]{0,24}+-{3,200}+[ \t\r]{0,8}$", re.M)
_FENCES = ('"""', "'''", "```")
# Shorter than this, a paragraph is a heading or a line of metadata, and belongs with the next.
_HEADING_CHARS = 80


def is_nothing(text: str) -> bool:
    """What apps write in place of passages when the search found none."""
    return bool(_NOTHING.fullmatch(text.strip()))


def split_passages(block: str) -> tuple[Passage, ...]:
    block = _RULE.sub("", block).strip()
    if block[:3] in _FENCES and block.endswith(block[:3]):
        block = block[3:-3].strip()
    if is_nothing(block):
        return ()
    pieces = _tagged(block) or _headed(block, NUMBER) or _headed(block, _FILE) or _paragraphs(block)
    return tuple(Passage(text.strip(), id) for id, text in pieces if text.strip())


def _tagged(block: str) -> list[tuple[str | None, str]]:
    first = _ITEM.match(block)
    if not first:
        return []
    tags = [tag for tag in _ITEM.finditer(block) if tag[2] == first[2]]
    pieces: list[tuple[str | None, str]] = []
    for tag, end in zip(tags, [*(tag.start() for tag in tags[1:]), len(block)], strict=True):
        named = _ID.search(tag[3] or "")
        pieces.append((named[1] if named else tag[5], _INNER_TAG.sub("\n", block[tag.end() : end])))
    return pieces


def _headed(block: str, head: re.Pattern[str]) -> list[tuple[str | None, str]]:
    if not head.match(block):
        return []
    heads = list(head.finditer(block))
    ends = [*(following.start() for _, following in pairwise(heads)), len(block)]
    return [
        (each[each.lastindex or 0], block[each.end() : end]) for each, end in zip(heads, ends, strict=True)
    ]


def _paragraphs(block: str) -> list[tuple[str | None, str]]:
    pieces: list[tuple[str | None, str]] = []
    start = last = 0
    for gap in PARAGRAPH_BREAK.finditer(block):
        paragraph, last = block[last : gap.start()].strip(), gap.end()
        is_heading = len(paragraph) < _HEADING_CHARS and not paragraph.endswith((".", "!", "。", '"', ")"))
        if not (is_heading or paragraph.endswith(":")):
            pieces.append((None, block[start : gap.start()]))
            start = gap.end()
    return [*pieces, (None, block[start:])]
