"""Request bodies, bounded and checked."""

from typing import Annotated, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

MAX_BODY_BYTES = 64 * 1024
MAX_NOTE = 4000

Model = TypeVar("Model", bound=BaseModel)


async def read_json(request: Request, model: type[Model]) -> Model:
    # A browser asks before it sends this type to another site, and is never told yes.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, 'Send JSON, with the header "Content-Type: application/json".')
    try:
        return model.model_validate_json(await _read(request))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


async def read_form(request: Request) -> dict[str, str]:
    """Kept, since the page that explains a failure shows the form again."""
    if not hasattr(request.state, "form"):
        text = (await _read(request)).decode(errors="replace")
        request.state.form = dict(parse_qsl(text, keep_blank_values=True))
    return dict(request.state.form)


async def _read(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"The body is over {MAX_BODY_BYTES // 1024} KiB. Shorten the note.")
    return bytes(body)


Form = Annotated[dict[str, str], Depends(read_form)]
