"""Every path gives the same decision, reason and scores for the same turn and draft."""

import json
from typing import NamedTuple

import pytest

from guard import Guard
from guard.core.decide import decide
from guard.core.findings import Check
from guard.files.export import exported, write_csv, write_jsonl
from guard.files.rows import read_rows
from guard.runtime.replay import case_of_row
from guard.tuning.measuring import Measurer
from tests.support.replies import ANSWER, CAKE, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, chat, sse

GERMAN = "Dazu schweigen die Unterlagen."
EXPIRY = "Unused leave expires on 31 March."
LONG = (
    "If you work full-time, your yearly allowance is 25 paid days off. Whatever you have not taken is lost "
    "on 31 March. That makes five working weeks. So the end of March is the date to remember."
)
SETTINGS = {"faithfulness": {"mode": "enforce"}, "abstain": {"phrases": {"de": GERMAN}}}


class Story(NamedTuple):
    reply: str
    reasons: tuple
    question: str = QUESTION
    passages: tuple = (CAKE, LEAVE)


STORIES = {
    "good": Story(GOOD, (None,)),
    "long and quoted": Story(QUOTE + LONG, (None, "unfaithful")),
    "two quotes": Story(f'{QUOTE}Quote: "{EXPIRY}"\n{ANSWER} {EXPIRY}', (None,)),
    "a false second quote": Story(f'{QUOTE}Quote: "Staff get a car."\n{ANSWER}', ("quote_not_found",)),
    "unfaithful": Story(f"{QUOTE}Full-time staff get 40 days of paid leave.", ("unfaithful",)),
    "declined": Story(PHRASE, ("model_abstained",)),
    "declined in German": Story(
        GERMAN,
        ("model_abstained",),
        "Wie viele Urlaubstage bekommen Vollzeitkräfte im Jahr?",
        ("Vollzeitkräfte bekommen 25 Urlaubstage im Jahr.",),
    ),
    "off topic": Story(GOOD, ("low_relevance",), "Who won the cup?"),
    "no passages": Story(GOOD, ("no_context",), passages=()),
    "small talk": Story("You're welcome!", ("small_talk",), "thanks!"),
}


def scores(found):
    """Only those that are exact: enforcement may stop early, or never come to a check."""
    measured = {
        "gate": found.relevance and found.relevance.exact and found.relevance.score,
        "spans": found.citation and found.citation.spans,
        "risk": found.faithfulness and found.faithfulness.risk,
    }
    return {name: value for name, value in measured.items() if value is not None and value is not False}


def rows_of(record, folder):
    for name, write in ("log.jsonl", write_jsonl), ("log.csv", write_csv):
        with (folder / name).open("w", newline="", encoding="utf-8") as stream:
            write([exported(record, {})], stream)
        yield from read_rows(folder / name)


def replays(record, settings, folder):
    """The findings of `guard check` and `guard tune` on the export, and of `tune --rescore` on the log."""
    with Guard(settings) as guard, Measurer(settings, rescore=True, risks=True) as tune:
        for row in rows_of(record, folder):
            yield guard.record(case_of_row(row, settings)).result().findings
            yield tune.of_row(row, with_answer=True)
        yield tune.of_record(record)


def test_every_path_finds_and_decides_the_same(start, upstream, tmp_path):
    drawn = {"audit": {"rate": 1}, **SETTINGS}
    guards = {
        "held": (held := start(**drawn)),
        "shadow": start(mode="shadow", **drawn),
        "released": start(streaming={"release": "sentence"}, **drawn),
        "retrying": start(on_failure="retry", **drawn),
        "monitored": start(**drawn | {"faithfulness": {"mode": "monitor"}}),
    }
    policy = held.settings.policy
    with Guard(held.settings) as library:
        for name, (reply, reasons, question, passages) in STORIES.items():
            upstream.says(reply)
            records = {
                path: guard.record(guard.ask(question, passages, stream=path == "released"))
                for path, guard in guards.items()
            }
            assert records["held"].decision.reason in reasons, name
            decided = {path: each.decision for path, each in records.items() if path != "monitored"}
            found = {path: each.findings for path, each in records.items()}
            for path in ("held", "shadow"):
                for at, each in enumerate(replays(records[path], held.settings, tmp_path)):
                    found[f"replay {at} of {path}"] = each
            decided |= {f"{path}, decided again": decide(each, policy) for path, each in found.items()}
            assert decided == dict.fromkeys(decided, records["held"].decision), name

            everything = scores(found["shadow"])
            for path, each in found.items():
                assert scores(each).items() <= everything.items(), (name, path)
            if reasons[0] in (None, "unfaithful"):
                for path, each in found.items():
                    assert scores(each).keys() == {"gate", "spans", "risk"}, (name, path)
                alone = library.check(question, passages, reply, only=Check.FAITHFULNESS)
                assert alone["faithfulness"]["risk"] == everything["risk"], name

            checked, logged = library.check(question, passages, reply), records["shadow"].describe()
            assert (checked["decision"], checked["reason"]) == (logged["decision"], logged["reason"]), name
            assert all(checked[check] in (None, logged[check]) for check in Check), name


def test_a_risk_does_not_depend_on_the_quote():
    with Guard(faithfulness={"max_risk": 1}) as guard:
        quoted, bare = (guard.check(QUESTION, [CAKE, LEAVE], text) for text in (QUOTE + LONG, LONG))
    assert quoted["faithfulness"] == bare["faithfulness"] is not None


@pytest.mark.parametrize(
    ("reply", "fields", "reason"),
    [
        (chat(ANSWER, False), {}, "quote_missing"),
        (chat("Let me look that up.", False, tool=True), {}, "tool_call"),
        (chat(json.dumps({"days": ANSWER}), False), {"response_format": {"type": "json_object"}}, None),
    ],
)
def test_what_the_request_asked_for_survives_the_export(start, upstream, tmp_path, reply, fields, reason):
    upstream.sends(*reply)
    guard = start()
    record = guard.record(guard.ask(**fields))
    with Guard(guard.settings) as again:
        rows = rows_of(record, tmp_path)
        replayed = [again.record(case_of_row(row, guard.settings)).result() for row in rows]
    assert [each.decision.reason for each in (record, *replayed)] == [reason] * 3


def test_an_apps_own_scores_survive_the_export(start, upstream, tmp_path):
    guard = start(gate={"min_score": 0.5})
    record = guard.record(guard.ask(passages=[{"text": LEAVE, "score": 0.4}]))
    with Guard(guard.settings) as again:
        for row in rows_of(record, tmp_path):
            gate = again.record(case_of_row(row, guard.settings)).result().describe()["gate"]
            assert (gate["passed"], gate["score"], gate["scorer"]) == (False, 0.4, "app")


def test_a_row_may_give_several_quotes(tmp_path):
    row = {"question": QUESTION, "contexts": [LEAVE], "answer": ANSWER}
    lines = (json.dumps(row | {"quotes": quotes}) for quotes in ([LEAVE, EXPIRY], [LEAVE, CAKE], []))
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))
    with Guard(faithfulness={"mode": "off"}) as guard:
        cases = (case_of_row(row, guard.settings) for row in read_rows(tmp_path / "rows.jsonl"))
        reasons = [guard.record(case).result().decision.reason for case in cases]
    assert reasons == [None, "quote_not_found", "quote_missing"]


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_an_app_that_lists_no_sources_is_checked_against_its_retrieval(start, upstream, mode):
    replies = {"/retrieve": {"sources": [{"text": LEAVE}]}, "/chat": {"answer": ANSWER, "sources": []}}
    upstream.script = lambda seen: (200, [("content-type", "application/json")], [replies[seen.target]])
    guard = start(mode=mode, upstream={"kind": "app"}, app={"retrieval_url": upstream.url + "/retrieve"})
    record = guard.record(guard.post("/chat", json={"question": QUESTION}))
    assert (record.decision.outcome, record.turn.evidence) == ("answer", (LEAVE,))


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_a_broken_reranker_is_an_error_whatever_the_draft(start, upstream, dead_port, mode):
    upstream.says('Quote: "Staff get a car."\nStaff get a car.')
    guard = start(mode=mode, gate={"url": f"http://127.0.0.1:{dead_port}"})
    assert guard.record(guard.ask()).decision.reason == "check_failed"


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (chat('\nQuote: "Staff get a car."\n', True), "quote_not_found"),
        (sse({"error": {"message": "Overloaded"}}), "upstream_error"),
    ],
)
def test_text_let_out_before_a_failure_is_logged_checked_and_audited(start, upstream, ending, reason):
    wrong = "Full-time staff get 40 days of paid leave."
    upstream.sends(*chat(f"{QUOTE}{wrong}\n", True)[:-2], *ending, type="text/event-stream")
    guard = start(streaming={"release": "sentence"}, faithfulness={"mode": "monitor"}, audit={"rate": 1})
    record = guard.record(guard.ask(stream=True))
    assert (record.decision.reason, record.delivered, record.audited) == (reason, wrong, True)
    assert [(claim.text, claim.supported) for claim in record.findings.faithfulness.claims] == [
        (wrong, False)
    ]
