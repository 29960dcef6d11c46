"""Separates a reply into its quotes and its answer, in the forms that models write."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from guard.text.sentences import Edit, carried_back, edited

_NAME = (
    r"(?:(?:supporting|source|exact|relevant|direct) )?quot(?:es?|ations?)"
    r"(?: ?(?:#?\d{1,2}|\[\d{1,2}\]|\(\w{1,12}(?: \d{1,2})?\)"
    r"|from (?:the )?(?:passage|document|source|context|text)s?(?: \[?\d{1,2}\]?)?))?"
)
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
# Every start holds one of these, and they are far quicker to look for.
_MAY_START = re.compile(r"[qQ>]")
_ANSWER_LABEL = re.compile(
    r"(?:#{1,6} )?[*_]{0,3}(?:final )?answer[*_]{0,3} ?[:：](?:[*_]{1,3}(?!\w))?\s*", re.I
)
_INLINE_ANSWER = re.compile(r"[ \t][*_]{0,3}Answer[*_]{0,3}:")
_BLOCK = re.compile(r"(?:[ \t]*>[^\n]*(?:\n|$))+")
_ITEM = re.compile(rf"\s*{_BULLET}")
_NEXT_QUOTED = re.compile(rf"(?:[ \t,;]|\band\b)*(?:\n[ \t]*(?:{_BULLET})?)?(?=[*_]{{0,3}}[\"“«「])")
_AFTER_QUOTE = re.compile(r"(?:[ \t\r,;]|\band\b)*(?:[\"“]|$)", re.M)
# A mark after a digit, with the closing mark still to come on its line.
_INCHES = re.compile(r'(?<=\d)"[^"\n]{0,400}[^\s"(]"')
_CLOSERS = {'"': '"”', "“": '”"', "«": "»", "„": "“”", "「": "」"}
_OPENER = re.compile(rf"(?:\[\d{{1,3}}\]:? ?)?[*_]{{0,3}}([{''.join(_CLOSERS)}])")
_ATTRIBUTION = re.compile(
    r"[*_.]{0,4}(?:[ \t]?(?:\[[^\[\]\n]{1,80}\]|\([^()\n]{1,80}\)))*"
    # With a full stop, what follows the dash is a sentence of the answer.
    r"(?:[ \t](?:[—–-]|from )[^\r\n]{1,80}(?<![.!?])(?=\r?$))?[.)]{0,2}",
    re.M,
)
_SOURCE_LINE = re.compile(r"\s{1,4}[*_(]{0,3}Source[*_]{0,3}:[^\n]{1,120}$", re.M)
_FENCED = re.compile(r"```\w*\s*+([^`]{1,8000})```")
_BLOCK_PARAGRAPH = re.compile(r"(?:[ \t]{0,8}>[ \t]*+[^\s>][^\n]*(?:\n(?![ \t]*>[ \t]*[\"“—–]))?)+")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_SPACE = re.compile(r"\s*")
_NOTHING = re.compile(r"[\W_]*+(?:none|n/?a)?[\W_]*", re.I)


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
    # It is no part of the answer either, but it stays in the reply.
    reasoning: tuple[Edit, ...] = ()

    def around(self, reasoning: tuple[Edit, ...], length: int) -> "SplitReply":
        """This was split from a reply less its `reasoning`. The same, by offsets into the whole reply."""
        quotes = []
        for quote in self.quotes:
            parts = list(carried_back([Edit(quote.start, quote.end)], reasoning, length))
            quotes.append(Quote(quote.text, parts[0].start, parts[-1].end))
        cuts = tuple(carried_back(self.cuts, reasoning, length))
        return SplitReply(tuple(quotes), cuts, self.answer, reasoning)

    def sparing(self, spans: Sequence[tuple[int, int]], reply: str) -> "SplitReply":
        """Each of `spans` that is cut, and is in no quote, becomes a line of the answer."""
        spans = [span for span in spans if not any(q.start <= span[0] < q.end for q in self.quotes)]
        cuts = []
        for cut in self.cuts:
            for start, end in spans:
                if cut.start <= start and end <= cut.end:
                    cuts.append(Edit(cut.start, start, "\n"))
                    cut = Edit(end, cut.end, "\n")
            cuts.append(cut)
        return SplitReply(self.quotes, tuple(cuts), edited(reply, cuts))


def split_reply(reply: str, *, asked: bool = True) -> SplitReply:
    """A bare blockquote is a quote only where one was `asked` for."""
    quotes: list[Quote] = []
    cuts: list[Edit] = []
    at, labelled = 0, not asked or any(start["label"] for start in _START.finditer(reply))
    while _MAY_START.search(reply, at) and (start := _START.search(reply, at)):
        if start["block"] is not None and labelled:
            # The model has shown how it marks quotes, so this blockquote is a part of its answer.
            at = _line_end(reply, start.end())
            continue
        found, end = _read_quotes(reply, start.end(), plural="quotes" in start[0].lower())
        if source := _SOURCE_LINE.match(reply, end):
            end = source.end()
        quotes += [quote for quote in found if not _NOTHING.fullmatch(quote.text)]
        at = _skip_space(reply, end)
        if label := _ANSWER_LABEL.match(reply, at):
            at = label.end()
        inline = start.start() > 0 and reply[start.start() - 1] != "\n"
        if cuts and cuts[-1].end >= start.start():
            cuts[-1] = Edit(cuts[-1].start, at)
        else:
            cuts.append(Edit(start.start(), at, "\n" if inline else ""))
        # A label on the same line is known by the space before it.
        at = at if label else end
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


def _read_quotes(reply: str, at: int, plural: bool) -> tuple[list[Quote], int]:
    """The quotes that follow a label, and where they end."""
    start = _skip_space(reply, at)
    if "\n" in reply[at:start] and (_ANSWER_LABEL.match(reply, start) or _is_label(reply, start)):
        return [], at
    if fenced := _FENCED.match(reply, start):
        return [
            Quote(fenced[1].rstrip(), fenced.start(1), fenced.start(1) + len(fenced[1].rstrip()))
        ], fenced.end()
    if block := _BLOCK.match(reply, start):
        return list(_block_quotes(reply, start, block.end())), block.end()
    quotes: list[Quote] = []
    end = start
    if _ITEM.match(reply, start):
        while (item := _ITEM.match(reply, end)) and not _is_label(reply, _skip_space(reply, end)):
            start = _skip_space(reply, item.end())
            # After a blank line, a list goes on only with items in quotation marks.
            if quotes and _BLANK_LINE.search(item[0]) and not _is_all_quoted(reply, start):
                break
            quote, end = _read_one(reply, start)
            quotes.append(quote)
        return quotes, end
    while True:
        quote, end = _read_one(reply, start)
        quotes.append(quote)
        more = _NEXT_QUOTED.match(reply, _skip_space(reply, end) if plural else end)
        if not (more and _OPENER.match(reply, start) and _is_all_quoted(reply, more.end())):
            return quotes, end
        start = more.end()


def _is_all_quoted(reply: str, start: int) -> bool:
    """A line that only begins with quoted words is the answer."""
    return bool(_OPENER.match(reply, start) and _AFTER_QUOTE.match(reply, _read_one(reply, start)[1]))


def _read_one(reply: str, start: int) -> tuple[Quote, int]:
    if (opener := _OPENER.match(reply, start)) and (close := _closing_mark(reply, opener.end(), opener[1])):
        tail = _ATTRIBUTION.match(reply, close + 1)
        return Quote(reply[opener.end() : close], opener.end(), close), tail.end() if tail else close + 1
    end = _line_end(reply, start)
    for pattern in (_START, _INLINE_ANSWER):
        if stop := pattern.search(reply, start + 1, end):
            end = stop.start()
    text = reply[start:end].rstrip()
    return Quote(text, start, start + len(text)), end


def _closing_mark(reply: str, start: int, opener: str) -> int | None:
    """Passages have quotation marks of their own: a mark that follows a space opens an inner pair."""
    depth = 0
    marks = re.compile(rf"[{opener}{_CLOSERS[opener]}“]|(?P<label>\s[*_]{{0,3}}(?:Answer|Quote)[*_]{{0,3}}:)")
    for mark in marks.finditer(reply, start, start + 8000):
        at = mark.start()
        if mark["label"]:
            return None
        if _opens(reply, at, opener):
            depth += 1
        elif depth:
            depth -= 1
        elif not (
            _INCHES.match(reply, at) or (reply[at - 1].isdigit() and _BLANK_LINE.search(reply, start, at))
        ):
            return at
    return None


def _opens(reply: str, at: int, opener: str) -> bool:
    if reply[at] == '"':
        return reply[at - 1] in " \n([" and bool(reply[at + 1 : at + 2].strip())
    return reply[at] == opener or reply[at] not in _CLOSERS[opener]


def _block_quotes(reply: str, start: int, end: int) -> Iterator[Quote]:
    for paragraph in _BLOCK_PARAGRAPH.finditer(reply, start, end):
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
