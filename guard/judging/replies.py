"""Finds the JSON that was asked for in what a model wrote."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Shape = TypeVar("Shape", bound=BaseModel)

# A model that copies several lines may leave their line breaks unescaped.
_DECODER = json.JSONDecoder(strict=False)
_REASONING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>")
_OBJECT = re.compile(r'\{\s*"')
_FENCE = re.compile(r"\s*(?:(?:`+|~~~+) ?\w*\s*)?")
# Each failed attempt may read to the text's end.
_MOST_OBJECTS = 200


def read_reply(text: str, shape: type[Shape]) -> Shape | None:
    """The whole text; or else, after any reasoning, what stands on lines of its own or ends the text.

    JSON inside a sentence is a thought, or is quoted from the material. Two that differ are no reply.
    """
    with suppress(ValueError, RecursionError):
        return shape.model_validate(_DECODER.decode(text))
    if tags := list(_REASONING.finditer(text)):
        ended = next((tag for tag in tags if tag[1]), None)
        if not tags[-1][1] or not ended:
            return None
        text = text[ended.end() :]
    found = []
    try:
        for value in _set_apart(text):
            with suppress(ValidationError):
                found.append(shape.model_validate(value))
    except (OverflowError, RecursionError):
        return None
    return found[0] if found and all(each == found[0] for each in found) else None


def _set_apart(text: str) -> Iterator[Any]:
    end = 0
    for _ in range(_MOST_OBJECTS):
        if not (opening := _OBJECT.search(text, end)):
            return
        start = opening.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except ValueError:
            end = opening.end()
            continue
        before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
        if (_FENCE.fullmatch(before) and not after.strip(" \r`~")) or not text[end:].strip(" \r\n`~"):
            yield value
    raise OverflowError
