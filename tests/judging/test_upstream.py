"""`faithfulness.checker: upstream`, through a real guard and the real SDKs."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest

from guard import Guard
from guard.checks.case import Scorers
from guard.checks.faithfulness.checkers import DOUBTFUL
from guard.core.findings import Claim, Faithfulness, Relevance
from guard.core.settings import Settings
from guard.runtime.summary import summary
from tests.support.judging import FAULTY, INVENTED, answers_and_judges, judged, material, verdict
from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, QUOTE, reply_to
from tests.support.sdks import ask
from tests.support.servers import eventually

JSON = [("content-type", "application/json")]
SCHEMA_FIELD = {"chat": "response_format", "responses": "text", "anthropic": "output_config"}
each_dialect = pytest.mark.parametrize("dialect", SCHEMA_FIELD)


@pytest.fixture
def guarded(start):
    """With the gate off, no local model is loaded."""

    def guarded(faithfulness=(), **sections):
        faithfulness = {"mode": "enforce", "checker": "upstream", **dict(faithfulness)}
        return start(**{"gate": {"enabled": False}, "faithfulness": faithfulness} | sections)

    return guarded


@pytest.fixture
def local_risk(monkeypatch):
    """The local checker gives every sentence the risk in this list. The gate is always in doubt."""
    risk = [sum(DOUBTFUL) / 2]

    def check(answer, statements, turn):
        claims = tuple(Claim(answer[s.start : s.end], s.start, s.end, True, risk[0]) for s in statements)
        return Faithfulness(claims, risk[0], "stand-in")

    scorers = Scorers(lambda turn, enough: Relevance(-99, "stand-in"), check, lambda: None)
    monkeypatch.setattr("guard.checks.gate.check._second_opinion", lambda *_: True)
    for module in ("profiles", "library"):
        monkeypatch.setattr(f"guard.runtime.{module}.scorers_for", lambda settings: scorers)
    for module in ("runtime", "library"):
        monkeypatch.setattr(f"guard.runtime.{module}.load_models", lambda settings: None)
    return risk


def reason(reply):
    return reply.headers.get("x-guard-reason")


@each_dialect
@pytest.mark.parametrize("stream", [False, True])
def test_the_requests_own_llm_judges_by_the_same_route_and_key(guarded, upstream, dialect, stream):
    answers_and_judges(upstream, GOOD, FAULTY)
    guard = guarded()
    assert [ask(guard, dialect, stream).text for _ in range(2)] == [ANSWER, PHRASE]
    asked, judging = upstream.requests[:2]
    keys = [[seen.header(name) for name in ("authorization", "x-api-key")] for seen in (asked, judging)]
    assert keys[0] == keys[1] and "sk-test" in str(keys[1])
    assert (judging.target, judging.json["model"]) == (asked.target, "m")
    assert judging.header("anthropic-version") == asked.header("anthropic-version")
    assert not judging.json.get("stream") and not judging.json.get("store", dialect == "responses")
    assert material(judging) == {
        "passages": [LEAVE],
        "conversation": [],
        "question": QUESTION,
        "answer": ANSWER,
    }
    schema = json.dumps(judging.json[SCHEMA_FIELD[dialect]])
    assert '"additionalProperties": false' in schema and "minItems" not in schema


def test_the_decision_has_the_claims_and_neither_the_log_nor_the_output_has_the_key(guarded, upstream, capfd):
    answers_and_judges(upstream, FAULTY)
    guard, secret = guarded(), "made-up-8f3a"

    def post():
        return guard.post(
            f"/v1/chat/completions?key={secret}", json=guard.body(), headers={"api-key": secret}
        )

    found = guard.record(post()).describe()["faithfulness"]
    assert (found["checker"], found["score"], found["risk"]) == ("upstream m", 0.5, 1)
    assert [(c["text"], c["start"], c["supported"]) for c in found["claims"]] == [
        (ANSWER, 0, True),
        (INVENTED, len(ANSWER) + 1, False),
    ]
    answers_and_judges(upstream, GOOD, judge=lambda seen: (401, JSON, [{"error": f"Bad key {secret}"}]))
    guard.record(failed := post())
    assert (failed.status_code, reason(failed)) == (503, "check_failed")
    log = Path(guard.engine.url.database)
    kept = b"".join(file.read_bytes() for file in log.parent.glob(f"{log.name}*"))
    printed = "".join(capfd.readouterr())
    assert INVENTED.encode() in kept and "status 401" in printed
    assert secret.encode() not in kept + failed.content + printed.encode()


@pytest.mark.parametrize(("other", "deployment"), [(None, "big"), ("small", "small")])
def test_on_azure_the_path_names_the_model(guarded, upstream, other, deployment):
    answers_and_judges(upstream, GOOD)
    guard = guarded({"upstream_model": other})
    with openai.AzureOpenAI(azure_endpoint=guard.url, api_key="az", api_version="2024-10-21") as client:
        reply = client.chat.completions.create(model="big", messages=[], extra_body=guard.body(model="big"))
    (judging,) = judged(upstream)
    assert reply.choices[0].message.content == ANSWER
    assert judging.target == f"/openai/deployments/{deployment}/chat/completions?api-version=2024-10-21"
    assert (judging.header("api-key"), judging.json["model"]) == ("az", deployment)


def test_the_judge_gets_the_conversation_and_the_routing_and_nothing_else_of_the_request(guarded, upstream):
    answers_and_judges(upstream, GOOD)
    guard, routing = guarded(), {"provider": {"zdr": True}, "user": "u1"}
    history = [{"role": "user", "content": "I work full time."}, {"role": "assistant", "content": "Noted."}]
    body = guard.body(stop=["}"], max_tokens=5, **routing)
    body["messages"][:0] = history
    guard.post(json=body, headers={"idempotency-key": "once"})
    (judging,) = judged(upstream)
    assert material(judging)["conversation"] == history
    assert judging.json.keys() == {"model", "messages", "temperature", "response_format", *routing}
    assert judging.header("idempotency-key") is None


@pytest.mark.parametrize("settings", [{"faithfulness": {"mode": "monitor"}}, {"mode": "shadow"}])
def test_in_monitor_and_shadow_the_reply_does_not_wait_for_the_judge(guarded, upstream, settings):
    go_on = threading.Event()
    answers_and_judges(
        upstream, FAULTY, judge=lambda seen: (200, JSON, [go_on, *reply_to(seen, verdict(seen))[2]])
    )
    guard = guarded(**settings)
    reply = guard.post(json=guard.body(), headers={"authorization": "Bearer own"})
    assert INVENTED in reply.text
    go_on.set()
    assert guard.record(reply).findings.faithfulness.risk == 1
    assert [seen.header("authorization") for seen in judged(upstream)] == ["Bearer own"]


@pytest.mark.parametrize(
    ("draft", "why"), [(PHRASE, "model_abstained"), (f'Quote: "{INVENTED}"\n{INVENTED}', "quote_not_found")]
)
def test_what_is_withheld_already_costs_no_verdict(guarded, upstream, draft, why):
    answers_and_judges(upstream, draft)
    guard = guarded()
    assert (guard.record(guard.ask()).decision.reason, judged(upstream)) == (why, [])


def test_the_judge_does_not_read_the_bots_reasoning(guarded, upstream):
    answers_and_judges(upstream, f"<think>{INVENTED}</think>\n{GOOD}")
    assert reason(guarded().ask()) is None
    assert [material(seen)["answer"].strip() for seen in judged(upstream)] == [ANSWER]


@each_dialect
def test_a_second_draft_is_told_the_fault_and_judged_too(guarded, upstream, dialect):
    answers_and_judges(upstream, FAULTY, GOOD)
    assert ask(guarded(on_failure="retry"), dialect, stream=False).text == ANSWER
    assert [bool(material(seen)) for seen in upstream.requests] == [False, True, False, True]
    assert b"do not support these statements" in upstream.requests[2].body


@each_dialect
def test_sentences_leave_once_the_judge_has_passed_them(guarded, upstream, dialect):
    answers_and_judges(upstream, FAULTY)
    guard = guarded(streaming={"release": "sentence"})
    assert ask(guard, dialect, stream=True).text == f"{ANSWER}\n\n{guard.settings.streaming.notice}"


def test_a_long_stream_costs_few_calls_and_a_broken_judge_is_not_asked_at_each_sentence(guarded, upstream):
    guard, long = guarded(streaming={"release": "sentence"}), " ".join([ANSWER] * 20)
    answers_and_judges(upstream, QUOTE + long)
    assert ask(guard, "chat", stream=True).text == long
    assert len(judged(upstream)) <= 8
    upstream.requests.clear()
    answers_and_judges(upstream, QUOTE + long, judge=lambda seen: reply_to(seen, "Looks fine."))
    assert "check_failed" in guard.ask(stream=True).text
    assert len(judged(upstream)) == 2


@each_dialect
def test_its_tokens_are_counted_even_if_its_verdict_is_no_use(guarded, upstream, dialect):
    usage = {
        "chat": {"prompt_tokens": 700, "completion_tokens": 8, "prompt_tokens_details": {"cached_tokens": 9}},
        "responses": {"input_tokens": 700, "output_tokens": 8, "input_tokens_details": {"cached_tokens": 9}},
        "anthropic": {"input_tokens": 200, "cache_read_input_tokens": 500, "output_tokens": 8},
    }[dialect]
    answers_and_judges(
        upstream, GOOD, judge=lambda seen: (200, JSON, [reply_to(seen, "**yes**")[2][0] | {"usage": usage}])
    )
    guard = guarded()

    def tokens():
        return [
            guard.metric("guard_judge_tokens_total", judge="upstream", kind=k) for k in ("input", "output")
        ]

    read, written = tokens()
    with pytest.raises(Exception, match="faithfulness check could not run"):
        ask(guard, dialect, stream=False)
    assert tokens() == [read + 700, written + 8]


@each_dialect
def test_a_verdict_that_was_cut_off_is_an_error(guarded, upstream, dialect):
    def judge(seen):
        whole = json.dumps(reply_to(seen, verdict(seen))[2][0])
        for ended, cut in {"stop": "length", "completed": "incomplete", "end_turn": "max_tokens"}.items():
            whole = whole.replace(f'"{ended}"', f'"{cut}"')
        return 200, JSON, [whole.encode()]

    answers_and_judges(upstream, GOOD, judge=judge)
    with pytest.raises(Exception, match="faithfulness check could not run"):
        ask(guarded(), dialect, stream=False)


@each_dialect
@pytest.mark.parametrize(
    ("refused", "status", "message"),
    [
        (["schema"], 400, "Bad request"),
        (["schema"], 500, "Input should be 'text' or 'json_object', not 'json_schema'"),
        (["temperature"], 400, "Unsupported value: 'temperature' does not support 0 with this model."),
        (["schema", "temperature"], 422, "Extra inputs are not permitted"),
    ],
)
def test_what_a_model_refuses_is_left_out_from_then_on(guarded, upstream, dialect, refused, status, message):
    fields = {"schema": SCHEMA_FIELD[dialect], "temperature": "temperature"}

    def judge(seen):
        if any(fields[part] in seen.json for part in refused):
            return status, JSON, [{"error": {"message": message}}]
        return reply_to(seen, f"<think>Let me see.</think>\n```json\n{verdict(seen)}\n```")

    answers_and_judges(upstream, GOOD, FAULTY, judge=judge)
    guard = guarded()
    assert [ask(guard, dialect, stream=False).text for _ in range(2)] == [ANSWER, PHRASE]
    assert len(judged(upstream)) == len(refused) + 2
    assert [part for part, field in fields.items() if field not in upstream.requests[-1].json] == refused


def test_a_request_that_fails_for_another_reason_teaches_nothing(guarded, upstream):
    answers_and_judges(upstream, GOOD, judge=lambda seen: (400, JSON, [{"error": "The prompt is too long."}]))
    guard = guarded()
    assert reason(guard.ask()) == "check_failed"
    answers_and_judges(upstream, GOOD)
    assert reason(guard.ask()) is None
    assert {"response_format", "temperature"} <= upstream.requests[-1].json.keys()


@each_dialect
def test_a_rate_limit_on_the_requests_key_is_waited_out(guarded, upstream, dialect):
    times = []

    def judge(seen):
        times.append(time.monotonic())
        return reply_to(seen, verdict(seen)) if times[1:] else (429, [("retry-after-ms", "400")], [])

    answers_and_judges(upstream, GOOD, judge=judge)
    assert ask(guarded(), dialect, stream=False).text == ANSWER
    assert times[1] - times[0] >= 0.4


def test_one_keys_rate_limit_does_not_hold_up_the_next_request(guarded, upstream):
    answers_and_judges(upstream, GOOD, judge=lambda seen: (429, [("retry-after", "60")], []))
    guard = guarded()
    assert (reason(guard.ask()), len(judged(upstream))) == ("check_failed", 1)
    answers_and_judges(upstream, GOOD)
    assert reason(guard.ask()) is None


def test_a_judge_that_hangs_is_hung_up_on_and_may_fail_open(guarded, upstream):
    answers_and_judges(upstream, GOOD, judge=lambda seen: (200, JSON, [threading.Event()]))
    assert ask(guarded({"fail_open": True}, judge={"timeout": 0.3}), "chat", stream=False).text == ANSWER
    eventually(upstream.cancelled.is_set)


def test_a_cascade_asks_only_in_doubt_and_prefers_a_judge_that_is_named(guarded, upstream, local_risk):
    answers_and_judges(upstream, FAULTY)
    named = {"base_url": f"{upstream.url}/other", "model": "j"}
    guards = [guarded({"checker": "cascade"}, judge=judge) for judge in ({}, named)]
    names = [guard.record(guard.ask()).findings.faithfulness.checker for guard in guards]
    assert names == ["stand-in, then upstream m", "stand-in, then judge j"]
    assert [seen.target for seen in judged(upstream)] == ["/v1/chat/completions", "/other/chat/completions"]
    assert reason(guards[0].ask()) == "unfaithful"
    local_risk[0] = 0
    assert (reason(guards[0].ask()), len(judged(upstream))) == (None, 3)


@pytest.mark.parametrize("judge", [None, "j"])
def test_checks_that_wait_for_a_judge_hold_no_thread(guarded, upstream, local_risk, judge):
    go_on, many = threading.Event(), 40
    answers_and_judges(
        upstream, GOOD, judge=lambda seen: (200, JSON, [go_on, *reply_to(seen, verdict(seen))[2]])
    )
    guard = guarded({"checker": "cascade"}, judge={"base_url": upstream.url, "model": judge})
    with ThreadPoolExecutor(many) as pool:
        replies = [pool.submit(guard.ask, f"{QUESTION} ({number})") for number in range(many)]
        eventually(lambda: len(judged(upstream)) == many, 15)
        go_on.set()
    assert {reply.result().headers["x-guard-decision"] for reply in replies} == {"answer"}


def test_too_many_waiting_for_the_judge_are_refused(guarded, upstream):
    go_on = threading.Event()
    answers_and_judges(
        upstream, GOOD, judge=lambda seen: (200, JSON, [go_on, *reply_to(seen, verdict(seen))[2]])
    )
    guard = guarded(limits={"scoring_queue": 1})
    with ThreadPoolExecutor() as pool:
        first = pool.submit(guard.ask)
        eventually(lambda: judged(upstream))
        assert reason(guard.ask()) == "overloaded"
        go_on.set()
    assert reason(first.result()) is None


@pytest.mark.parametrize(("mode", "checker"), [("off", "stand-in"), ("monitor", "upstream m")])
def test_a_request_in_doubt_costs_tokens_only_if_the_judge_is_on(
    guarded, upstream, local_risk, mode, checker
):
    answers_and_judges(upstream, FAULTY)
    local_risk[0] = 1
    guard = guarded({"mode": mode}, gate={"below": "verify"})
    reply = guard.ask()
    assert (reason(reply), guard.record(reply).findings.faithfulness.checker) == ("unfaithful", checker)
    assert len(judged(upstream)) == (mode != "off")


@pytest.mark.parametrize(("model", "checker"), [(None, "stand-in"), ("j", "judge j")])
def test_where_there_is_no_request_to_borrow_another_checker_stands_in_and_says_so(
    guarded, upstream, local_risk, capfd, model, checker
):
    judge = {"base_url": upstream.url, "model": model}
    answers_and_judges(upstream, GOOD)
    with Guard(faithfulness={"checker": "upstream"}, judge=judge) as library:
        found = library.check(QUESTION, [LEAVE], ANSWER, only="faithfulness")["faithfulness"]
    assert found["checker"] == checker
    assert "sees no request to an LLM" in "".join(capfd.readouterr())

    said = {"answer": ANSWER, "sources": [{"text": LEAVE}]}
    upstream.script = lambda seen: (
        (200, JSON, [said]) if seen.target == "/chat" else reply_to(seen, verdict(seen))
    )
    guard = guarded(upstream={"kind": "app"}, judge=judge)
    assert (
        guard.record(guard.post("/chat", json={"question": QUESTION})).findings.faithfulness.checker
        == checker
    )
    assert "before an app the guard sees no request" in summary(guard.settings)


def test_the_defaults_borrow_nothing():
    assert (Settings().borrows, Settings(gate={"below": "verify"}).checker) == (False, "local")
