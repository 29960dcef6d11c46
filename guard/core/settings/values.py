"""The kinds of value that settings take."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

import jsonpath
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from guard.core.languages import LANGUAGES
from guard.core.template import parse_template


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("needs a full URL, such as http://localhost:11434/v1")
    return url


def _json_path(path: str) -> str:
    try:
        jsonpath.compile(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"is not a JSONPath ({error.args[0]}), such as $.sources[*].text") from None
    return path


def _template(source: str) -> str:
    parse_template(source)
    return source


def _marker(text: str) -> str:
    if not text.strip():
        raise ValueError('needs visible text, such as "BEGIN NOTES"')
    return text


def holds_text(mark: str) -> str:
    if mark.count("{text}") != 1 or mark.strip() == "{text}":
        raise ValueError('needs {text} once, and a mark beside it, such as "[unverified: {text}]"')
    return mark


def language_code(code: str) -> str:
    if code not in LANGUAGES:
        raise ValueError("is not a language that can be detected. Use a two-letter code, such as de or ja")
    return code


def country_code(code: str) -> str:
    from phonenumbers import SUPPORTED_REGIONS

    if code.upper() not in SUPPORTED_REGIONS:
        raise ValueError("is not a country's two-letter code, such as GB or JP")
    return code.upper()


def _word(value: object) -> object:
    return "off" if value is False else value.strip().lower() if isinstance(value, str) else value


Url = Annotated[str, AfterValidator(_http_url)]
JsonPath = Annotated[str, AfterValidator(_json_path)]
Marker = Annotated[str, AfterValidator(_marker)]
Word = BeforeValidator(_word)
Mode = Annotated[Literal["enforce", "shadow", "off"], Word]
OnFailure = Annotated[Literal["abstain", "retry", "trim", "flag"], Word]
Port = Annotated[int, Field(ge=0, le=65535)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(gt=0)]
Seconds = Annotated[float, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)
