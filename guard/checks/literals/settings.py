"""Keys in YAML, JSON, TOML and INI."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from guard.checks.literals import glue
from guard.checks.literals.known import Known
from guard.checks.literals.shell import missing_variable
from guard.checks.literals.snippets import Snippet, Word
from guard.core.findings import Literal

_LINE = re.compile(r"^[ \t]*(?:\[\[?([\w.\"-]+)\]|([A-Za-z_][\w.-]*)[ \t]*=)", re.M)
_NAME = re.compile(r"[A-Za-z_][\w-]*(?:\.[\w-]+)*")
_DEEPEST = 20


class _Key(NamedTuple):
    word: Word
    # The key that holds it, or "-" for an item of a list.
    parent: str
    is_section: bool = False


@dataclass
class _Level:
    parent: str
    is_mapping: bool
    key: Word | None = None


def missing_in_settings(code: Snippet, syntax: str, known: Known, answer: str) -> Iterator[Literal]:
    keys = [
        key for key in (_assigned if syntax == "ini" else _nested)(code) if _NAME.fullmatch(key.word.text)
    ]
    unknown = [key for key in keys if not _is_known(key.word.text, syntax, known)]
    # JSON is as often the reader's own data, so it must be mostly the documents' to count as theirs.
    if syntax == "json" and 2 * len(unknown) > len(keys):
        return
    of_another_tool = any(key.word.text in glue.HOST_FILES and key in unknown for key in keys) or any(
        key.word.text in ("apiVersion", "runs-on", "uses") for key in keys
    )
    for word, parent, is_section in unknown:
        if word.text.isupper():
            yield from missing_variable(word, known, answer)
        elif of_another_tool and parent != "with":
            continue
        # The user names the entries of `labels` or `[aliases]`, and often the sections within a section.
        elif not re.search(r"(?<!s)s$|env|data", parent) and not (is_section and parent):
            yield word.literal("setting")


def _is_known(key: str, syntax: str, known: Known) -> bool:
    named = key in known and (syntax == "json" or not known.only_in_prose(key))
    return named or glue.is_placeholder(key) or ("." in key and key.rpartition(".")[2] in known)


def _assigned(code: Snippet) -> Iterator[_Key]:
    """Read by the line, since what answers show is mostly a fragment that no parser takes."""
    section = ""
    for line in _LINE.finditer(code.text):
        if line[1]:
            section = "-" if "[[" in line[0] else line[1]
            top = line[1].partition(".")[0]
            yield _Key(Word(top, code.start + line.start(1)), "tool" if top == "tool" else "", True)
        else:
            yield _Key(Word(line[2], code.start + line.start(2)), section)


def _nested(code: Snippet) -> Iterator[_Key]:
    """The keys up to the first error, such as an ellipsis."""
    levels = [_Level("", False)]
    with suppress(YAMLError, ValueError, AssertionError):
        for event in YAML(typ="safe", pure=True).parse(code.text):
            level = levels[-1]
            if isinstance(event, events.CollectionEndEvent):
                levels.pop()
            elif isinstance(event, events.ScalarEvent) and level.is_mapping and not level.key:
                level.key = Word(event.value, code.start + event.start_mark.index + bool(event.style))
            elif isinstance(event, events.NodeEvent):
                opens_mapping = isinstance(event, events.MappingStartEvent)
                if level.key:
                    yield _Key(level.key, level.parent, opens_mapping)
                if isinstance(event, events.CollectionStartEvent):
                    parent = level.key.text if level.key else "-" * (len(levels) > 1)
                    levels.append(_Level(parent, opens_mapping))
                level.key = None
            if len(levels) > _DEEPEST:
                return
