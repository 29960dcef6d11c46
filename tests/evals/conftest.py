import json
import sys
from typing import NamedTuple

import pytest

from guard.cli.main import main
from tests.support.replies import reply_to


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def golden(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def golden(rows):
        (tmp_path / "set.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return "set.jsonl"

    return golden


@pytest.fixture
def run(golden, monkeypatch, capsys):
    """`guard eval`, in this process so that the models load once."""
    monkeypatch.setattr("guard.cli.main.configure_logging", lambda: None)

    def run(rows, *arguments):
        file = rows if isinstance(rows, str) else golden(rows)
        monkeypatch.setattr(sys, "argv", ["guard", "eval", file, "--cache", "verdicts", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Done(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def judge(upstream, monkeypatch):
    """A claim is a sentence, and is supported if a passage holds it. It fails on the word "garbled"."""
    upstream.written_back = {}

    def verdict(kind, asked):
        def claims():
            return [each.strip() for each in asked["answer"].split(".") if each.strip()]

        if kind == "claims":
            return {"claims": claims()}
        if kind == "usefulness":
            return {"useful": any(claim in asked["passage"] for claim in claims())}
        if kind == "questions":
            return upstream.written_back[asked["answer"]]
        text = " ".join(asked["passages"])
        return {"verdicts": [{"claim": c["claim"], "supported": c["text"] in text} for c in asked["claims"]]}

    def script(seen):
        kind, said = seen.json["response_format"]["json_schema"]["name"], seen.json["messages"][-1]["content"]
        return reply_to(seen, "**yes**" if "garbled" in said else json.dumps(verdict(kind, json.loads(said))))

    upstream.script = script
    monkeypatch.setenv("GUARD_JUDGE__BASE_URL", f"{upstream.url}/v1")
    monkeypatch.setenv("GUARD_JUDGE__MODEL", "scripted")
    return upstream
