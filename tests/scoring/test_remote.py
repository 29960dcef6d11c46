import threading
import time

import pytest

from guard.core.errors import ModelError
from guard.core.settings import Gate
from guard.scoring.remote import RemoteReranker


def ranked(*pairs, key="relevance_score"):
    return [{"index": index, key: score} for index, score in pairs]


def test_the_cohere_shape_is_one_request_and_scores_return_in_the_texts_order(upstream):
    upstream.sends({"results": ranked((1, 0.9), (0, 0))})
    reranker = RemoteReranker(Gate(url=f"{upstream.url}/v2/", model="rerank-3", api_key="key"))
    assert reranker.score("q", ["a", "b\ud83d"]) == [0, 0.9]
    [seen] = upstream.requests
    assert (seen.target, seen.header("authorization")) == ("/v2/rerank", "Bearer key")
    assert seen.json == {"model": "rerank-3", "query": "q", "documents": ["a", "b?"], "top_n": 2}


def test_tei_has_its_own_shape(upstream):
    upstream.sends(b'[{"index": 1, "score": 0.9}, {"index": 0, "score": 0.1}]')
    assert RemoteReranker(Gate(url=f"{upstream.url}/rerank", api="tei")).score("q", ["a", "b"]) == [0.1, 0.9]
    [seen] = upstream.requests
    assert (seen.target, seen.json) == ("/rerank", {"query": "q", "texts": ["a", "b"], "truncate": True})


@pytest.mark.parametrize(
    "reply",
    [
        b"<html>",
        b'{"results": [',
        {"results": ranked((0, 1))},
        {"results": ranked((0, 1), (0, 1))},
        {"results": ranked((0, 1), (-1, 1))},
        *({"results": ranked((0, 1), (1, bad))} for bad in (None, "high", True, float("nan"), float("inf"))),
    ],
)
def test_a_nonsense_reply_is_an_error(upstream, reply):
    upstream.sends(reply)
    with pytest.raises(ModelError, match=r"Check gate\."):
        RemoteReranker(Gate(url=upstream.url)).score("q", ["a", "b"])


def test_a_refusal_a_stall_and_a_dead_server_each_name_their_setting(upstream, dead_port):
    upstream.sends({}, status=401)
    with pytest.raises(ModelError, match=r"gate\.api_key"):
        RemoteReranker(Gate(url=upstream.url)).score("q", ["a"])
    upstream.sends(b"{", threading.Event())
    with pytest.raises(ModelError, match=r"gate\.timeout"):
        RemoteReranker(Gate(url=upstream.url, timeout=0.1)).score("q", ["a"])
    with pytest.raises(ModelError, match=r"gate\.url") as raised:
        RemoteReranker(Gate(url=f"http://me:secret@127.0.0.1:{dead_port}?key=secret")).score("q", ["a"])
    assert "secret" not in str(raised.value)


def test_a_busy_server_is_asked_again_when_it_says_and_left_alone_until_then(upstream):
    replies = [(429, [("retry-after-ms", "50")], []), (200, [], [{"results": ranked((0, 1))}])]
    times = []
    upstream.script = lambda seen: times.append(time.monotonic()) or replies.pop(0)
    reranker = RemoteReranker(Gate(url=upstream.url, timeout=60))
    assert reranker.score("q", ["a"]) == [1]
    assert times[1] - times[0] >= 0.05

    upstream.sends({}, status=503, headers=[("retry-after", "120")])
    for _ in range(2):
        with pytest.raises(ModelError, match="is busy"):
            reranker.score("q", ["a"])
    assert len(upstream.requests) == 3
