"""Where the words that a judge has copied stand in the answer. A model seldom copies to the letter."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz.fuzz import partial_ratio_alignment

from guard.core.findings import Place
from guard.text.tokens import Token, tokenise

_ELLIPSIS = re.compile(r"\.\.\.|…")
# Out of 100. In fewer characters, or more, a near match is chance or takes too long.
_NEAR, _NEAR_CHARS = 88, range(16, 1000)
# A judge that names more is repeating itself, and the rest count as not found.
_MOST_ENTRIES = 200


def locate(entries: Sequence[str], answer: str) -> Iterator[list[Place]]:
    """For each entry, every place that it may mean; none if any part of it is not there."""
    tokens = tokenise(answer)
    for index, entry in enumerate(dict.fromkeys(map(str.strip, entries))):
        if index == _MOST_ENTRIES:
            yield []
            return
        if not (places := _as_written(entry, answer)):
            parts = filter(None, map(str.strip, _ELLIPSIS.split(entry)))
            found = [_as_written(p, answer) or _by_words(p, tokens) or _nearly(p, answer) for p in parts]
            places = [place for each in found for place in each] if all(found) else []
        yield places


def _as_written(words: str, answer: str) -> list[Place]:
    return [Place(*found.span()) for found in re.finditer(rf"(?<!\w){re.escape(words)}(?!\w)", answer)]


def _by_words(words: str, tokens: list[Token]) -> list[Place]:
    """Whatever the case, punctuation and markup."""
    wanted, said = [each.word for each in tokenise(words)], [each.word for each in tokens]
    starts = (at for at, word in enumerate(said) if wanted and word == wanted[0])
    size = len(wanted)
    return [
        Place(tokens[at].start, tokens[at + size - 1].end) for at in starts if said[at : at + size] == wanted
    ]


def _nearly(words: str, answer: str) -> list[Place]:
    near = len(words) in _NEAR_CHARS and partial_ratio_alignment(words, answer, score_cutoff=_NEAR)
    if not near:
        return []
    # A near match has loose ends, which may reach into the sentence beside it.
    slack = (near.dest_end - near.dest_start) * (100 - _NEAR) // 100
    return [Place(near.dest_start + slack, near.dest_end - slack)]
