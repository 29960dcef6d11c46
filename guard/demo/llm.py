"""A small local LLM behind OpenAI's chat API: `python -m guard.demo.llm --port N`."""

import hashlib
import json
import threading
import time
import uuid
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field

from guard.core.errors import GuardError, InputError, ModelError
from guard.scoring.hub import download, revision_name
from guard.text.sentences import well_formed

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_MAX_TOKENS = 256

# Each message's role and text.
Conversation = tuple[tuple[str, str], ...]


class Completion(NamedTuple):
    text: str
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int


Complete = Callable[[Conversation, int], Completion]


class LocalModel:
    """Decodes greedily, so that one prompt has one reply and the reply can be kept."""

    def __init__(self, model: str) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer, logging

        logging.disable_progress_bar()
        folder = download(model)
        # Without the CPU's own instructions for it, bfloat16 is several times slower than float32.
        native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        dtype = torch.bfloat16 if native else torch.float32
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        except (OSError, ValueError) as error:
            raise ModelError(f'Cannot load "{model}" as a chat model: {error}') from error
        self._turn = threading.Lock()
        self.name = f"{revision_name(model, folder)} {dtype}"

    def __call__(self, conversation: Conversation, max_tokens: int) -> Completion:
        messages = [{"role": role, "content": well_formed(text)} for role, text in conversation]
        with self._turn:
            prompt = self._tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
            size = prompt["input_ids"].shape[1]
            room = min(max_tokens, self._model.config.max_position_embeddings - size)
            if room < 1:
                raise InputError(f"The prompt's {size} tokens fill the model's context. Send fewer passages.")
            new = self._model.generate(**prompt, max_new_tokens=room, do_sample=False)[0, size:]
            text = self._tokenizer.decode(new, skip_special_tokens=True).strip()
        ended = len(new) < room or new[-1].item() == self._tokenizer.eos_token_id
        return Completion(text, "stop" if ended else "length", size, len(new))


def kept_on_disk(complete: Complete, name: str, folder: Path) -> Complete:
    folder.mkdir(parents=True, exist_ok=True)

    def kept(conversation: Conversation, max_tokens: int) -> Completion:
        key = hashlib.sha256(json.dumps([name, conversation, max_tokens]).encode()).hexdigest()
        file = folder / f"{key}.json"
        if not file.exists():
            # Renamed into place, so that an interrupted run leaves no half-written reply.
            staged = folder / f"{uuid.uuid4().hex}.part"
            staged.write_text(json.dumps(complete(conversation, max_tokens)))
            staged.replace(file)
        return Completion(*json.loads(file.read_text()))

    return kept


class Part(BaseModel):
    text: str


class Message(BaseModel):
    role: str
    content: str | list[Part]

    def pair(self) -> tuple[str, str]:
        text = (
            self.content if isinstance(self.content, str) else "\n".join(part.text for part in self.content)
        )
        return "system" if self.role == "developer" else self.role, text


class ChatRequest(BaseModel):
    messages: Annotated[list[Message], Field(min_length=1)]
    max_tokens: Annotated[int, Field(gt=0)] | None = None
    max_completion_tokens: Annotated[int, Field(gt=0)] | None = None
    stream: bool | None = None


def create_app(complete: Complete, model: str) -> FastAPI:
    app = FastAPI()
    remembered = lru_cache(maxsize=1024)(complete)

    @app.exception_handler(InputError)
    @app.exception_handler(RequestValidationError)
    def refuse(request: Request, error: Exception) -> Response:
        message = str(error)
        if isinstance(error, RequestValidationError):
            message = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return JSONResponse({"error": {"message": message, "type": "invalid_request_error"}}, 400)

    @app.get("/v1/models")
    def models() -> dict[str, Any]:
        return {
            "object": "list",
            "data": [{"id": model, "object": "model", "created": 0, "owned_by": "local"}],
        }

    @app.post("/v1/chat/completions")
    def chat(body: ChatRequest) -> Response:
        limit = body.max_completion_tokens or body.max_tokens or DEFAULT_MAX_TOKENS
        done = remembered(tuple(message.pair() for message in body.messages), limit)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
        message = {"role": "assistant", "content": done.text}
        if body.stream:
            steps: list[dict[str, Any]] = [
                {"delta": message, "finish_reason": None},
                {"delta": {}, "finish_reason": done.finish_reason},
            ]
            chunks = [
                {**head, "object": "chat.completion.chunk", "choices": [{"index": 0, **s}]} for s in steps
            ]
            events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
            return Response(events, media_type="text/event-stream")
        usage = {
            "prompt_tokens": done.prompt_tokens,
            "completion_tokens": done.completion_tokens,
            "total_tokens": done.prompt_tokens + done.completion_tokens,
        }
        choice = {"index": 0, "message": message, "finish_reason": done.finish_reason}
        return JSONResponse({**head, "object": "chat.completion", "choices": [choice], "usage": usage})

    return app


def main(
    port: Annotated[int, typer.Option(help="The port to serve on, on loopback.")],
    model: Annotated[str, typer.Option(help="A chat model, by hub name or folder.")] = DEFAULT_MODEL,
    cache: Annotated[Path | None, typer.Option(help="A folder that keeps replies between runs.")] = None,
) -> None:
    """Serve a small local LLM at /v1/chat/completions."""
    try:
        local = LocalModel(model)
    except GuardError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None
    complete = kept_on_disk(local, local.name, cache) if cache else local
    uvicorn.run(create_app(complete, model), host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    typer.run(main)
