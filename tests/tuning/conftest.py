import json

import pytest
from typer.testing import CliRunner

from guard.cli.main import app


@pytest.fixture
def tune(tmp_path, monkeypatch):
    """`guard tune --json` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def tune(*arguments, text=False):
        words = ["tune", *map(str, arguments), *["--json"] * (not text)]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout if text else json.loads(result.stdout)

    return tune


@pytest.fixture
def rows(tmp_path):
    """A file in which the app scored `fair` answerable rows 0, 1, 2…, and five off-topic ones below 0."""

    def rows(fair=59, extra=(), **fields):
        base = {"question": "How long is leave?", "contexts": ["Leave is 25 days."], "gate_scorer": "app"}
        made = [base | {"gate_score": n, "answerable": n >= 0} | fields for n in range(-5, fair)]
        for row in made[:5]:
            row["question"] = fields.get("question", "What is the boiling point of mercury?")
        file = tmp_path / "rows.jsonl"
        file.write_text("".join(json.dumps(row) + "\n" for row in [*made, *(base | row for row in extra)]))
        return file

    return rows
