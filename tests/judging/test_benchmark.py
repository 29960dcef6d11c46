"""`python -m benchmarks.judge`, on a scripted judge."""

import json

import pytest

from benchmarks.judge import main
from tests.support.judging import FAULTY, material, verdict
from tests.support.replies import ANSWER, GOOD, LEAVE, QUESTION, reply_to

HISTORY = [{"role": "user", "content": "I work full time."}]
LABELS = [
    (GOOD, True),
    (ANSWER, True),
    ("The passages do not mention a company car.", True),
    (FAULTY, False),
    ("You get 40 days.", False),
    ("Garbled.", False),
    ("Nobody has labelled this.", None),
]


@pytest.fixture
def run(upstream, tmp_path, monkeypatch, capsys):
    upstream.script = lambda seen: reply_to(seen, "Hm." if b"Garbled" in seen.body else verdict(seen))
    monkeypatch.setenv("GUARD_JUDGE__API_KEY", "made-up")

    def run(*flags, labels=LABELS):
        file, turn = tmp_path / "rows.jsonl", {"question": QUESTION, "contexts": [LEAVE], "history": HISTORY}
        file.write_text("\n".join(json.dumps(turn | {"answer": a, "faithful": f}) for a, f in labels))
        server = ["--base-url", f"{upstream.url}/v1", "--model", "m"]
        monkeypatch.setattr("sys.argv", ["judge", str(file), *server, *flags])
        return main(), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("dialect", "route", "key"),
    [
        ("chat", "chat/completions", "authorization"),
        ("responses", "responses", "authorization"),
        ("anthropic", "messages", "x-api-key"),
    ],
)
def test_it_counts_catches_false_alarms_and_failures_apart(run, upstream, dialect, route, key):
    status, out, err = run("--dialect", dialect, "--errors", "--concurrency", "1")
    assert status == 0
    assert all(said in out for said in ("caught | 1 of 2", "flagged | 1 of 3", "No verdict | 1 of 6"))
    assert out.startswith("3: flagged ['company car']\n5: missed 'You get 40 days.'\n|")
    assert ("9 read" in out) == (dialect != "responses")
    assert "1 of 6: The judge did not reply in the form" in err
    first = upstream.requests[0]
    assert (first.target, first.header(key).split()[-1]) == (f"/v1/{route}", "made-up")
    assert (material(first)["conversation"], material(first)["answer"]) == (HISTORY, ANSWER)


def test_it_pays_for_no_more_rows_than_it_is_told(run, upstream):
    run("--rows", "2")
    assert len(upstream.requests) == 2


def test_a_run_that_measures_nothing_fails_and_says_why(run, upstream):
    assert run(labels=[("Garbled.", True)])[0] == 1
    status, _, err = run(labels=[(ANSWER, None)])
    assert status == 2 and '"faithful"' in err
    upstream.script = lambda seen: (401, [], [])
    status, out, err = run()
    assert (status, out) == (2, "") and "GUARD_JUDGE__API_KEY" in err
