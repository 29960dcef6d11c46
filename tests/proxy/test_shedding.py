"""Overload, on a clock of the test's own or with checks that wait for the test."""

import heapq
import json
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from guard.core.findings import Relevance
from guard.pipeline import lanes
from guard.proxy.admission import ALWAYS_ADMITTED
from guard.proxy.shedding import BURST, Shedding
from guard.runtime import scorers
from tests.proxy.test_limits import connection, head, hitting
from tests.support.replies import ANSWER, GOOD
from tests.support.servers import eventually

COST = 0.1


def simulate(arrivals, upstream_seconds):
    """One core, and a check after the upstream has replied. Each wait, or None for a refusal."""
    shedding, waits, free_at, under_way, queued = Shedding(cores=1), [], 0, deque(), []
    shedding.finished(COST)
    for now in arrivals:
        while under_way and under_way[0] <= now:
            under_way.popleft()
        while queued and queued[0][0] <= now:
            heapq.heappop(queued)
        if shedding.is_late(now, COST * sum(ready <= now for _, ready in queued), target=1):
            waits.append(None)
            continue
        begins = max(free_at, ready := now + upstream_seconds)
        under_way.append(free_at := begins + COST)
        heapq.heappush(queued, (begins, ready))
        shedding.admitted(now, len(under_way))
        waits.append(begins - ready)
    return waits


@pytest.mark.parametrize("upstream_seconds", [0, 1, 2, 5])
@pytest.mark.parametrize("times", [2, 10])
def test_past_capacity_waits_stay_short_the_core_stays_busy_and_calm_returns(times, upstream_seconds):
    spike = [at * COST / times for at in range(300 * times)]
    waits = simulate([*spike, *(31 + at * COST * 2 for at in range(20))], upstream_seconds)
    served = [wait for wait in waits[: len(spike)] if wait is not None]
    assert max(served) <= BURST + COST
    assert max(served[-150:]) <= 1 + COST
    assert len(served) >= 270
    assert None not in waits[len(spike) :]


def test_a_queue_that_refusals_have_emptied_lets_in_no_second_burst():
    shedding = Shedding(cores=1)
    assert [shedding.is_late(now, 2, target=1) for now in (0, BURST + 1)] == [False, True]
    assert not shedding.is_late(BURST + 2, 0, target=1)
    assert shedding.is_late(BURST + 3, 2, target=1)
    assert not shedding.is_late(2 * BURST + 4, 0, target=1)
    assert not shedding.is_late(2 * BURST + 5, 2, target=1)


def test_bursts_that_the_core_can_clear_are_let_in_whole():
    assert None not in simulate([4 * burst for burst in range(10) for _ in range(39)], 0)


@contextmanager
def jammed(guard, monkeypatch):
    """Enough requests are stuck in the gate that some of them queue. Yields the questions scored."""
    go_on, asked = threading.Event(), []

    def stuck(settings, turn, enough):
        asked.append(turn.question)
        go_on.wait(60)
        return Relevance(9, "stuck")

    monkeypatch.setattr(scorers, "relevance_of", stuck)
    with ThreadPoolExecutor(ALWAYS_ADMITTED) as pool:
        replies = [pool.submit(guard.ask) for _ in range(ALWAYS_ADMITTED)]
        try:
            eventually(lambda: guard.runtime._lanes._scoring["gate"].load == ALWAYS_ADMITTED)
            # Any wait at all is now too long.
            limits = guard.settings.limits.model_copy(update={"wait_seconds": 1e-9})
            guard.runtime._use(guard.settings.model_copy(update={"limits": limits}))
            yield asked
        finally:
            go_on.set()
            guard.runtime._use(guard.settings)
        assert {reply.result().status_code for reply in replies} == {200}


ONE_THREAD = {"server": {"workers": 1000}}


def test_a_refusal_stops_monitoring_for_a_while_though_the_queues_empty(
    scripted, start, upstream, monkeypatch
):
    monkeypatch.setattr(lanes, "_PRESSED_SECONDS", 600)
    upstream.says(GOOD)
    guard = start(**ONE_THREAD, audit={"rate": 0}, faithfulness={"mode": "monitor"})
    assert guard.record(guard.ask()).findings.faithfulness
    with jammed(guard, monkeypatch):
        assert guard.ask().status_code == 503
    later = guard.record(guard.ask())
    assert later.decision.delivers
    assert later.findings.faithfulness is None


def test_a_request_that_would_wait_is_refused_before_its_body_is_read(scripted, start, upstream, monkeypatch):
    upstream.says(GOOD)
    guard = start(**ONE_THREAD)
    with jammed(guard, monkeypatch):
        with connection(guard) as client, hitting(guard, "wait_seconds"):
            client.sendall(head(500))
            said = client.recv(4096)
        assert said.startswith(b"HTTP/1.1 503")
        assert b"retry-after: 1" in said
        assert guard.record(guard.ask()).decision.reason == "overloaded"
        assert upstream.requests == []
        assert guard.post("/v1/embeddings", json={}).status_code == 200
    assert guard.ask().headers["x-guard-decision"] == "answer"


@pytest.mark.parametrize(("mode", "reason"), [("shadow", "overloaded"), ("off", None)])
def test_a_bot_that_is_not_enforced_loses_its_checks_and_never_its_request(
    scripted, start, upstream, monkeypatch, mode, reason
):
    upstream.says(GOOD)
    guard = start(profiles={"other": {"models": ["other"], "mode": mode}}, audit={"rate": 0}, **ONE_THREAD)
    with jammed(guard, monkeypatch):
        assert guard.ask().status_code == 503
        reply = guard.ask(model="other")
        assert reply.json()["choices"][0]["message"]["content"] == GOOD
        assert reason is None or guard.record(reply).decision.reason == reason


def test_a_check_that_fails_open_is_dropped_in_place_of_the_request(scripted, start, upstream, monkeypatch):
    upstream.says(GOOD)
    guard = start(gate={"fail_open": True}, **ONE_THREAD)
    monkeypatch.setattr("guard.proxy.admission._TURNS", 0)
    with jammed(guard, monkeypatch), hitting(guard, "wait_seconds"):
        assert guard.ask().json()["choices"][0]["message"]["content"] == ANSWER


def test_the_queued_check_of_a_client_that_left_never_runs(scripted, start, upstream, monkeypatch):
    monkeypatch.setattr("guard.proxy.admission.ALWAYS_ADMITTED", 100)
    upstream.says(GOOD)
    guard = start(**ONE_THREAD)
    gate = guard.runtime._lanes._scoring["gate"]
    body = json.dumps(guard.body("Is anybody there?")).encode()
    with jammed(guard, monkeypatch) as asked:
        with connection(guard) as client:
            client.sendall(head(len(body)) + body)
            eventually(lambda: gate.load > ALWAYS_ADMITTED)
        eventually(lambda: gate.load == ALWAYS_ADMITTED)
    assert "Is anybody there?" not in asked
