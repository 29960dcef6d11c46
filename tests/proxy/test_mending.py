"""`on_failure: trim` and `flag`, in every way that a reply can leave."""

import json
import threading

import pytest

from guard import Guard
from guard.core.errors import ModelError
from guard.core.settings import Mending, Settings
from guard.evals.targets import recorded
from guard.files.export import exported, write_csv
from guard.files.rows import Row, read_rows
from guard.runtime.replay import case_of_row
from guard.store.schema import tallies
from tests.support.judging import FAULTY, answers_and_judges, judged, material
from tests.support.replies import (
    ANSWER,
    GOOD,
    LEAVE,
    PHRASE,
    QUESTION,
    QUOTE,
    chat,
    messages,
    pieces,
    reply_to,
    sse,
)
from tests.support.scripted import Marked
from tests.support.sdks import ask, claude

pytestmark = pytest.mark.usefixtures("scripted")

STRICT = {"faithfulness": {"mode": "enforce"}}
BAD, EXPIRY = "You also get a unicorn.", "Unused leave expires on 31 March."
LINK = "See https://people.brightloaf.co.uk/leave for more."
DRAFT = f"{GOOD} {BAD} {EXPIRY}"
REST, NOTICE = f"{ANSWER} {EXPIRY}", f"\n\n{Mending().notice}"
MENDED = {"trim": REST + NOTICE, "flag": f"{ANSWER} [unverified: {BAD}] {EXPIRY}"}
OFF_THE_POINT = f"{QUOTE}Full-time staff get 25 days of unicorn leave. {EXPIRY}"
STEPS = f"{GOOD}\n1. Ask your manager.\n2. Feed the unicorn.\n3. Take your leave."


def text_of(reply):
    return reply.json()["choices"][0]["message"]["content"]


@pytest.mark.parametrize("kind", MENDED)
@pytest.mark.parametrize(("stream", "release"), [(False, "hold"), (True, "hold"), (True, "sentence")])
def test_one_bad_sentence_does_not_cost_the_good_ones(start, upstream, kind, stream, release):
    guard, thought = start(on_failure=kind, streaming={"release": release}, **STRICT), "<think>Hm.</think>\n"
    for dialect in ("chat", "responses", "anthropic"):
        for draft, got in (
            (DRAFT, MENDED[kind]),
            (f"{thought}{ANSWER} {BAD} {EXPIRY}\n{QUOTE}", thought + MENDED[kind]),
            (GOOD, ANSWER),
        ):
            upstream.says(draft)
            assert ask(guard, dialect, stream).text == got


@pytest.mark.parametrize("kind", MENDED)
def test_a_mended_answer_is_counted_logged_and_exported(start, upstream, kind):
    upstream.says(DRAFT)
    guard = start(on_failure=kind, **STRICT)
    before = guard.metric("guard_mends_total", kind=kind, mode="enforce")
    reply = guard.ask()
    assert (reply.headers["x-guard-decision"], reply.headers["x-guard-mended"]) == ("answer", kind)
    assert guard.metric("guard_mends_total", kind=kind, mode="enforce") == before + 1
    record = guard.record(reply)
    assert record.describe().items() >= {"decision": "answer", "reason": None, "mended": kind}.items()
    row = exported(record, {})
    assert (row["mended"], row["answer"]) == (kind, f"{ANSWER} {BAD} {EXPIRY}")
    assert row["delivered"] == (REST if kind == "trim" else None)
    assert recorded(Row(line=1, **row)).text == (row["delivered"] or row["answer"])


@pytest.mark.parametrize(
    ("mode", "kind", "detector"),
    [("enforce", "trim", "clear"), ("enforce", "flag", "flagged"), ("shadow", "trim", "flagged")],
)
def test_the_rates_go_by_what_the_user_got(start, upstream, mode, kind, detector):
    upstream.says(DRAFT)
    guard = start(mode=mode, on_failure=kind, **STRICT)
    reply = guard.ask()
    assert guard.record(reply).decision.mended == kind
    assert text_of(reply) == (DRAFT if mode == "shadow" else MENDED[kind])
    with guard.engine.connect() as connection:
        counted = connection.execute(tallies.select()).one()
    assert (counted.decision, counted.detector) == ("answer", detector)


def test_an_invented_link_is_mended_while_claims_are_only_monitored(start, upstream):
    upstream.says(f"{GOOD} {LINK} {BAD}")
    guard = start(on_failure="trim", faithfulness={"mode": "monitor"})
    reply = guard.ask()
    assert text_of(reply) == f"{ANSWER} {BAD}{NOTICE}"
    record = guard.record(reply)
    assert (record.delivered, record.risk) == (f"{ANSWER} {BAD}", pytest.approx(0.99))


def test_an_invented_link_does_not_hide_an_unsupported_claim(start, upstream):
    upstream.says(f"{GOOD} {LINK} {BAD}")
    assert text_of(start(on_failure="trim", **STRICT).ask()) == ANSWER + NOTICE
    marked = text_of(start(on_failure="flag", mend={"mark": "~~{text}~~"}, **STRICT).ask())
    assert marked == f"{ANSWER} ~~{LINK}~~ ~~{BAD}~~"


def test_a_trim_abstains_where_the_rest_would_not_do(start, upstream):
    guard = start(on_failure="trim", **STRICT)
    for draft in (QUOTE + BAD, OFF_THE_POINT, STEPS):
        upstream.says(draft)
        reply = guard.ask()
        assert (text_of(reply), reply.headers["x-guard-reason"]) == (PHRASE, "unfaithful")
        assert "x-guard-mended" not in reply.headers and not guard.record(reply).decision.mended


@pytest.mark.parametrize("kind", MENDED)
def test_a_false_quote_and_json_are_never_mended(start, upstream, kind):
    guard = start(on_failure=kind, **STRICT)
    upstream.says(f'Quote: "Staff get a car."\n{ANSWER} {BAD}', json.dumps({"a": ANSWER, "b": BAD}))
    replies = guard.ask(), guard.ask(response_format={"type": "json_object"})
    assert [reply.headers["x-guard-reason"] for reply in replies] == ["quote_not_found", "unfaithful"]


def test_a_check_that_breaks_on_the_way_is_an_error(start, upstream, monkeypatch):
    def broken(*_):
        raise ModelError("It is down.")

    monkeypatch.setattr(Marked, "weigh", broken)
    upstream.says(f"{GOOD} {LINK}")
    for kind in MENDED:
        assert start(on_failure=kind, **STRICT).ask().headers["x-guard-reason"] == "check_failed"


def test_in_doubt_a_reply_with_nothing_sound_is_withheld_and_not_flagged(start, upstream, monkeypatch):
    monkeypatch.setattr("guard.checks.gate.check._second_opinion", lambda *_: True)
    guard = start(on_failure="flag", gate={"min_score": 100, "below": "verify"})
    before = guard.metric("guard_gate_doubts_total", decision="abstain")
    upstream.says(QUOTE + BAD, DRAFT)
    replies = guard.ask(), guard.ask()
    assert list(map(text_of, replies)) == [PHRASE, MENDED["flag"]]
    assert guard.metric("guard_gate_doubts_total", decision="abstain") == before + 1
    assert exported(guard.record(replies[0]), {})["gate_doubtful"] is True


def test_each_choice_is_mended_by_itself(start, upstream):
    upstream.sends(*chat([GOOD, DRAFT, QUOTE + BAD], False))
    reply = start(on_failure="trim", **STRICT).ask(n=3)
    assert [each["message"]["content"] for each in reply.json()["choices"]] == [
        ANSWER,
        MENDED["trim"],
        PHRASE,
    ]
    assert reply.headers["x-guard-mended"] == "trim"


def test_a_kept_quote_stays(start, upstream):
    upstream.says(DRAFT)
    guard = start(on_failure="trim", citation={"keep_quote": True}, mend={"notice": "(Gekürzt.)"}, **STRICT)
    assert text_of(guard.ask()) == f"{QUOTE}{REST}\n\n(Gekürzt.)"


def test_the_judge_is_asked_once(start, upstream):
    answers_and_judges(upstream, FAULTY)
    guard = start(on_failure="trim", faithfulness={"mode": "enforce", "checker": "upstream"})
    assert (text_of(guard.ask()), len(judged(upstream))) == (ANSWER + NOTICE, 1)


def test_the_first_sentence_leaves_while_the_model_is_still_writing(start, upstream):
    chunks, go_on = chat(DRAFT, stream=True), threading.Event()
    upstream.sends(*chunks[:-4], go_on, *chunks[-4:], type="text/event-stream")
    guard, seen = start(on_failure="trim", streaming={"release": "sentence"}, **STRICT), ""
    for chunk in guard.openai.chat.completions.create(
        model="m", messages=[], stream=True, extra_body=guard.body()
    ):
        seen += chunk.choices[0].delta.content or ""
        if seen == ANSWER:
            go_on.set()
    assert go_on.is_set() and seen == MENDED["trim"]


def test_a_released_stream_that_cannot_be_trimmed_is_cut_short(start, upstream):
    upstream.says(STEPS)
    guard = start(on_failure="trim", streaming={"release": "sentence", "notice": "[Cut.]"}, **STRICT)
    assert ask(guard, "chat", stream=True).text == f"{ANSWER}\n1. Ask your manager.\n\n[Cut.]"


def test_text_that_has_left_is_never_said_to_be_mended(start, upstream):
    """The judge passes the first sentence alone, and faults it once it has read the whole."""

    def judge(seen):
        return reply_to(seen, json.dumps({"unsupported": [ANSWER] * (EXPIRY in material(seen)["answer"])}))

    answers_and_judges(upstream, f"{GOOD} {EXPIRY}", judge=judge)
    checked = {"mode": "enforce", "checker": "upstream"}
    guard = start(on_failure="flag", streaming={"release": "sentence"}, faithfulness=checked)
    record = guard.record(guard.ask(stream=True))
    assert (record.decision.reason, record.decision.mended, record.delivered) == ("unfaithful", None, ANSWER)


def test_a_block_that_a_trim_empties_leaves_an_anthropic_stream(start, upstream):
    whole = messages(ANSWER, False)[0] | {"content": []}
    events = [{"type": "message_start", "message": whole}]
    for at, text in enumerate([QUOTE + ANSWER + " ", BAD + " ", EXPIRY]):
        events += [
            {"type": "content_block_start", "index": at, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": at, "delta": {"type": "text_delta", "text": text}},
            {"type": "content_block_stop", "index": at},
        ]
    upstream.sends(*sse(*events, {"type": "message_stop"}, named=True), type="text/event-stream")
    guard = start(on_failure="trim", **STRICT)
    with claude(guard) as client:
        said, given = [{"role": "user", "content": QUESTION}], {"guard": {"passages": [LEAVE]}}
        with client.messages.stream(model="m", messages=said, max_tokens=9, extra_body=given) as stream:
            assert [block.text for block in stream.get_final_message().content] == [
                ANSWER + " ",
                EXPIRY + NOTICE,
            ]


@pytest.mark.parametrize("kind", MENDED)
def test_an_app_keeps_its_sources_and_no_copy_of_the_draft(start, upstream, kind):
    draft, sources = f"{ANSWER} {BAD} {EXPIRY}", [{"text": LEAVE}]
    guard = start(upstream={"kind": "app"}, on_failure=kind, **STRICT)
    upstream.sends({"answer": draft, "sources": sources, "history": [QUESTION, draft]})
    got = guard.post("/chat", json={"question": QUESTION}).json()
    assert got == {"answer": MENDED[kind], "sources": sources, "history": [QUESTION, MENDED[kind]]}

    events = [*({"answer": piece} for piece in pieces(draft, 9)), {"sources": sources}]
    upstream.sends(*sse(*events), type="text/event-stream")
    lines = guard.post("/chat", json={"question": QUESTION}).text.split("data: ")[1:]
    assert "".join(json.loads(line).get("answer", "") for line in lines) == MENDED[kind]


@pytest.mark.parametrize("kind", MENDED)
def test_the_library_and_a_replay_agree_with_the_proxy(start, upstream, tmp_path, kind):
    guard = start(on_failure=kind, **STRICT)
    structured = {"response_format": {"type": "json_object"}}
    drafts = [(draft, {}) for draft in (DRAFT, f"{GOOD} {LINK}", OFF_THE_POINT, STEPS, GOOD)]
    with Guard(guard.settings) as library:
        for draft, fields in [*drafts, (json.dumps({"a": ANSWER, "b": BAD}), structured)]:
            upstream.says(draft)
            reply = guard.ask(**fields)
            logged = guard.record(reply)
            with (tmp_path / "log.csv").open("w", newline="") as stream:
                write_csv([exported(logged, {})], stream)
            (row,) = read_rows(tmp_path / "log.csv")
            replayed = library.record(case_of_row(row, guard.settings)).result()
            assert (replayed.decision, replayed.findings.mend) == (logged.decision, logged.findings.mend)
            if not fields:
                checked = library.check(QUESTION, [LEAVE], draft)
                assert (checked["reason"], checked["mended"]) == (
                    logged.decision.reason,
                    logged.decision.mended,
                )
                assert checked.get("mended_answer") == (text_of(reply) if checked["mended"] else None)


@pytest.mark.parametrize("mark", ["unverified", "{text}", "{text} {text}"])
def test_a_mark_that_would_not_show_the_words_is_refused(mark):
    with pytest.raises(ValueError, match="and a mark beside it"):
        Settings(mend={"mark": mark})
