"""Separates a reply into its quotes and its answer, in the forms that models write."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from guard.core.text import Edit, edited

_NAME = r"(?:(?:supporting|source|exact|relevant|direct) )?quot(?:es?|ations?)(?: ?(?:#?\d{1,2}|\[\d{1,2}\]|\(\w{1,12}(?: \d{1,2})?\)))?"
_LABEL = rf"{_NAME}[*_]{{0,3}} ?[:：](?:[*_]{{1,3}}(?!\w))?"
_BULLET = r"(?:[-*•]|\d{1,2}[.)])[ \t]"
_START = re.compile(
    rf"""(?P<label>^[ \t>]{{0,8}}(?:{_BULLET}|#{{1,6}} )?[*_]{{0,3}}{_LABEL}"""
    rf"""|^(?:#{{1,6}} |\*\*){_NAME}\**[ \t\r]*$"""
    # Within a line, "ask for a quote: it is free" is part of the answer.
    rf"""|(?:(?<=[.!?。"”)\]])[ \t]{{0,8}}\(?[*_]{{0,3}}(?=(?-i:Q)){_LABEL})"""
    rf"""|[ \t]\(?[*_]{{0,3}}(?=(?-i:Q)){_LABEL}(?=\s?["“]))"""
    r"|(?P<block>^[ \t]{0,3}(?=>[ \t\"“*]))",
    re.I | re.M,
)
_ANSWER_LABEL = re.compile(r"(?:#{1,6} )?[*_]{0,3}(?:final )?answer[*_]{0,3} ?[:：](?:[*_]{1,3}(?!\w))?\s*", re.I)
_INLINE_ANSWER = re.compile(r"[ \t][*_]{0,3}Answer[*_]{0,3}:")
_BLOCK = re.compile(r"(?:[ \t]*>[^\n]*(?:\n|$))+")
_ITEM = re.compile(rf"\s*{_BULLET}")
_NEXT_QUOTED = re.compile(rf"(?:[ \t,;]|\band\b)*(?:\n[ \t]*(?:{_BULLET})?)?(?=[*_]{{0,3}}[\"“«「])")
_CLOSERS = {'"': '"”', "“": '”"', "«": "»", "„": "“”", "「": "」"}
_OPENER = re.compile(rf"(?:\[\d{{1,3}}\]:? ?)?[*_]{{0,3}}([{''.join(_CLOSERS)}])")
_ATTRIBUTION = re.compile(
    r"[*_.]{0,4}(?:[ \t]?(?:\[[^\[\]\n]{1,80}\]|\([^()\n]{1,80}\)))*(?:[ \t][—–-][^\n]{1,80}$)?[.)]{0,2}", re.M
)
_SPACE = re.compile(r"\s*")
_NOTHING = re.compile(r"[\W_]*(?:none|n/?a)?[\W_]*", re.I)


@dataclass(frozen=True, slots=True)
class Quote:
    """`text` stands at `reply[start:end]`, less any blockquote marks."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class SplitReply:
    quotes: tuple[Quote, ...]
    # What to cut from the reply to leave the answer.
    cuts: tuple[Edit, ...]
    answer: str


def split_reply(reply: str) -> SplitReply:
    quotes: list[Quote] = []
    cuts: list[Edit] = []
    at, labelled = 0, False
    while start := _START.search(reply, at):
        if start["block"] is not None and labelled:
            # The model has shown how it marks quotes, so this blockquote is a part of its answer.
            at = _line_end(reply, start.end())
            continue
        labelled |= start["block"] is None
        found, end = _read_quotes(reply, start.end())
        quotes += [quote for quote in found if not _NOTHING.fullmatch(quote.text)]
        at = _skip_space(reply, end)
        if label := _ANSWER_LABEL.match(reply, at):
            at = label.end()
        inline = start.start() > 0 and reply[start.start() - 1] != "\n"
        if cuts and cuts[-1].end >= start.start():
            cuts[-1] = Edit(cuts[-1].start, at)
        else:
            cuts.append(Edit(start.start(), at, "\n" if inline else ""))
    return _tidy(reply, quotes, cuts)


def _tidy(reply: str, quotes: list[Quote], cuts: list[Edit]) -> SplitReply:
    if cuts and cuts[-1].end == len(reply):
        last = cuts.pop()
        cuts.append(Edit(max(len(reply[: last.start].rstrip()), cuts[-1].end if cuts else 0), last.end))
    if cuts and cuts[0].start > 0:
        opening = _skip_space(reply, 0)
        if opening >= cuts[0].start:
            cuts[0] = Edit(0, cuts[0].end)
        elif (label := _ANSWER_LABEL.match(reply, opening)) and label.end() <= cuts[0].start:
            cuts.insert(0, Edit(0, label.end()))
    return SplitReply(tuple(quotes), tuple(cuts), edited(reply, cuts))


def _read_quotes(reply: str, at: int) -> tuple[list[Quote], int]:
    """The quotes that follow a label, and where they end."""
    start = _skip_space(reply, at)
    if "\n" in reply[at:start] and (_ANSWER_LABEL.match(reply, start) or _is_label(reply, start)):
        return [], at
    if block := _BLOCK.match(reply, start):
        return list(_block_quotes(reply, start, block.end())), block.end()
    quotes, end = [], start
    if _ITEM.match(reply, start):
        while (item := _ITEM.match(reply, end)) and not _is_label(reply, _skip_space(reply, end)):
            if quotes and item[0].count("\n") > 1:
                break
            quote, end = _read_one(reply, _skip_space(reply, item.end()))
            quotes.append(quote)
        return quotes, end
    while True:
        quote, end = _read_one(reply, start)
        quotes.append(quote)
        more = _NEXT_QUOTED.match(reply, end)
        if not more or not _OPENER.match(reply, start) or more.end() <= start:
            return quotes, end
        start = more.end()
        # A line that only begins with quoted words is the answer.
        if reply[_read_one(reply, start)[1] : _line_end(reply, start)].strip(" \r,;")[:1] not in ("", '"', "“"):
            return quotes, end


def _read_one(reply: str, start: int) -> tuple[Quote, int]:
    line_end = _line_end(reply, start)
    if (opener := _OPENER.match(reply, start)) and (close := _closing_mark(reply, opener.end(), opener[1])):
        tail = _ATTRIBUTION.match(reply, close + 1)
        return Quote(reply[opener.end() : close], opener.end(), close), tail.end() if tail else close + 1
    stops = (_INLINE_ANSWER.search(reply, start, line_end), _START.search(reply, start + 1, line_end))
    end = min([line_end, *(stop.start() for stop in stops if stop)])
    text = reply[start:end].rstrip()
    return Quote(text, start, start + len(text)), end


def _closing_mark(reply: str, start: int, opener: str) -> int | None:
    """Passages have quotation marks of their own: a mark that follows a space opens an inner pair."""
    depth = 0
    for mark in re.compile(f"[{opener}{_CLOSERS[opener]}]").finditer(reply, start, start + 8000):
        at = mark.start()
        opens = reply[at - 1] in " ([" and reply[at + 1 : at + 2].strip() if mark[0] == '"' else mark[0] == opener
        if opens:
            depth += 1
        elif depth:
            depth -= 1
        else:
            return at
    return None


def _block_quotes(reply: str, start: int, end: int) -> Iterator[Quote]:
    for paragraph in re.compile(r"(?:[ \t]*>[ \t]*[^\s>][^\n]*(?:\n(?![ \t]*>[ \t]*[\"“—–]))?)+").finditer(reply, start, end):
        text = re.sub(r"(?m)^[ \t]*>[ \t]*", "", paragraph[0]).strip()
        if not text.startswith(("—", "–")):
            first = paragraph.end() - len(paragraph[0].lstrip(" \t>"))
            yield Quote(text, first, paragraph.start() + len(paragraph[0].rstrip()))


def _is_label(reply: str, at: int) -> bool:
    found = _START.match(reply, at)
    return found is not None and found["label"] is not None


def _line_end(reply: str, at: int) -> int:
    end = reply.find("\n", at)
    return len(reply) if end < 0 else end


def _skip_space(reply: str, at: int) -> int:
    space = _SPACE.match(reply, at)
    return space.end() if space else at
