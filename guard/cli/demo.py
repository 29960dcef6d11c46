"""`guard demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    docs: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Your Markdown or text files, in place of the handbook."),
    ] = None,
    upstream: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Your own OpenAI-compatible LLM. Its key is read from OPENAI_API_KEY."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The model at --upstream, or else a Hugging Face model to run here."
        ),
    ] = None,
    chat: Annotated[
        bool, typer.Option("--chat", help="Stay, and answer the questions that you type.")
    ] = False,
    question: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Ask this, not the demo's own questions. Repeatable."),
    ] = None,
) -> None:
    """Run a small real chatbot, and show its replies with and without the guard."""
    from guard.demo.session import run

    run(docs, upstream, model, question or [], chat)
