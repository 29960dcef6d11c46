"""Tells a misspelling from another word."""

import gzip
from functools import cache
from importlib.resources import files

from breame.spelling import get_american_spelling

from guard.text.language import language_of


def is_misspelling(one: str, other: str, context: str) -> bool:
    """Whether two words that look alike are one word. Where no dictionary knows either, they are not."""
    if get_american_spelling(one) == get_american_spelling(other):
        return True
    dictionaries = map(_dictionary, {"en", language_of(context)})
    return max(sum(f'"{word}":'.encode() in words for word in (one, other)) for words in dictionaries) == 1


@cache
def _dictionary(language: str) -> bytes:
    # Look-ups are rare, so the JSON is searched as it is: parsing it would hold the GIL for a second.
    file = files("spellchecker") / "resources" / f"{language}.json.gz"
    return gzip.decompress(file.read_bytes()) if file.is_file() else b""
