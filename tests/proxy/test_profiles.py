import pytest
from pydantic import ValidationError

from guard.core.settings import Settings
from tests.support.replies import ANSWER, GOOD, PHRASE


def said(reply):
    return reply.json()["choices"][0]["message"]["content"]


def test_each_profile_has_its_own_upstream_phrase_threshold_and_label(start, upstream):
    upstream.says(GOOD)
    guard = start(
        profiles={
            "hr": {
                "prefix": "/hr",
                "upstream": {"url": upstream.url + "/people"},
                "abstain": {"phrase": "Ask HR."},
            },
            "strict": {"models": ["legal-*"], "gate": {"min_score": 99}},
        }
    )
    before = guard.metric("guard_requests_total", profile="hr")
    assert said(guard.post("/hr/v1/chat/completions", json=guard.body())) == ANSWER
    assert upstream.requests[0].target == "/people/v1/chat/completions"
    assert said(guard.post("//%48R/v1/chat/completions", json=guard.body("Who won?"))) == "Ask HR."
    assert guard.metric("guard_requests_total", profile="hr") == before + 2
    assert said(guard.post("/hrx/v1/chat/completions", json=guard.body("Who won?"))) == PHRASE
    strict = guard.ask(model="legal-2")
    assert (said(strict), guard.record(strict).profile, said(guard.ask())) == (PHRASE, "strict", ANSWER)


def test_a_request_for_no_profile_gets_a_clear_error_without_a_default_upstream(start, upstream):
    guard = start(
        upstream={"url": None}, profiles={"hr": {"prefix": "/hr", "upstream": {"url": upstream.url}}}
    )
    for reply in (guard.ask(), guard.post("/v1/models", "GET")):
        assert (reply.status_code, "No profile" in reply.text) == (400, True)


def test_an_end_user_cannot_choose_a_profile_by_naming_a_model(start, upstream):
    upstream.sends({"answer": "Spain won.", "sources": []})
    guard = start(upstream={"kind": "app"}, profiles={"loose": {"models": ["x"], "mode": "shadow"}})
    assert guard.post("/chat", json={"question": "Who won?", "model": "x"}).json()["answer"] == PHRASE


@pytest.mark.parametrize(
    "profiles",
    [{"a": {}}, {"default": {"prefix": "/a"}}, {"a": {"prefix": "/a"}, "b": {"prefix": "/A/"}}],
)
def test_a_profile_that_no_request_could_reach_is_an_error(profiles):
    with pytest.raises(ValidationError):
        Settings(profiles=profiles)
