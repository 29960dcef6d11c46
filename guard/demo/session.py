"""Asks the demo's bot each question twice: straight to its LLM, and through the guard."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console

from guard.core.errors import InputError
from guard.core.settings import Settings
from guard.demo.bot import retrieve
from guard.demo.chat import LOCAL_MAX_TOKENS, Chat, ChatError, History, Reply
from guard.demo.display import counts_table, side_by_side
from guard.demo.documents import HANDBOOK, read_folder
from guard.demo.llm import DEFAULT_MODEL
from guard.demo.questions import derived_questions, handbook_questions
from guard.demo.retrieval import Index
from guard.demo.servers import CAN_QUOTE, CANNOT_QUOTE, started
from guard.scoring.hub import download

# A small model loses the question in a long conversation.
HISTORY_MESSAGES = 4


def run(
    docs: Path | None, upstream: str | None, model: str | None, questions: Sequence[str], chat: bool
) -> None:
    if upstream and not model:
        raise InputError("--upstream needs --model: the name that your LLM's server knows it by.")
    if any(not question.strip() for question in questions):
        raise InputError("--question is empty. Give it the words to ask.")
    chunks = read_folder(docs or HANDBOOK)
    if not questions and not chat:
        questions = derived_questions(chunks) if docs else handbook_questions()
    model = model or DEFAULT_MODEL
    out, notes = Console(markup=False, highlight=False), Console(stderr=True, markup=False, highlight=False)

    notes.print(f"Starting {model} and the guard. A first run downloads models, which takes some minutes.")
    if upstream is None:
        # Here and not in the server's process, so that its progress shows.
        download(model)
    checks = CANNOT_QUOTE if upstream is None and model == DEFAULT_MODEL else CAN_QUOTE
    with started(checks, model, upstream) as servers:
        index = Index(chunks)
        servers.wait()
        limit = None if upstream else LOCAL_MAX_TOKENS if checks is CANNOT_QUOTE else 3 * LOCAL_MAX_TOKENS
        direct, proxied = Chat(servers.llm_url, model, limit), Chat(servers.guard_url, model, limit)

        def ask(question: str, history: History = ()) -> Reply:
            passages = [chunk.text for chunk in retrieve(index.search, question, history)]
            with notes.status("Asking"):
                unguarded = direct.ask(question, passages, history)
                try:
                    guarded = proxied.ask(question, passages, history)
                except ChatError as error:
                    guarded = Reply(str(error), {"x-guard-decision": "error"} | error.guard_headers)
            out.print(side_by_side(question, unguarded, guarded), "")
            return guarded

        out.print(f"{len(chunks)} passages from {docs or 'the handbook of a fictional bakery chain'}.")
        out.print(_describe(servers.settings, checks is CANNOT_QUOTE), end="\n\n")
        for question in questions:
            ask(question)
        if chat:
            notes.print(f"Metrics are at {servers.admin_url}/metrics. An empty line ends the chat.")
            history: list[dict[str, str]] = []
            for question in _typed(notes):
                reply = ask(question, history[-HISTORY_MESSAGES:])
                if reply.decision == "answer":
                    history += [
                        {"role": "user", "content": question},
                        {"role": "assistant", "content": reply.text},
                    ]
        out.print("guard_requests_total, from /metrics:", counts_table(servers.counts()))


def _describe(settings: Settings, small: bool) -> str:
    enforced = f"Enforced: {', '.join(settings.policy.enforced) or 'nothing'}."
    if settings.citation.source == "model":
        return f"{enforced} The LLM must quote its source."
    cause = "This model is too small to quote, so the" if small else "The"
    return f"{enforced} {cause} guard finds the supporting sentence itself (citation.source: guard)."


def _typed(console: Console) -> Iterator[str]:
    try:
        while question := console.input("You: ").strip():
            yield question
    except (EOFError, KeyboardInterrupt):
        console.print()
