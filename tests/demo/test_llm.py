import openai
import pytest
from fastapi.testclient import TestClient

from guard.demo.llm import Completion, create_app, kept_on_disk

HELLO = [{"role": "user", "content": [{"type": "text", "text": "hello"}]}]


class Echo:
    calls = 0

    def __call__(self, conversation, max_tokens):
        self.calls += 1
        return Completion(conversation[-1][1][:max_tokens], "stop", 3, 2)


def completions(model):
    http = TestClient(create_app(model, "echo"))
    return openai.OpenAI(base_url="http://testserver/v1", api_key="none", http_client=http).chat.completions


def test_the_sdk_reads_plain_and_streamed_replies_and_a_repeated_prompt_is_generated_once():
    model = Echo()
    chat = completions(model)
    assert chat.create(model="echo", messages=HELLO).choices[0].message.content == "hello"
    chunks = chat.create(model="echo", messages=HELLO, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "hello"
    assert model.calls == 1


def test_a_bad_request_is_told_the_field():
    with pytest.raises(openai.BadRequestError, match="messages"):
        completions(Echo()).create(model="echo", messages=[])


def test_a_kept_reply_serves_only_the_same_model_prompt_and_limit(tmp_path):
    model = Echo()
    for name, text, limit in [("a", "hi", 9), ("b", "hi", 9), ("a", "ho", 9), ("a", "hi", 1)] * 2:
        assert kept_on_disk(model, name, tmp_path)((("user", text),), limit).text == text[:limit]
    assert model.calls == 4
