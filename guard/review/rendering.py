"""Templates, and the words and number formats that they share."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from guard.review.bodies import MAX_NOTE

STATIC = Path(__file__).with_name("static")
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
    "day": lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}",
    "short_day": lambda time: f"{datetime.fromtimestamp(time, UTC):%d %b}".lstrip("0"),
    "percent": lambda share: f"{share:.1%}",
    "number": lambda count: f"{count:,.0f}",
    "counted": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    "score": lambda score: "–" if score is None else f"{score:.2f}",
    "words": lambda name: str(name).replace("_", " "),
    "yes_no": {True: "yes", False: "no", None: "–"}.get,
}


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    person, admin = getattr(request.state, "person", None), request.state.settings.admin
    shared = {"person": person, "sign_out_url": admin.sign_out_url, "scope": None}
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(shared | values), status)


def report(template: Path, **values: Any) -> str:
    """One file that loads nothing else, with the pages' look. Its template extends `report.html`."""
    style = Markup((STATIC / "look.css").read_text(encoding="utf-8"))
    source = template.read_text(encoding="utf-8")
    return _TEMPLATES.from_string(source).render(style=style, now=datetime.now(UTC).timestamp(), **values)
