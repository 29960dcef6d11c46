"""Structured output as text that can be checked."""

import json
import re
from collections.abc import Iterator
from typing import Any

from guard.text.sentences import well_formed

# Fields about the answer, of which the passages can say nothing.
_ABOUT = re.compile(
    r"(?:^|_)(?:confidence|scores?|ids?|index|indices|pages?|sources?|citations?|references?|language|type|"
    r"category|sentiment|intent|reasoning|thoughts?)$",
    re.I,
)
_SENTENCE_WORDS = 3


def prose_of(text: str) -> str:
    """A line for each value. Text that is not JSON is checked as it stands."""
    try:
        lines = list(_lines(json.loads(text), ""))
    except (ValueError, RecursionError):
        return text
    return well_formed("\n".join(lines))


def _lines(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _lines(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(inner, key)
    elif isinstance(value, str) and len(value.split()) >= _SENTENCE_WORDS:
        if key not in ("reasoning", "thought", "thoughts"):
            yield value
    elif value not in (None, "") and not _ABOUT.search(key):
        said = ("yes" if value else "no") if isinstance(value, bool) else value
        yield str(said) if key in ("", "answer") else f"{key.replace('_', ' ')}: {said}"
