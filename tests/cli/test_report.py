import json
import threading

from guard.store.waiting import count_waiting
from tests.support.replies import GOOD
from tests.support.scripted import Marked
from tests.support.servers import eventually


def test_the_report_says_how_many_requests_still_wait_for_their_checks(
    guard, scripted, start, upstream, monkeypatch
):
    go_on, weigh = threading.Event(), Marked.weigh
    monkeypatch.setattr(Marked, "weigh", lambda *given: go_on.wait(30) and weigh(*given))
    upstream.says(GOOD)
    running = start(faithfulness={"mode": "monitor"})
    monkeypatch.setenv("GUARD_STORE__URL", running.settings.store.url)
    replies = [running.ask() for _ in range(3)]
    eventually(lambda: count_waiting(running.engine) == 3, 20)
    assert "still waiting: 3 requests" in guard("report")[1]
    assert json.loads(guard("report", "--json")[1]) == []

    go_on.set()
    eventually(lambda: all(map(running.record, replies)) and not count_waiting(running.engine), 20)
    shown = guard("report")[1]
    assert "Requests: answer 3" in shown and "waiting" not in shown
