from collections import Counter

import openai
import pytest

from tests.support.process import serving
from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, QUOTE

CASES = [
    ("", QUESTION, [LEAVE], GOOD),
    ("no_context", QUESTION, [], GOOD),
    ("low_relevance", "Who won the cup?", [LEAVE], GOOD),
    ("model_abstained", QUESTION, [LEAVE], "Sorry, the documents do not say."),
    ("quote_missing", QUESTION, [LEAVE], ANSWER),
    ("quote_not_found", QUESTION, [LEAVE], GOOD.replace("25", "30")),
    ("unfaithful", QUESTION, [LEAVE], QUOTE + "Full-time staff get no paid leave."),
]


@pytest.mark.parametrize("workers", [1, 2])
def test_the_sdk_gets_each_result_and_metrics_count_each_request_once(tmp_path, upstream, workers):
    settings = {"upstream": {"url": upstream.url}, "faithfulness": {"mode": "enforce"}}
    with serving(tmp_path, server={"workers": workers}, **settings) as guard:
        # A new connection each time, so that both workers get some.
        client = openai.OpenAI(
            base_url=guard.url + "/v1", api_key="k", max_retries=0, default_headers={"connection": "close"}
        )

        def ask(question, passages, stream):
            messages = [{"role": "user", "content": question}]
            return client.chat.completions.with_raw_response.create(
                model="m", messages=messages, stream=stream, extra_body={"guard": {"passages": passages}}
            )

        sent = Counter()
        for stream in (False, True):
            for reason, question, passages, draft in CASES:
                upstream.says(draft)
                raw = ask(question, passages, stream)
                if stream:
                    text = "".join(chunk.choices[0].delta.content or "" for chunk in raw.parse())
                else:
                    text = raw.parse().choices[0].message.content
                sent[reason] += 1
                assert text == (PHRASE if reason else ANSWER)
                assert guard.metric("guard_requests_total", reason=reason) == sent[reason]
            upstream.sends({"error": {"message": "slow down"}}, status=429)
            with pytest.raises(openai.RateLimitError, match="slow down"):
                ask(QUESTION, [LEAVE], stream)
        assert guard.metric("guard_requests_total", reason="upstream_error") == 2
        assert guard.metric("guard_requests_total") == sent.total() + 2
        logged = guard.http.get(f"{guard.admin}/api/decisions/{raw.headers['x-guard-id']}").json()
        assert (logged["reason"], logged["question"]) == ("unfaithful", QUESTION)
    assert "faithfulness enforced" in (tmp_path / "stderr").read_text()
