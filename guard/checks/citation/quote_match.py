"""Finds a quote in the passages, forgiving its form and never its meaning.

Only named slips are forgiven. Any other difference fails, so a changed number, name, negation or
modal needs no list in any language.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice, pairwise, product, takewhile
from typing import Any, NamedTuple, TypeVar, cast

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, Indel

from guard.checks.citation import code
from guard.checks.citation.pages import without_furniture
from guard.checks.literals.snippets import snippets
from guard.core.findings import Span
from guard.text import lexicon
from guard.text.dictionary import is_misspelling
from guard.text.tokens import Token, tokenise
from guard.text.typeset import decoded, with_formulas

T = TypeVar("T")

MIN_WORDS = 4
# How many places are tried for one run of words, so that repetitive text cannot make the search quadratic.
MAX_PLACES = 20
MAX_PIECES = 8
# The search for slips costs the quote's length times the passage's. A longer quote must be exact.
MAX_SLIPPED_WORDS = 400
LOOK_AHEAD = 12

_ELLIPSIS = re.compile(r"[\[(]?(?:\.{3,}|\. \. \.|…+)[\])]?")
_SOURCE = r"(?:source|passage|document|doc|context|excerpt|page|section|from|see)\b"
_LEADING_MARK = re.compile(rf"^\s*{_SOURCE} ?\[?\d+\]?\s?[:,-]", re.I)
_TRAILING_MARK = re.compile(
    # A bracket that touches a word may be a subscript.
    rf"(?:(?<![A-Za-z_])\[[^\[\]]{{1,80}}\]|【[^【】]{{1,80}}】"
    rf"|\((?:{_SOURCE}[^()]{{0,80}}|\d+|[^()]{{1,80}}\.\w{{2,4}})\)"
    rf"|[—–-] ?{_SOURCE}(?::.{{0,80}}| ?\d+)"
    rf"|(?<=[\"”»]) ?(?:\([^()]{{1,80}}\)|[—–-][^\"”]{{1,80}}))[ .]{{0,3}}$",
    re.I,
)
_CLAUSE_BREAK = re.compile(r"[,;:.!?()|—。、，；！？]|\s[-–]\s|\n\s*[\n*#-]")
_SENTENCE_BREAK = re.compile(r"[.!?][\"”’)*_]*\s|[。！？|]|\n|</(?:t[dh]|p|li|h\d)>|<br\b")
_ROW_BREAK = re.compile(r"</?tr\b|\|[ \t\r]*\n|\n[ \t]*\|")
_CELL_BREAK = re.compile(r"</t[dh]>|\|")
_BETWEEN_ROWS = re.compile(r"\|[ \t\r]*\n[ \t]*\|")
# The rest of a Japanese verb: perhaps a particle and a stem, then hiragana.
_VERB_ENDING = re.compile(r"[ぁ-ゖ]?[^ぁ-ゖ]{0,3}[ぁ-ゖ]+")
_COMMON_ENDING = re.compile(r"(?:ed|ing|[eo]rs|ees|tions?|ments?|ly)$")
_VITAL = lexicon.NEGATIONS | lexicon.MODALS | lexicon.LIMITERS | lexicon.ORDINALS | set(lexicon.NUMBER_WORDS)


class _Piece(NamedTuple):
    """A quote's text between two ellipses."""

    text: str
    tokens: list[Token]


class _Passage:
    def __init__(self, text: str, formulas: tuple[tuple[int, int], ...] = ()) -> None:
        self.text, self._formulas = text, formulas
        self.tokens = tokenise(text)
        self.words = [token.word for token in self.tokens]
        self.vocabulary = frozenset(self.words)

    def before(self, index: int) -> str:
        """What stands between token `index` and the one before; a line break at either end of the text."""
        if not 0 < index < len(self.tokens):
            return "\n\n"
        return self.text[self.tokens[index - 1].end : self.tokens[index].start]

    def starts_sentence(self, index: int) -> bool:
        gap = self.before(index)
        wrapped = gap.strip(" \r-") == "\n" and self.text[self.tokens[index].start].islower()
        return not wrapped and _SENTENCE_BREAK.search(gap) is not None

    def starts_clause(self, index: int) -> bool:
        return self.starts_sentence(index) or _CLAUSE_BREAK.search(self.before(index)) is not None

    def starts_row(self, index: int) -> bool:
        if index == 0:
            return _ROW_BREAK.search("\n" + self.text[: self.tokens[0].start]) is not None
        if index == len(self.tokens):
            return _ROW_BREAK.search(self.text[self.tokens[-1].end :] + "\n") is not None
        return _ROW_BREAK.search(self.before(index)) is not None

    def code_in(self, start: int, end: int) -> list[code.Piece]:
        first, last = self.tokens[start].start, self.tokens[end - 1].end
        return code.pieces(self.text, first, last, self._marked_code, self._formulas)

    @cached_property
    def _marked_code(self) -> list[tuple[int, int]]:
        return [(snippet.start, snippet.end) for snippet in snippets(self.text)]

    def is_name(self, index: int) -> bool:
        token = self.tokens[index]
        if not self.text[token.start].isupper() or token.word == "i":
            return False
        return not (
            self.starts_sentence(index)
            and (token.word in lexicon.STOP_WORDS or _COMMON_ENDING.search(token.word))
        )

    def is_vital(self, index: int) -> bool:
        return self.words[index] in _VITAL or self.tokens[index].is_number or self.is_name(index)


def find_quote(quote: str, passages: Sequence[str]) -> Span | None:
    return QuoteFinder(passages).find(quote)


class QuoteFinder:
    """Reads each passage once, and only when a quote leads to it."""

    def __init__(self, passages: Sequence[str]) -> None:
        self._texts = passages
        self._made: dict[tuple[object, ...], Any] = {}

    def _once(self, make: Callable[..., T], *given: object) -> T:
        """`functools.cache` takes as long to set up as most quotes take to find."""
        if (key := (make, *given)) not in self._made:
            self._made[key] = make(*given)
        return cast(T, self._made[key])

    def find(self, quote: str) -> Span | None:
        quote = decoded(quote).text
        bare = _TRAILING_MARK.sub("", _LEADING_MARK.sub("", quote.strip()))
        opening = bare.strip("\"“”'*_ ")[:30]
        likeliest_first = sorted(range(len(self._texts)), key=lambda index: opening not in self._texts[index])
        # A table's head is often quoted with a row that does not follow it.
        forms = dict.fromkeys((quote, bare, _BETWEEN_ROWS.sub("| … |", bare)))
        for search in (self._as_written, self._as_printed):
            for form, index in product(forms, likeliest_first):
                source = self._once(decoded, self._texts[index])
                if found := search(form, source.text):
                    return Span(index, *source.source_span(*found))
        return None

    def _as_written(self, quote: str, text: str) -> tuple[int, int] | None:
        return _find(quote, self._once(_Passage, text))

    def _as_printed(self, quote: str, text: str) -> tuple[int, int] | None:
        """With LaTeX set as its symbols, and without the margins of a PDF's pages."""
        ours, theirs = self._once(with_formulas, quote).text, self._once(with_formulas, text)
        body = without_furniture(theirs.text, ours)
        if (ours, body) == (quote, text):
            return None
        formulas = tuple((change.start, change.end) for change in theirs.changes)
        found = _find(ours, self._once(_Passage, body, formulas))
        return found and theirs.source_span(*found)


@lru_cache(maxsize=8)
def _pieces(quote: str) -> list[_Piece]:
    pieces = [_Piece(text, tokens) for text in _ELLIPSIS.split(quote) if (tokens := tokenise(text))]
    return pieces if len(pieces) <= MAX_PIECES else []


def _find(quote: str, passage: _Passage) -> tuple[int, int] | None:
    pieces = _pieces(quote)
    found = _find_pieces(pieces, quote, passage) if pieces else None
    # The dots may be the passage's own, as in `connect(...)`.
    if not found and _ELLIPSIS.search(quote) and "..." in passage.text and (tokens := tokenise(quote)):
        return _find_pieces([_Piece(quote, tokens)], quote, passage)
    return found


def _find_pieces(pieces: list[_Piece], quote: str, passage: _Passage) -> tuple[int, int] | None:
    # Each chain is the pieces so far: where the first began, and where the last ended.
    chains = _true_places(pieces[0], passage)
    for piece in pieces[1:]:
        places = _true_places(piece, passage)
        chains = [
            (first, end)
            for first, last in chains
            for start, end in places
            if _honest_gap(passage, last, start)
        ][:MAX_PLACES]
    tokens = [token for piece in pieces for token in piece.tokens]
    for start, end in chains:
        if _long_enough(tokens, passage, start, end) and _honest_edges(passage, start, end):
            return _with_punctuation(passage, start, end, quote)
    return None


def _true_places(piece: _Piece, passage: _Passage) -> list[tuple[int, int]]:
    places = list(_places([token.word for token in piece.tokens], passage))
    first, last = piece.tokens[0].start, piece.tokens[-1].end

    def is_copy(start: int, end: int) -> bool:
        """Most quotes are, and then there is no need to find out what in them is code."""
        begins, ends = passage.tokens[start].start, passage.tokens[end - 1].end
        return (
            passage.text[begins:ends] == piece.text[first:last]
            and code.stands_free(passage.text, begins, ends)
            and code.stands_free(piece.text, first, last)
        )

    if all(is_copy(*each) for each in places):
        return places
    ours = code.pieces(piece.text, first, last)
    return [each for each in places if is_copy(*each) or not code.differs(ours, passage.code_in(*each))]


def _places(words: list[str], passage: _Passage) -> Iterator[tuple[int, int]]:
    """Token ranges that say `words`, exactly or with slips."""
    # One character a word lets string search and rapidfuzz work on words.
    codes = {word: chr(0x10000 + number) for number, word in enumerate(dict.fromkeys(words))}
    needle = "".join(codes[word] for word in words)
    haystack = "".join(codes.get(word, " ") for word in passage.words)
    exact = [match.span() for match in islice(re.finditer(needle, haystack), MAX_PLACES)]
    yield from exact
    if exact or len(words) > MAX_SLIPPED_WORDS:
        return
    # Only one word in eight may slip, so a long quote can be given up on far sooner.
    near = fuzz.partial_ratio_alignment(needle, haystack, score_cutoff=50 if len(words) <= 64 else 70)
    if near is None:
        return
    shifts = sorted(range(-3, 4), key=abs)
    for start in (near.dest_start + shift for shift in shifts):
        for end in (near.dest_end + shift for shift in shifts):
            if 0 <= start < end <= len(haystack) and _only_slips(words, passage, start, end):
                yield start, end
                return


def _only_slips(words: list[str], passage: _Passage, start: int, end: int) -> bool:
    source = passage.words[start:end]
    same = [
        (op.src_start, op.src_end, op.dest_start, op.dest_end)
        for op in Indel.opcodes(words, source)
        if op.tag == "equal"
    ]
    edges = [(0, 0, 0, 0), *same, (len(words), 0, len(source), 0)]
    slips = 0
    for (_, ours_from, _, theirs_from), (ours_to, _, theirs_to, _) in pairwise(edges):
        ours, theirs = words[ours_from:ours_to], range(start + theirs_from, start + theirs_to)
        written = [passage.words[index] for index in theirs]
        # "man-\nager", "co-working" and "e-mail" are the same letters in other pieces.
        if not (ours or written) or _same_letters(ours, written) or _contracts(ours, written):
            continue
        slips += 1
        # "Plan A" is a name, and its "a" no article.
        kept = [i for i in theirs if passage.words[i] not in lexicon.FILLERS or passage.is_name(i)]
        ours = [word for word in ours if word not in lexicon.FILLERS]
        if len(ours) != len(kept) or not all(
            _is_typo(w, passage, i) for w, i in zip(ours, kept, strict=True)
        ):
            return False
    return slips <= 1 + len(words) // 8


def _same_letters(ours: list[str], theirs: list[str]) -> bool:
    joined = "".join(ours)
    return joined == "".join(theirs) and not any(
        a[-1].isdigit() and b[0].isdigit() for side in (ours, theirs) for a, b in pairwise(side)
    )


def _contracts(ours: list[str], theirs: list[str]) -> bool:
    """Whether one side is "you are" and the other "you're"."""
    short, full = sorted((ours, theirs), key=len)
    ending = lexicon.CONTRACTIONS.get(full[1]) if len(full) == 2 else None
    return ending is not None and short == [full[0] + ending]


def _is_typo(typed: str, passage: _Passage, index: int) -> bool:
    word = passage.words[index]
    if lexicon.SPELLED_OUT.get(typed, typed) == lexicon.SPELLED_OUT.get(word, word):
        return True
    if passage.is_vital(index) or typed in _VITAL or not (typed + word).isalpha():
        return False
    if typed in (word + "s", word.removesuffix("s")):
        return len(word) > 3
    # One letter makes another word most often at an end, or in a short word: fired, employee, atypical.
    shortest = 6 if len(typed) == len(word) and sorted(typed) != sorted(word) else 5
    return (
        max(len(typed), len(word)) >= shortest
        and OSA.distance(typed, word) == 1
        and typed[0] == word[0]
        and (typed[-1] == word[-1] or sorted(typed) == sorted(word) or typed == word[:-1])
        and typed not in passage.vocabulary
        and is_misspelling(typed, word, passage.text[max(passage.tokens[index].start - 150, 0) :])
    )


def _honest_gap(passage: _Passage, start: int, end: int) -> bool:
    """Whether an ellipsis may stand for these tokens."""
    if start > end:
        return False
    if any(map(passage.starts_row, range(start, end + 1))):
        # Otherwise one row's name could be given another's value.
        return passage.starts_row(start) and passage.starts_row(end)
    closes, opens = passage.starts_sentence(start), passage.starts_sentence(end)
    if closes and opens:
        return True  # Whole sentences were left out, so this is two quotes.
    if any(piece.is_code and not piece.text.isalnum() for piece in passage.code_in(start - 1, end + 1)):
        return False
    if start == end:
        return True
    hidden = range(start, end)
    if any(map(passage.is_vital, hidden)) or _negative_ending("".join(passage.words[start:end])):
        return False
    # Otherwise one sentence's subject could be given another's verb.
    return opens or not any(map(passage.starts_sentence, range(start, end + 1)))


def _honest_edges(passage: _Passage, start: int, end: int) -> bool:
    return not (
        _cuts_a_word(passage, start)
        or _cuts_a_word(passage, end)
        or _follows_negation(passage, start)
        or _stops_short(passage, end)
        or _joins_rows(passage, start, end)
    )


def _joins_rows(passage: _Passage, start: int, end: int) -> bool:
    """Whether the end of one row of a table runs into the start of the next."""
    inside_row = _CELL_BREAK.search(passage.before(start)) and not passage.starts_row(start)
    return bool(inside_row) and any(map(passage.starts_row, range(start + 1, end)))


def _cuts_a_word(passage: _Passage, edge: int) -> bool:
    """Whether the edge is inside "tax-free", "5-10", "two hundred", "10 000" or "十四"."""
    gap = passage.before(edge)
    if passage.starts_sentence(edge):
        return False
    left, right = passage.tokens[edge - 1], passage.tokens[edge]
    if left.is_number and right.is_number and gap.strip() in ("", "–"):
        return True
    return gap.rstrip("\r\n") in ("-", "‐", "‑")


def _follows_negation(passage: _Passage, start: int) -> bool:
    """Whether a negation before the quote still governs it."""
    index, past_comma, negated = start, False, False
    while not passage.starts_sentence(index) and passage.words[index] not in lexicon.NEW_CLAUSE:
        if mark := _CLAUSE_BREAK.search(passage.before(index)):
            # "Do not eat, drink or smoke" and "must not, in any case, share" run on past their commas.
            if mark[0] != "," or passage.words[index] in lexicon.STOP_WORDS - lexicon.LINKS:
                break
            past_comma = True
        index -= 1
        if not past_comma and passage.words[index] in lexicon.NEGATIONS:
            return True
        negated |= passage.words[index] in ("not", "never")
    # In "If you are not sure, ask", the negation ends with its clause.
    return negated and passage.words[index] not in lexicon.CONDITIONS


def _stops_short(passage: _Passage, end: int) -> bool:
    """Whether the quote leaves out its last number's unit, or a negation that comes late."""
    rest = list(takewhile(lambda index: not passage.starts_clause(index), range(end, end + LOOK_AHEAD)))
    words = [passage.words[index] for index in rest]
    if not words:
        return False
    if passage.tokens[end - 1].is_number and words[0] not in lexicon.STOP_WORDS:
        return True
    if passage.tokens[end].is_unspaced and (ending := _VERB_ENDING.match("".join(words))):
        return _negative_ending(passage.words[end - 1] + ending[0])
    same_clause = takewhile(lambda word: word not in ("und", "aber", "oder", "sondern"), words)
    return words[0] in lexicon.NEGATIONS or not lexicon.LATE_NEGATIONS.isdisjoint(same_clause)


def _negative_ending(text: str) -> bool:
    return any(ending in text for ending in lexicon.NEGATIVE_ENDINGS)


def _long_enough(tokens: list[Token], passage: _Passage, start: int, end: int) -> bool:
    if passage.starts_row(start) and passage.starts_row(end):
        cells = [_CELL_BREAK.search(passage.before(index)) for index in range(start + 1, end)]
        if any(cells):
            return True
    spoken = [token for token in tokens if token.word[-1] not in "%$€£"]
    weights = [(0.5 if token.is_unspaced else 1, token.word not in lexicon.STOP_WORDS) for token in spoken]
    words, content = sum(weight for weight, _ in weights), sum(weight for weight, counts in weights if counts)
    whole_sentence = passage.starts_sentence(start) and passage.starts_sentence(end)
    return content >= 2 and words >= MIN_WORDS - whole_sentence


def _with_punctuation(passage: _Passage, start: int, end: int, quote: str) -> tuple[int, int]:
    """Character offsets, taking in the closing mark where the quote has it too."""
    first, last = passage.tokens[start].start, passage.tokens[end - 1].end
    mark = passage.text[last : last + 1]
    closed = mark in tuple(".!?。！？") and _TRAILING_MARK.sub("", quote).rstrip("\"”’'»」*_ \n").endswith(
        mark
    )
    return first, last + closed
