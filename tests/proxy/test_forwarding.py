import errno
import gzip
import json
import threading

import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.replies import ANSWER, GOOD, chat
from tests.support.servers import Served, eventually

NO_MODELS = {"gate": {"enabled": False}}


def test_hop_by_hop_headers_go_and_forwarded_ones_are_added(start, upstream):
    upstream.sends(b"", headers=[("connection", "x-hop"), ("x-hop", "1"), ("x-kept", "1")])
    sent = {"connection": "x-mine", "x-mine": "1", "proxy-authorization": "p", "x-forwarded-for": "192.0.2.1"}
    reply = start(**NO_MODELS).post("/other", headers=sent)
    [seen] = upstream.requests
    assert [seen.header(name) for name in sent if name != "connection"] == [
        None,
        None,
        "192.0.2.1, 127.0.0.1",
    ]
    assert (seen.header("content-type"), "x-hop" in reply.headers, reply.headers["x-kept"]) == (
        None,
        False,
        "1",
    )


def test_one_users_cookie_is_never_sent_for_another(start, upstream):
    upstream.sends(b"", headers=[("set-cookie", "session=ann")])
    guard = start(upstream={"url": upstream.url.replace("127.0.0.1", "localhost")}, **NO_MODELS)
    guard.post("/login")
    guard.post("/page", headers={"cookie": "theme=dark"})
    assert upstream.requests[1].header("cookie") == "theme=dark"


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/other"])
def test_a_long_cookie_and_an_unheard_of_status_pass_as_they_came(start, upstream, path):
    cookie, guard = "session=" + "x" * 20_000, start(**NO_MODELS)
    for status in (200, 999):
        upstream.sends(*chat(GOOD, stream=False), status=status, headers=[("set-cookie", cookie)])
        reply = httpx.post(guard.url + path, json=guard.body(), trust_env=False)
        assert (reply.status_code, reply.headers["set-cookie"]) == (status, cookie)


def test_gzip_in_several_members_is_read_whole_both_ways(start, upstream):
    def members(value):
        data = json.dumps(value).encode()
        return b"".join(gzip.compress(data[at : at + 50]) for at in range(0, len(data), 50))

    guard, packed = start(**NO_MODELS), {"content-encoding": "gzip"}
    upstream.sends(members(chat(GOOD, stream=False)[0]), headers=packed.items())
    reply = guard.post(content=members(guard.body()), headers=packed)
    assert reply.json()["choices"][0]["message"]["content"] == ANSWER


@pytest.mark.parametrize("number", [b"1e999", b"-1e999", b"123456789012345678901234567890"])
def test_a_number_past_the_usual_range_stays_json_both_ways(start, upstream, number):
    def with_number(value):
        return json.dumps(value).encode()[:-1] + b',"note":"\\"Infinity","huge":%s}' % number

    guard = start(**NO_MODELS)
    upstream.sends(with_number(chat(GOOD, stream=False)[0]))
    reply = guard.post(content=with_number(guard.body()))
    assert guard.record(reply).answer == ANSWER
    for body in (upstream.requests[0].body, reply.content):
        assert b'"note":"\\"Infinity","huge":%s' % number in body


def test_running_out_of_sockets_is_not_blamed_on_the_upstream(start, monkeypatch):
    async def exhausted(*arguments):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr("guard.proxy.forwarder.Forwarder._send", exhausted)
    reply = start(**NO_MODELS).ask()
    assert (reply.status_code, reply.headers["x-guard-reason"]) == (503, "overloaded")


def test_a_redirect_is_left_to_the_client_and_leads_back_through_the_guard(start, upstream):
    upstream.sends(b"", status=307, headers=[("location", f"{upstream.url}/v2/chat/completions")])
    reply = start(**NO_MODELS).ask()
    assert (reply.status_code, reply.headers["location"], len(upstream.requests)) == (
        307,
        "/v2/chat/completions",
        1,
    )


def test_an_unguarded_reply_keeps_its_compression_and_flows_at_once(start, upstream):
    body, go_on = gzip.compress(b"as it came"), threading.Event()
    upstream.sends(body[:9], go_on, body[9:], headers=[("content-encoding", "gzip")])
    with start(**NO_MODELS).stream("/v1/audio/speech") as reply:
        chunks = reply.iter_raw()
        first = next(chunks)
        go_on.set()
        assert first + b"".join(chunks) == body


def test_an_upload_reaches_the_upstream_before_it_ends_and_has_no_size_limit(start):
    sizes = []

    async def sink(scope, receive, send):
        while (message := await receive()).get("more_body"):
            sizes.append(len(message["body"]))
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"%d" % (sum(sizes) + len(message["body"]))})

    def upload():
        yield b"x" * 5000
        eventually(lambda: sizes, 10)
        yield b"x" * 5000

    served = Served(sink)
    guard = start(upstream={"url": served.url}, limits={"body_bytes": 100}, **NO_MODELS)
    assert guard.post("/v1/files", content=upload()).text == "10000"
    served.stop()


def test_no_request_can_choose_the_upstream(start, upstream, dead_port):
    guard, other = start(upstream={"url": f"{upstream.url}/base"}, **NO_MODELS), f"127.0.0.1:{dead_port}"
    for target in (f"//{other}/x", f"/@{other}/x", "/../x", f"/http://{other}/x"):
        headers = {"host": other, "x-forwarded-host": other}
        assert guard.post("/", extensions={"target": target.encode()}, json={}, headers=headers).is_success
    assert [seen.target[:6] for seen in upstream.requests] == ["/base/"] * 4


def test_keys_never_reach_a_log(start, upstream, dead_port, capfd, caplog):
    guard = start(upstream={"url": f"http://127.0.0.1:{dead_port}?key=hidden1"}, **NO_MODELS)
    reply = guard.post(
        "/v1/chat/completions?key=hidden2", json=guard.body(), headers={"authorization": "hidden3"}
    )
    assert "hidden" not in "".join((reply.text, repr(guard.record(reply)), *capfd.readouterr()))


def test_a_browser_can_read_an_abstention_only_from_an_origin_that_the_upstream_allows(start, upstream):
    def script(seen):
        allowed = [("access-control-allow-origin", "https://ours.example")]
        return 200, allowed * (seen.header("origin") == "https://ours.example"), chat(GOOD, stream=False)

    upstream.script, guard = script, start()
    for question, origin in (
        ("Who won?", "ours"),
        ("Who won?", "ours"),
        ("How much leave?", "ours"),
        ("Who won?", "x"),
    ):
        reply = guard.post(json=guard.body(question), headers={"origin": f"https://{origin}.example"})
        assert reply.headers.get_list("access-control-allow-origin") == ["https://ours.example"] * (
            origin == "ours"
        )
        assert ("x-guard-id" in reply.headers.get("access-control-expose-headers", "")) == (origin == "ours")
    assert [seen.method for seen in upstream.requests] == ["OPTIONS", "POST", "OPTIONS"]


def test_a_websocket_is_refused_unless_it_is_listed_or_nothing_is_enforced(start):
    async def echo(socket):
        await socket.accept()
        await socket.send_text((await socket.receive_text()).upper())
        await socket.close(4001)

    def talk(guard, path):
        with connect(guard.url.replace("http", "ws") + path, proxy=None) as socket:
            socket.send("hi")
            return list(iter(socket.recv, "HI")) == []

    served = Served(Starlette(routes=[WebSocketRoute("/{name}", echo)]))
    guard = start(upstream={"url": served.url, "websockets": ["/status"]}, **NO_MODELS)
    with pytest.raises(InvalidStatus):
        talk(guard, "/realtime")
    assert talk(guard, "/status")
    assert talk(start(mode="shadow", upstream={"url": served.url}, **NO_MODELS), "/realtime")
    served.stop()
