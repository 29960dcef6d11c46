"""Open WebUI wraps the user's message in its template, whatever else the request holds."""

import re

from guard.wire.prompts.senders import is_open_webui

_FILES = re.compile(r"<attached_files>\n(?:<file [^\n]{0,2000}/>\n){1,200}</attached_files>")
_KNOWLEDGE = re.compile(r"<attached_knowledge>\n(?:<knowledge [^\n]{0,2000}/>\n){1,200}</attached_knowledge>")
_SOURCES = re.compile(r'^<context>\s{0,8}<source id="', re.M)


def wraps(text: str) -> bool:
    """Its stock template, or the owner's own round the same tags."""
    head, opened, _ = text.partition("\n<context>")
    return bool(opened) and bool(is_open_webui(head) or _SOURCES.search(text))


def without_files(text: str) -> str:
    return _FILES.sub("", text) if "<attached_files>" in text else text


def has_knowledge(system: str) -> bool:
    """The model has documents to search, so an answer given without them rests on nothing."""
    return _KNOWLEDGE.search(system) is not None


def without_knowledge(system: str) -> str:
    return _KNOWLEDGE.sub("", system)
