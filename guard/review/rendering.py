"""Templates, and the words and number formats that they share."""

from datetime import UTC, datetime
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from guard.review.bodies import MAX_NOTE

_TEMPLATES = Environment(
    loader=PackageLoader("guard.review"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["MAX_NOTE"] = MAX_NOTE
_TEMPLATES.filters |= {
    "when": lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}",
    "percent": lambda share: f"{share:.1%}",
    "number": lambda count: f"{count:,.0f}",
    "counted": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    "score": lambda score: "–" if score is None else f"{score:.2f}",
    "words": lambda name: str(name).replace("_", " "),
    "yes_no": {True: "yes", False: "no", None: "–"}.get,
}


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status)
