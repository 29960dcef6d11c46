"""Every public name, found by use. To record a release: python -m tests.support.public_names FOLDER"""

import inspect
import json
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from functools import reduce
from pathlib import Path

from fastapi import FastAPI
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from typer.main import get_command
from typer.testing import CliRunner

import guard.testing
from guard.cli.main import app
from guard.core.decision import REASONS
from guard.core.settings import Profile, Settings
from guard.review.admin import create_admin
from guard.store.database import opened
from tests.support.replies import ANSWER, CAKE, LEAVE, QUESTION

LOG = Path(__file__).parents[1] / "store/fixtures/0.1.0.sqlite"
PYTHON = "Guard Guard.check Guard.acheck Guard.close GuardMiddleware GuardError testing.assert_scores"
SETTINGS = {"audit": {"window_days": 36500}}
ROW = {"question": QUESTION, "contexts": [LEAVE, CAKE], "answer": ANSWER, "reference": ANSWER}
COMMANDS = (
    "check rows.jsonl",
    "explain request.json --json",
    "export",
    "report --json",
    "tune rows.jsonl --joint --json",
    "eval rows.jsonl --json --metric faithfulness --min-score 0 --save run.json",
)


def command(line):
    done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def keys(value, path):
    """Each key at any depth, whatever it holds."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, path)


def declared():
    for name in PYTHON.split():
        yield f"python {name}"
        if (found := reduce(getattr, name.split("."), guard)) is not guard.GuardError:
            for at, parameter in enumerate(inspect.signature(found).parameters.values()):
                place = f" at {at}" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else ""
                yield f"python {name} takes {parameter.name}{place}"
    for name, each in get_command(app).commands.items():
        yield f"command {name}"
        yield from (f"command {name} {flag}" for option in each.params for flag in option.opts)
    yield from keys(Settings().model_dump(), "setting ")
    yield from keys(Profile(prefix="/p").model_dump(), "profile ")
    yield from (f"reason {outcome} {reason}" for outcome, reasons in REASONS.items() for reason in reasons)


def printed():
    rows = [ROW | {"answerable": True, "faithful": True}, ROW | {"question": "Who won?", "answerable": False}]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    request = {"messages": [{"role": "user", "content": QUESTION}], "guard": {"passages": [LEAVE]}}
    Path("request.json").write_text(json.dumps(request))
    for line in COMMANDS:
        name, output = line.split()[0], command(line)
        documents = output.splitlines() if name in ("check", "export") else [output]
        yield from keys(list(map(json.loads, documents)), f"json {name} ")


def served():
    chatbot = FastAPI()
    chatbot.post("/chat")(lambda: {"answer": ANSWER, "sources": [{"text": CAKE}]})
    with TestClient(guard.GuardMiddleware(chatbot)) as client:
        headers = client.post("/chat", json={"question": QUESTION}).headers
    yield from (f"header {name}" for name in headers if name.startswith("x-guard"))
    with opened(Settings().store.url) as engine:
        admin = create_admin(Settings(**SETTINGS), engine, lambda: True)
        for path, methods in admin.openapi()["paths"].items():
            yield from (f"route {method} {re.sub(r'{[^/]*}', '*', path)}" for method in methods)
        client = TestClient(admin, "http://127.0.0.1:8081")
        for row in map(json.loads, command("export").splitlines()):
            yield from keys(client.get(f"/api/decisions/{row['id']}").json(), "json decision ")
        for family in text_string_to_metric_families(client.get("/metrics").text):
            if family.name.startswith("guard_") and not family.name.endswith("_created"):
                yield f"metric {family.name} {family.type}"
                yield from (
                    f"metric {each.name} by {label}" for each in family.samples for label in each.labels
                )


def public_names():
    """Run it in an empty folder."""
    shutil.copy(LOG, "guard.db")
    Path("guard.yaml").write_text(json.dumps(SETTINGS))
    return {*declared(), *printed(), *served()}


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as empty, chdir(empty):
        (folder / "names.txt").write_text("".join(f"{name}\n" for name in sorted(public_names())))
        shutil.copy("run.json", folder)
        command(f"export --output {folder / 'export.csv'}")
        Path("guard.yaml").unlink()
        command("init")
        shutil.copy("guard.yaml", folder / "settings.yaml")
