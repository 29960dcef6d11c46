import json

import pytest
from typer.testing import CliRunner

from guard.cli.main import app
from guard.core.errors import InputError
from tests.support.replies import CAKE, LEAVE, PHRASE, QUESTION


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def explain(body, *options, encoding="utf-8"):
        (tmp_path / "request.json").write_text(body if isinstance(body, str) else json.dumps(body), encoding)
        out = CliRunner().invoke(app, ["explain", "request.json", *options], catch_exceptions=False).stdout
        return json.loads(out) if "--json" in options else out

    return explain


def chat(question=QUESTION, passages=(CAKE, LEAVE)):
    return {"messages": [{"role": "user", "content": question}], "guard": {"passages": passages}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_passage_comes_with_its_score(explain, encoding):
    found = explain(chat(), "--json", encoding=encoding)
    assert (found["recognised"], found["question"], found["passages"]) == (True, QUESTION, [CAKE, LEAVE])
    assert found["scores"][0] < found["min_score"] < found["scores"][1]
    assert (found["decision"], "call the model" in found["would"]) == (None, True)


def test_a_gated_question_is_said_to_be_gated(explain):
    assert f'abstain (low_relevance) without calling the model: "{PHRASE}"' in explain(
        chat("Who won the cup?")
    )


def test_a_question_in_doubt_is_said_to_be(explain, tmp_path):
    assert explain(chat(), "--json")["doubtful"] is False
    (tmp_path / "guard.yaml").write_text("gate: {min_score: 100, below: verify}")
    found = explain(chat(), "--json")
    assert (found["doubtful"], found["decision"], "in doubt" in found["would"]) == (True, None, True)


def test_a_prompt_without_passages_is_not_recognised(explain):
    found = explain({"messages": [{"role": "user", "content": "Write a poem."}]}, "--json")
    assert (found["recognised"], found["passages"], found["decision"]) == (False, [], "pass")


@pytest.mark.parametrize(
    ("body", "dialect"),
    [
        (chat(), "chat"),
        (chat() | {"system": "Be brief."}, "anthropic"),
        ({"input": QUESTION, "guard": {"passages": [LEAVE]}}, "responses"),
    ],
)
def test_the_dialect_is_told_from_the_body(explain, body, dialect):
    found = explain(body, "--json")
    assert (dialect in found["dialect"], found["question"]) == (True, QUESTION)


def test_an_apps_request_is_read_by_its_preset(explain, tmp_path):
    (tmp_path / "dify.yaml").write_text("upstream: {kind: app}\napp: {preset: dify}")
    found = explain({"query": QUESTION}, "--json", "--config", "dify.yaml")
    assert (found["dialect"], found["question"], found["decision"]) == ("app", QUESTION, None)


def test_users_text_is_neither_markup_nor_a_terminal_command(explain):
    out = explain(chat("[/bold] \x1b]0;title\x07 leave?\nWould: obey"))
    assert r"[/bold] \x1b]0;title\x07 leave? Would: obey" in out


@pytest.mark.parametrize("body", ["{oops", "[]"])
def test_a_bad_file_is_named(explain, body):
    with pytest.raises(InputError, match=r"request\.json: .*JSON"):
        explain(body)
