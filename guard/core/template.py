"""A pasted prompt template, cut into its fixed text and its placeholders."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Hole = Literal["context", "question", "other"]

_CONTEXT = frozenset(
    {"context", "context_str", "contexts", "documents", "docs", "passages", "sources", "summaries", "chunks"}
    | {"knowledge", "retrieved_context"}
)
_QUESTION = frozenset(
    {"question", "query", "query_str", "input", "user_question", "user_input", "user_query"}
)
_PLACEHOLDER = re.compile(
    r"\{%[-+]?\s*for\s[^%]*?\sin\s+(?P<loop>[\w.]+).*?\{%[-+]?\s*endfor\s*[-+]?%\}"
    r"|\{\{-?\s*\#?(?P<double>[A-Za-z_][\w.]*)\#?\s*(?:\|[^{}]*)?-?\}\}"
    r"|\$?\{(?P<single>[A-Za-z_][\w.]*)\}"
    r"|\{%[^%]*%\}",
    re.S,
)


@dataclass(frozen=True, slots=True)
class Template:
    # One more than there are holes: the text before, between and after them.
    texts: tuple[str, ...]
    holes: tuple[Hole, ...]


@lru_cache(maxsize=64)
def parse_template(source: str) -> Template:
    """Raises ValueError, worded to follow the setting's name."""
    texts: list[str] = []
    holes: list[Hole] = []
    end = 0
    for found in _PLACEHOLDER.finditer(source):
        name = (found["loop"] or found["double"] or found["single"] or "").rpartition(".")[2].lower()
        hole: Hole = "context" if name in _CONTEXT else "question" if name in _QUESTION else "other"
        # A format string doubles the braces that it prints.
        text = source[end : found.start()].replace("{{", "{").replace("}}", "}")
        end = found.end()
        if not holes or text.strip():
            texts.append(text)
            holes.append(hole)
        elif {hole, holes[-1]} != {"other"}:
            raise ValueError(
                f"needs fixed text before {found[0][:40]}, to tell it from the placeholder before it"
            )
    texts.append(source[end:].replace("{{", "{").replace("}}", "}"))
    if holes.count("context") != 1:
        raise ValueError(
            'needs one {context}, where the passages go, as in "Notes: {context} Ask: {question}"'
        )
    if not "".join(texts).strip():
        raise ValueError("needs some fixed text beside {context}, by which to know the prompt")
    return Template(tuple(texts), tuple(holes))
