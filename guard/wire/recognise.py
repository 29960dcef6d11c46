"""Finds the question and the passages in a prompt. Only the app supplies evidence."""

from dataclasses import dataclass, replace

from guard.core.decision import Reason
from guard.core.settings import Prompts, Settings
from guard.core.turn import Message, Passage, Turn
from guard.wire.given import read_given
from guard.wire.prompt import Prompt, Recognised
from guard.wire.prompts import open_webui, senders
from guard.wire.prompts.declared import read_declared
from guard.wire.prompts.frames import read_framed_system, read_framed_user
from guard.wire.prompts.layout import Layout, bare_question
from guard.wire.prompts.marks import questions
from guard.wire.prompts.own_citing import asks_for_quote, own_phrase
from guard.wire.prompts.system_message import own_words, read_system, without_typed
from guard.wire.prompts.tool_results import read_tool_result
from guard.wire.prompts.user_message import read_user


@dataclass(frozen=True, slots=True)
class _Parts:
    systems: list[str]
    asked: str
    # The user's and the assistant's messages before `asked`.
    earlier: list[Message]
    tools: list[str]
    earlier_tools: list[str]
    # The model has documents that it may search.
    has_knowledge: bool

    @property
    def system(self) -> str:
        return "\n\n".join(self.systems)


def recognise(prompt: Prompt, settings: Settings) -> Recognised:
    question, given = read_given(prompt.given)
    parts, declared = _parts(prompt.messages), settings.prompts
    blocks = [read_declared(text, declared, typed=False) for text in parts.systems]
    is_declared = any(blocks)
    blocks = [block or read_system(text) for block, text in zip(blocks, parts.systems, strict=True)]
    words = [
        block.instructions if block else own_words(t) for block, t in zip(blocks, parts.systems, strict=True)
    ]
    tools = [read_tool_result(text) for text in parts.tools]
    old_tools = [read_tool_result(text) for text in parts.earlier_tools]

    found: Layout | None
    if given is not None:
        found = _beside(given, parts.asked, declared)
    elif not is_declared and (found := read_declared(parts.asked, declared, typed=True)):
        if fetched := tuple(passage for tool in tools for passage in tool.passages):
            found = replace(found, passages=found.passages + fetched)
    elif _is_aside(parts, prompt, blocks) and not is_declared:
        found = None
    elif not is_declared and (found := _from_open_webui(prompt, blocks, tools, parts)):
        # What looked like a block there is a part of the owner's system prompt.
        words = [own_words(text) for text in parts.systems]
    elif (
        any(blocks)
        or parts.has_knowledge
        or tools
        or old_tools
        or prompt.documents is not None
        or senders.owns_context(parts.system)
    ):
        found = _from_app(prompt.documents, [block for block in blocks if block], tools, old_tools, parts)
    else:
        found = _from_user(parts)
        framed = read_framed_system(own_words(parts.system), parts.asked)
        # A section that may be fixed gives way to passages in the user's message.
        if framed and not (
            framed.static and (_is_side_call(parts) if found is None else _has_block(parts, found))
        ):
            found, words = framed, [framed.instructions]

    passes = None
    if found is None:
        passes = Reason.SIDE_CALL if _is_side_call(parts) else Reason.UNRECOGNISED
        found = Layout(question=parts.asked.strip())
    facts = (
        *words,
        *found.facts,
        *(fact for tool in (*old_tools, *tools) for fact in tool.facts),
        *(passage.text for tool in old_tools for passage in tool.passages),
    )
    turn = Turn(
        question or found.question or bare_question(open_webui.without_files(parts.asked)),
        found.passages,
        tuple(_without_context(message, declared) for message in parts.earlier if message.content.strip()),
        tuple(dict.fromkeys(fact for fact in facts if fact)),
        found.gated,
    )
    instructions = "\n".join((*words, found.instructions))
    if passes is None and asks_for_quote(instructions):
        return Recognised(turn, asks_for_quote=True, phrase=own_phrase(instructions))
    return Recognised(turn, passes)


def _parts(messages: list[Message]) -> _Parts:
    last = max((index for index, message in enumerate(messages) if message.role == "user"), default=-1)
    systems = [message.content for message in messages if message.role == "system"]
    before = messages[: max(last, 0)]
    asked = messages[last].content if last >= 0 else ""
    if last < 0 and systems:
        # The whole template was sent as the system message, so it holds typed text.
        asked = systems.pop()
    typed = [message.content for message in before if message.role == "user"]
    return _Parts(
        [without_typed(open_webui.without_knowledge(text), asked, typed) for text in systems],
        asked,
        [message for message in before if message.role in ("user", "assistant")],
        [message.content for message in messages[last + 1 :] if message.role == "tool"],
        [message.content for message in before if message.role == "tool"],
        any(map(open_webui.has_knowledge, systems)),
    )


def _is_aside(parts: _Parts, prompt: Prompt, blocks: list[Layout | None]) -> bool:
    """A framework sends a side call as a conversation of its own, though with the bot's system prompt."""
    alone = not (parts.earlier or parts.tools or prompt.offers_tools or prompt.documents is not None)
    retrieved = any(block and not block.static for block in blocks) or senders.owns_context(parts.system)
    return alone and not retrieved and senders.is_stock_side_call(parts.asked)


def _from_open_webui(
    prompt: Prompt, blocks: list[Layout | None], tools: list[Layout], parts: _Parts
) -> Layout | None:
    """Its template holds an attached file's passages, and only the names of those that a tool found."""
    if prompt.documents is not None or senders.owns_context(parts.system):
        return None
    if any(block and not block.static for block in blocks) and not parts.has_knowledge:
        return None
    if not open_webui.wraps(parts.asked) or not (layout := read_user(parts.asked)):
        return None
    fetched = tuple(passage for tool in tools for passage in tool.passages)
    # The question may be for the tool that gave a record, and not for the file.
    gated = bool(fetched) or not any(tool.facts for tool in tools)
    return replace(layout, passages=layout.passages + fetched, gated=gated)


def _has_block(parts: _Parts, found: Layout) -> bool:
    return bool(found.passages or _read_user(parts.asked, parts.system))


def _read_user(text: str, system: str = "") -> Layout | None:
    return read_framed_user(text, system) or read_user(text)


def _beside(given: tuple[Passage, ...], asked: str, declared: Prompts) -> Layout:
    """The user message is the app's template only if it holds what the app says that it retrieved."""
    layout = read_declared(asked, declared, typed=True) or _read_user(asked)
    if layout and (given[0].text.strip() in asked if given else not layout.passages):
        return Layout(given, layout.question, layout.instructions)
    return Layout(given)


def _from_app(
    documents: list[Passage] | None,
    blocks: list[Layout],
    tools: list[Layout],
    old_tools: list[Layout],
    parts: _Parts,
) -> Layout:
    """Where these are in use, a block in the user message was typed, even if they hold nothing."""
    passages = (*(documents or ()), *(passage for each in (*blocks, *tools) for passage in each.passages))
    passages = tuple(passage for passage in passages if passage.text.strip())
    searched = bool(blocks or tools) or documents is not None or senders.owns_context(parts.system)
    has_record = any(tool.facts for tool in tools)
    recalls = not searched and any(tool.facts or tool.passages for tool in old_tools)
    refines = bool(blocks) and senders.is_refine_prompt(parts.system)
    return Layout(passages, gated=not (refines or (not passages and (has_record or recalls))))


def _from_user(parts: _Parts) -> Layout | None:
    answers = senders.is_answer_prompt(parts.system)
    if not answers and (step := senders.refine_step(parts.asked, parts.earlier)):
        return step
    layout = _read_user(parts.asked, parts.system)
    if parts.earlier and parts.earlier[-1].role == "user":
        # The passages came in a message of their own, just before the question.
        sent = read_user(parts.earlier[-1].content)
        if sent and not sent.question:
            return Layout(() if layout else sent.passages)
    if layout:
        return layout
    if senders.is_stock_answer_prompt(parts.system):
        return Layout()
    if senders.names_side_task(parts.system) and not answers:
        return None
    for message in reversed(parts.earlier):
        # Some apps send the documents once, with the first question.
        if message.role == "user" and (layout := _read_user(message.content, parts.system)):
            return Layout(layout.passages, instructions=layout.instructions)
    return _without_block(parts) if answers or senders.is_answer_prompt(_lead(parts.asked)) else None


def _lead(asked: str) -> str:
    """The one line of instructions above a labelled question."""
    marks = questions(asked)
    lead = asked[: marks[0].start].strip() if marks else ""
    return "" if "\n" in lead or senders.names_side_task(lead) else lead


def _without_block(parts: _Parts) -> Layout | None:
    """An answer prompt with no block is empty retrieval, unless its passages may be in an unknown layout."""
    asked = parts.asked.strip()
    question = bare_question(asked.removeprefix(_lead(asked)))
    if "\n" in question and question == asked and not asked.startswith(("### Task:", "Quote:")):
        return None
    loose = read_system(parts.system, loosely=True)
    return Layout(loose.passages if loose else (), question, _lead(asked))


def _is_side_call(parts: _Parts) -> bool:
    return senders.is_stock_side_call(parts.asked) or any(
        map(senders.names_side_task, (parts.system, parts.asked))
    )


def _without_context(message: Message, declared: Prompts) -> Message:
    if message.role != "user":
        return message
    layout = read_declared(message.content, declared, typed=True) or _read_user(message.content)
    return Message(
        "user", layout.question if layout else bare_question(open_webui.without_files(message.content))
    )
