"""RAGFlow draws each chunk as a tree, and then shows how to cite with made-up chunks of the same shape."""

import re

from guard.wire.prompt import passage_of
from guard.wire.prompts.layout import Layout

_CHUNK = re.compile(r"^ID: (\d{1,9})\n((?:├── [^\n]{0,2000}\n){0,50})└── Content:", re.M)
_BRANCH = re.compile(r"├── (Title|URL): ([^\n]*)")
_EXAMPLE = re.compile(r"<context>\s{0,8}ID: \d")
_CITING = re.compile(r"^(?:Based on the provided document or chat history|# Citation)", re.M)
_AFTER = re.compile(r"^[ \t]{0,24}The above is the knowledge base", re.M)


def read_chunks(text: str) -> Layout | None:
    if not _CHUNK.search(text):
        return None
    text = _without_examples(text)
    chunks = list(_CHUNK.finditer(text))
    if not chunks:
        return Layout(instructions=text, facts=(text,))
    head = text[: chunks[0].start()].rstrip("-\n ")
    closing = _AFTER.search(text, chunks[-1].end())
    end = closing.start() if closing else len(text)
    if head.endswith("`") and (tick := text.rfind("`", chunks[-1].end())) >= 0:
        end = tick
    passages = []
    for chunk, stop in zip(chunks, [*(each.start() for each in chunks[1:]), end], strict=True):
        named = dict(_BRANCH.findall(chunk[2]))
        body = text[chunk.end() : stop].rstrip("-\n ")
        passages.append(passage_of(body, id=chunk[1], title=named.get("Title"), url=named.get("URL")))
    instructions = f"{head}\n{text[end:]}".strip()
    return Layout(
        tuple(each for each in passages if each.text), instructions=instructions, facts=(instructions,)
    )


def _without_examples(text: str) -> str:
    example = _EXAMPLE.search(text)
    # An owner may put the real chunks in such tags too. Those have a title.
    while example and (chunk := _CHUNK.search(text, example.start())) and chunk[2]:
        example = _EXAMPLE.search(text, example.end())
    if not example:
        return text
    last = max((chunk.end() for chunk in _CHUNK.finditer(text, 0, example.start())), default=0)
    stock, heading = _CITING.search(text, last, example.start()), text.rfind("\n# ", last, example.start())
    return text[: stock.start() if stock else heading if heading >= 0 else example.start()]
