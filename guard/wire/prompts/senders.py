"""The stock wording by which frameworks' answer prompts, refine steps and side calls are known."""

import re

from guard.core.turn import Message
from guard.wire.prompts.layout import Layout
from guard.wire.prompts.passages import split_passages

# These put their passages in the system message, and leave out the whole block when there are none.
_OWNS_CONTEXT = re.compile(r"Given the following conversation, relevant context, and a follow up question")
_STOCK_ANSWER = re.compile(
    r"Answer ONLY with the facts listed in the list of sources|using only the data provided in the sources"
    r"|Always answer the query using the provided context|following pieces of (?:retrieved )?context",
    re.I,
)
_ANSWERS = re.compile(
    r"\b(?:(?:answer|respond|reply)\w{0,3}\b[^.\n]{0,80}?\b(?:from|using|on|with)|use) (?:\w{1,12} ){0,4}"
    r"(?:context|documents|passages|sources|excerpts)\b",
    re.I,
)
_SIDE_TASK = re.compile(
    r"\bstand-?alone (?:question|query)"
    r"|\b(?:rephrase|rewrite|reformulate|condense) (?:[\w'-]{1,12} ){0,4}(?:question|query)"
    r"|\b(?:generat|creat|writ|suggest|predict)(?:e|ing)? (?:[\w,'-]{1,12} ){0,7}"
    r"(?:title|tags|search quer(?:y|ies)|follow-up questions|likely questions)\b"
    r"|different versions of the given user|decompose the user's input into",
    re.I,
)
# How a stock side call begins and ends. Both are needed, as a template that wraps typed text spoils one.
_SIDE_FRAMES = (
    ("### Task:", ("</chat_history>", "</text>", "#### Output:")),
    ("Given the following conversation and a follow up question", ("Standalone question:",)),
    ("Given the following conversation between a user and an AI", ("Standalone question:",)),
    ("Given a conversation (between Human and Assistant)", ("<Standalone question>",)),
)
_REFINE_CHAT = "You are an expert Q&A system that strictly operates in two modes"
_REFINE_TEXT = ("The original query is as follows:", "The original question is as follows:")
_REFINE_SYSTEM = re.compile(
    r"Using the context below, refine the following existing answer"
    r"|Instruction: Refine the existing answer using"
)
_RULE = "\n------------\n"


def is_open_webui(head: str) -> bool:
    return "Respond to the user query using the provided context" in head


def owns_context(system: str) -> bool:
    return bool(_OWNS_CONTEXT.search(system))


def is_stock_answer_prompt(system: str) -> bool:
    return bool(_STOCK_ANSWER.search(system))


def is_answer_prompt(system: str) -> bool:
    return is_stock_answer_prompt(system) or bool(_ANSWERS.search(system))


def is_stock_side_call(text: str) -> bool:
    text = text.strip()
    return "<context>" not in text and any(
        text.startswith(start) and text.endswith(ends) for start, ends in _SIDE_FRAMES
    )


def names_side_task(text: str) -> bool:
    return bool(_SIDE_TASK.search(text, 0, 600))


def refine_step(text: str, earlier: list[Message]) -> Layout | None:
    """A later step sees a part of the passages, and may rightly repeat the answer of the step before.

    The query is typed, so each cut is made on the side that leaves the most in the query.
    """
    text = text.strip()
    if earlier:
        # LangChain's chat form replays the question and the answer so far as messages.
        if [message.role for message in earlier] != ["user", "assistant"] or not (
            text.startswith("We have the opportunity to refine") and text.endswith("the original answer.")
        ):
            return None
        query, answer = (message.content for message in earlier)
        context = text.partition(_RULE)[2].rpartition(_RULE)[0]
    elif text.startswith(_REFINE_CHAT) and text.endswith("New Answer:"):
        context, _, rest = text.partition("New Context:")[2].partition("\nQuery:")
        query, _, answer = rest.removesuffix("New Answer:").rpartition("\nOriginal Answer:")
    elif text.startswith(_REFINE_TEXT) and text.endswith(("Refined Answer:", "return the original answer.")):
        query, _, rest = text.partition(":")[2].rpartition("\nWe have provided an existing answer:")
        answer, _, rest = rest.partition("\nWe have the opportunity to refine")
        context = rest.partition(_RULE)[2].rpartition(_RULE)[0]
    else:
        return None
    return Layout(split_passages(context), query.strip(), facts=(answer.strip(),), gated=False)


def is_refine_prompt(system: str) -> bool:
    return bool(_REFINE_SYSTEM.search(system))
