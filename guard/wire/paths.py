"""Reads and writes an app's JSON by JSONPath."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import jsonpath

from guard.core.errors import UnreadableReply
from guard.core.turn import Passage
from guard.text.sentences import well_formed
from guard.wire.prompts.passages import sourced

_compiled = cache(jsonpath.compile)


def places(path: str, data: Any) -> list[tuple[Any, Any]]:
    """The holder and key of each match. A path that starts with a filter tests the document itself."""
    if not isinstance(data, dict | list):
        return []
    root = [data] if path.startswith("$[?") and isinstance(data, dict) else data
    found = _compiled(path).finditer(root)
    return [(match.parent.obj, match.parts[-1]) for match in found if match.parent]


def values(path: str | None, data: Any) -> list[Any]:
    """What a path matches, with a matched list taken item by item."""
    found = [holder[key] for holder, key in places(path, data)] if path else []
    return [item for value in found for item in (value if isinstance(value, list) else [value])]


def list_path(path: str) -> str:
    """`$.sources` for `$.sources[*].text`."""
    return path.partition("[*]")[0]


def passages_in(data: Any, path: str, scores_path: str | None) -> list[Passage]:
    texts = [text for text in values(path, data) if text is not None]
    if not all(isinstance(text, str) for text in texts) or (not texts and any(values(list_path(path), data))):
        raise UnreadableReply(f"The app's sources have no text at {path} (app.passages).")
    scores = values(scores_path, data) if scores_path else [None] * len(texts)
    usable = all(isinstance(score, int | float) and math.isfinite(score) for score in scores)
    if scores_path and texts and not (usable and len(scores) == len(texts)):
        raise UnreadableReply(f"The app's sources do not each have a score at {scores_path} (app.scores).")
    # A source's title and link stand beside its text.
    beside = {holder[key]: holder for holder, key in places(path, data) if isinstance(holder[key], str)}
    named = (sourced(text, None, beside.get(text)) for text in texts)
    return [
        replace(passage, text=well_formed(text), score=score)
        for passage, text, score in zip(named, texts, scores, strict=False)
        if text.strip()
    ]


def build(fields: dict[str, Any]) -> dict[str, Any] | None:
    """A document with a value at each path, or None unless every path is a chain of names."""
    document: dict[str, Any] = {}
    for path, value in fields.items():
        root, *names = path.split(".")
        if root != "$" or not names or not all(name.replace("-", "_").isidentifier() for name in names):
            return None
        holder = document
        for name in names[:-1]:
            holder = holder.setdefault(name, {})
        holder[names[-1]] = value
    return document
