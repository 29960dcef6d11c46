"""The `guard` object, in which an app gives its question and passages outright."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from guard.core.errors import BadRequest
from guard.core.turn import Passage
from guard.text.sentences import well_formed

Text = Annotated[str, BeforeValidator(lambda value: well_formed(value) if isinstance(value, str) else value)]


class _Passage(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    text: Text
    id: Text | None = None
    score: float | None = None
    title: Text | None = None
    url: Text | None = None


def _wrapped(value: Any) -> Any:
    return {"text": value} if isinstance(value, str) else value


class _Given(BaseModel):
    # A mistyped "passages" must not read as a request with none to check against.
    model_config = ConfigDict(extra="forbid")
    question: Text | None = None
    passages: list[Annotated[_Passage, BeforeValidator(_wrapped)]] | None = None


def read_given(value: Any) -> tuple[str | None, tuple[Passage, ...] | None]:
    """The question and the passages; None for what is not given."""
    try:
        given = _Given.model_validate({} if value is None else value)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, ("guard", *problem["loc"])))
        cause = "should be an object" if problem["type"] == "model_type" else problem["msg"].lower()
        raise BadRequest(
            f'{place}: {cause}. Send {{"guard": {{"question": "…", "passages": ["…", {{"text": "…"}}]}}}}.'
        ) from None
    if given.passages is None:
        return given.question, None
    return given.question, tuple(Passage(**p.model_dump()) for p in given.passages if p.text.strip())
