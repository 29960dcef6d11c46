"""Text, lists and conversations, as they are written in one cell."""

import ast
import json
import re
import warnings
from datetime import date, datetime, time
from typing import Any

from guard.core.errors import InputError

# A passage may start with a bracket too, as "[1] Staff get…" and "[Leave] Staff get…" do.
_LIST = re.compile(r"""\[\s*+(?:["'“‘{]|\]$|\[\s*+["']|\(["']|[A-Za-z][\w.]*+\((?:["']|\w++=))""")
_TUPLE = re.compile(r"""\(["'].*["'],?\)""", re.DOTALL)
_ARRAY = re.compile(r"array\((\[.*\])(?:,\s*+dtype=[^()\]]++)?\)", re.DOTALL)
# The closing quote is optional, so that an unclosed text is passed over once.
_ITEM = re.compile(r"""("(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|\})(\s*+(?=["'{]))?""", re.DOTALL)
_NOTHING = ("", "nan", "none", "null", "n/a", "na", "-")
_SPEAKER = re.compile(r"^[ \t]*+(user|human|assistant|ai|bot|system)[ \t]*+:", re.IGNORECASE | re.MULTILINE)
_ROLES = {"human": "user", "ai": "assistant", "bot": "assistant"}


def as_text(value: Any) -> Any:
    """A spreadsheet stores a typed 25 as a number. A list is left for the caller to refuse."""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value) if isinstance(value, int | date | time) else value


def written_list(text: str) -> list[Any] | None:
    """A list as JSON, Python or numpy prints it. None for text that is not meant as one."""
    text = text.strip()
    if array := _ARRAY.fullmatch(text):
        text = array[1]
    if not (_LIST.match(text) or _TUPLE.fullmatch(text)):
        return None
    try:
        try:
            found = json.loads(text, strict=False)
        except json.JSONDecodeError:
            # Python warns of each backslash that it does not know, and keeps it.
            with warnings.catch_warnings(action="ignore"):
                found = ast.literal_eval(_ITEM.sub(_separated, text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        found = None
    # numpy prints "..." in place of the middle of a long list.
    if not isinstance(found, list | tuple) or ... in found:
        raise InputError(
            "starts like a list, but is cut short or wrongly quoted. "
            'Write it as JSON: ["First text.", "Second text."].'
        )
    return list(found)


def _separated(item: re.Match[str]) -> str:
    """numpy prints no commas, and Python would then join the texts into one."""
    if item[2] == "":
        raise ValueError("nothing between two texts")
    return item[1].replace("\r", "\\r").replace("\n", "\\n") + ("," if item[2] else "")


def texts(value: Any) -> Any:
    """A list of texts, or one plain text."""
    value = as_text(value)
    if isinstance(value, str):
        if value.strip().casefold() in _NOTHING:
            return []
        found = written_list(value)
        value = [value] if found is None else found
    return [_passage(item) for item in value] if isinstance(value, list) else value


def _passage(item: Any) -> Any:
    if isinstance(item, dict):
        item = next((item[key] for key in ("text", "page_content", "content") if key in item), item)
    return as_text(item)


def messages(value: Any) -> Any:
    """A list of messages, or a transcript whose lines start with "User:" and "Assistant:"."""
    if isinstance(value, str):
        if value.strip().casefold() in _NOTHING:
            return []
        found = written_list(value)
        value = _transcript(value) if found is None else found
    return [_message(item) for item in value] if isinstance(value, list) else value


def _transcript(text: str) -> Any:
    before, *parts = _SPEAKER.split(text)
    turns = zip(parts[::2], parts[1::2], strict=True)
    return text if before.strip() else [{"role": role, "content": said.strip()} for role, said in turns]


def _message(item: Any) -> Any:
    if not isinstance(item, dict) or not isinstance(role := item.get("role", item.get("type")), str):
        return item
    return {"role": _ROLES.get(role.lower(), role.lower()), "content": as_text(item.get("content"))}
