"""The demo's chatbot as an HTTP app: `python -m guard.demo.bot --llm URL --port N`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer
import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel, StringConstraints

from guard.core.errors import GuardError
from guard.demo.chat import LOCAL_MAX_TOKENS, Chat, ChatError, History
from guard.demo.documents import HANDBOOK, Chunk, read_folder
from guard.demo.llm import DEFAULT_MODEL
from guard.demo.retrieval import Index

TOP_K = 3

Search = Callable[[str, int], list[Chunk]]


def retrieve(search: Search, question: str, history: History = (), top_k: int = TOP_K) -> list[Chunk]:
    """A follow-up needs the last question, and a new subject is misled by it, so search both ways."""
    alone = search(question, top_k)
    previous = [turn["content"] for turn in history if turn["role"] == "user"][-1:]
    if not previous:
        return alone
    together = search(f"{previous[0]} {question}", top_k)
    return list(dict.fromkeys(chunk for pair in zip(together, alone, strict=True) for chunk in pair))[:top_k]


class Earlier(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class Question(BaseModel):
    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    history: list[Earlier] | None = None


def create_app(search: Search, llm: Chat, top_k: int = TOP_K) -> FastAPI:
    app = FastAPI()

    @app.get("/healthz")
    def healthy() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/chat")
    def chat(body: Question) -> JSONResponse:
        history = [turn.model_dump() for turn in body.history or ()]
        chunks = retrieve(search, body.question, history, top_k)
        try:
            reply = llm.ask(body.question, [chunk.text for chunk in chunks], history)
        except ChatError as error:
            return JSONResponse({"error": str(error)}, 502, error.guard_headers)
        sources = [{"text": chunk.text, "source": chunk.source} for chunk in chunks]
        return JSONResponse({"answer": reply.text, "sources": sources}, headers=reply.guard_headers)

    return app


def main(
    llm: Annotated[
        str, typer.Option(help="The base URL of an OpenAI-compatible LLM, or of a guard before one.")
    ],
    port: Annotated[int, typer.Option(help="The port to serve on, on loopback.")],
    docs: Annotated[Path, typer.Option(help="A folder of documents.", show_default=False)] = HANDBOOK,
    model: Annotated[str, typer.Option(help="The model to ask for.")] = DEFAULT_MODEL,
    top_k: Annotated[int, typer.Option(min=1, help="Passages for each question.")] = TOP_K,
) -> None:
    """Serve the demo's chatbot at POST /chat."""
    try:
        index = Index(read_folder(docs))
    except GuardError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
    chat = Chat(llm, model, LOCAL_MAX_TOKENS if model == DEFAULT_MODEL else None)
    uvicorn.run(create_app(index.search, chat, top_k), host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    typer.run(main)
