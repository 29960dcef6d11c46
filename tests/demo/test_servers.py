import httpx

from guard.demo.servers import started
from tests.support.replies import LEAVE, QUESTION


def test_the_demos_guard_gets_the_rerank_servers_key(upstream, monkeypatch):
    monkeypatch.setenv("GUARD_GATE__API_KEY", "rerank-key")
    upstream.sends({"results": [{"index": 0, "relevance_score": 0.01}]})
    checks = {"gate": {"url": upstream.url, "min_score": 0.5}, "faithfulness": {"mode": "off"}}
    request = {"messages": [{"role": "user", "content": QUESTION}], "guard": {"passages": [LEAVE]}}
    with started(checks, "any", f"{upstream.url}/v1") as servers:
        servers.wait()
        reply = httpx.post(f"{servers.guard_url}/chat/completions", json=request, timeout=60, trust_env=False)
    assert reply.headers["x-guard-reason"] == "low_relevance"
    assert {seen.header("authorization") for seen in upstream.requests} == {"Bearer rerank-key"}
