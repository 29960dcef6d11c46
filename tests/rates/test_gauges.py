import threading

from prometheus_client import CollectorRegistry, generate_latest

from guard.core.settings import Settings
from guard.rates import gauges
from guard.store.database import connect

BOT = {"profile": "default", "mode": "enforce"}


def registered(engine, settings=Settings):
    registry, collector = CollectorRegistry(), gauges.RateGauges(engine, settings)
    registry.register(collector)
    return registry, collector


def test_a_ratio_is_absent_until_known_and_then_the_same_on_every_replica(log, monkeypatch):
    monkeypatch.setattr(gauges, "WAIT_SECONDS", 60)
    ids, estimate = log.add(20), {"bound": "estimate", "source": "person", **BOT}
    registry, collector = registered(log.engine)
    assert registry.get_sample_value("guard_hallucination_ratio", estimate) is None
    assert registry.get_sample_value("guard_labels_needed", {"rate": "hallucination", **BOT}) == 20
    log.label(ids[:5], faithful=False)
    log.label(ids[5:], faithful=True)
    collector.refresh()
    assert registry.get_sample_value("guard_hallucination_ratio", estimate) == 0.25
    assert generate_latest(registry) == generate_latest(registered(log.engine)[0])


def test_the_window_follows_a_reload_of_the_settings(log):
    versions = [Settings()]
    registry, _ = registered(log.engine, lambda: versions[-1])
    versions.append(Settings(audit={"window_days": 2}))
    assert registry.get_sample_value("guard_rate_window_seconds") == 2 * 86400


def test_a_broken_database_leaves_the_scrape_working(tmp_path):
    registry, _ = registered(connect(f"sqlite:///{tmp_path}/missing/guard.db"))
    assert registry.get_sample_value("guard_rates_up") == 0


def test_a_hung_database_holds_one_query_and_no_scrape(log, monkeypatch):
    calls, release = [], threading.Event()
    monkeypatch.setattr(gauges, "WAIT_SECONDS", 0.05)
    monkeypatch.setattr(gauges, "read_rates", lambda *_, **__: calls.append(release.wait(60)) or [])
    registry, collector = registered(log.engine)
    assert [registry.get_sample_value("guard_rates_up") for _ in range(3)] == [0, 0, 0]
    release.set()
    assert collector.rates() == []
    assert calls == [True]
