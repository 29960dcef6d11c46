"""Reads a system message, which is the app's own from end to end."""

import re
from collections.abc import Sequence

from guard.core.turn import Passage
from guard.wire.prompts.layout import Layout, closing_words, without_cue
from guard.wire.prompts.lines import LinePattern
from guard.wire.prompts.marks import Block, Kind, blocks, lead_in, questions, skip_space, speakers
from guard.wire.prompts.passages import NUMBER, is_itemised, split_passages
from guard.wire.prompts.ragflow import read_chunks

_TRANSCRIPT = LinePattern(
    r"^<(?:histories|chat_history)>|^(?:#{1,6} )?(?:chat|conversation) history:?[ \t\r]{0,8}$", re.I
)
_STOCK_HINT = re.compile(r"following pieces of (?:retrieved )?context", re.I)
_NAMES_CONTEXT = re.compile(r"(?:context|documents|passages|excerpts)(?: below)?:\s{0,12}\Z", re.I)


def without_typed(text: str, asked: str, earlier: Sequence[str] = ()) -> str:
    """Some templates repeat the user's words in the system message. They are no more the app's for that."""
    asked = asked.strip()
    said = tuple(filter(None, (asked, *(each.strip() for each in earlier[-20:]))))
    for mark in speakers(text):
        if text.startswith(said, skip_space(text, mark.end)):
            return text[: mark.start]
    for mark in questions(text) if asked else ():
        start = skip_space(text, mark.end)
        if text.startswith(asked, start):
            rest = text[start + len(asked) :]
            # An FAQ may hold the very question, but then its answer follows.
            if not without_cue(f".{rest}")[1:] or "\n" in asked or not re.match(r"\s{0,8}A(nswer)?:", rest):
                return without_cue(text[: mark.start] + rest)
    return text


def own_words(text: str) -> str:
    """`text` up to any transcript of the conversation."""
    transcript = _TRANSCRIPT.search(text)
    return text[: transcript.start() if transcript else None].strip()


def read_system(text: str, *, loosely: bool = False) -> Layout | None:
    """`loosely` takes any sentence that announces passages as the start of them."""
    if chunks := read_chunks(text):
        return chunks
    found = [block for block in blocks(text) if not _is_reply_format(text, block)]
    if not found and (announced := lead_in(text, len(text))):
        lead = text[: announced.opener.start]
        if loosely or _STOCK_HINT.search(lead) or _NAMES_CONTEXT.search(lead[-60:]):
            found = [announced]
    if not found:
        return None
    passages: list[Passage] = []
    rest: list[str] = []
    at = 0
    for block in found:
        if block.opener.start < at:
            continue
        rest.append(text[at : block.opener.start])
        if block.closer:
            end, at = block.closer.start, block.closer.end
            # LlamaIndex's rules also turn up in documents, and here nothing typed can follow them.
            if block.kind is Kind.RULE and (last := _last_rule(text, block.name)) > end:
                end, at = last, last + len(block.name) + 1
            passages += split_passages(text[block.opener.end : end])
        else:
            body, closing = closing_words(own_words(text[block.opener.end :]))
            passages += split_passages(body)
            rest.append(closing)
            at = len(text)
    instructions = "\n".join(filter(None, map(own_words, (*rest, text[at:]))))
    first = found[0].opener
    is_section = found[0].kind is Kind.LABEL and text[first.start : first.end].lstrip().startswith("#")
    static = is_section and len(found) == 1 and bool(passages) and not is_itemised(text[first.end :])
    return Layout(tuple(passages), instructions=instructions, facts=(instructions,), static=static)


def _last_rule(text: str, rule: str) -> int:
    return text.partition("Existing Answer:")[0].rfind(f"\n{rule}\n")


def _is_reply_format(text: str, block: Block) -> bool:
    """As in "End with this line:\\nSources: <file names>"."""
    if block.kind is not Kind.LABEL or block.name.startswith("context"):
        return False
    line = text[block.opener.end : block.opener.end + 200].partition("\n")[0].strip()
    number = NUMBER.match(line)
    return bool(line) and block.name == "sources" and not (number and len(line) > number.end() + 20)
