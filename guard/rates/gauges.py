"""The rates as Prometheus gauges. They come from the log alone, so every replica shows the same."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait

import structlog
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Engine

from guard.core.labels import Source
from guard.core.settings import Settings
from guard.rates.report import Rates, read_rates
from guard.store.database import cause

FRESH_SECONDS = 3
# A scrape waits only while a query is younger than this. Then it shows the last figures, if recent.
WAIT_SECONDS = 2
STALE_SECONDS = 120
_BOT = ["profile", "mode"]
_RATIOS = {
    "false_abstention": "Of the questions whose passages held the answer, the share refused.",
    "correct_abstention": "Of the questions whose passages lacked the answer, the share refused.",
    "hallucination": "Of the delivered answers, the share with an unsupported claim.",
    "false_abstention_in_documents": "Of the questions that the documents answer, the share refused.",
    "correct_abstention_in_documents": "Of the questions beyond the documents, the share refused.",
}
log = structlog.get_logger()


class RateGauges(Collector):
    def __init__(self, engine: Engine, settings: Callable[[], Settings]) -> None:
        self._engine, self._settings = engine, settings
        self._lock = threading.Lock()
        self._query: Future[list[Rates]] | None = None
        self._began = 0.0
        self._dropped = False
        self._last: tuple[float, list[Rates]] = (0, [])

    @property
    def _days(self) -> float:
        return self._settings().audit.window_days

    def refresh(self) -> None:
        """Call it after a label, so that the next reader sees it."""
        self._dropped = True

    def rates(self) -> list[Rates]:
        """Waits for the database, and raises its errors."""
        if self._dropped and (running := self._query):
            # It may have begun before the label.
            wait([running])
        return self._current().result()

    def describe(self) -> list[Metric]:
        """Without this, registering would query the database."""
        return []

    def collect(self) -> Iterator[Metric]:
        query = self._current()
        wait([query], timeout=max(0, self._began + WAIT_SECONDS - time.monotonic()))
        read, rates = self._last
        usable = bool(read) and time.monotonic() - read < STALE_SECONDS
        yield GaugeMetricFamily("guard_rates_up", "1 while the rates can be read from the log.", usable)
        yield GaugeMetricFamily("guard_rate_window_seconds", "What the rates cover.", self._days * 86400)
        yield from _families(rates if usable else [])

    def _current(self) -> Future[list[Rates]]:
        """One query at a time, however many readers wait and however slow the database is."""
        with self._lock:
            old = self._dropped or time.monotonic() - self._began > FRESH_SECONDS
            if self._query is None or (old and self._query.done()):
                self._query, self._began, self._dropped = Future(), time.monotonic(), False
                # A daemon, since an executor's thread would hold up the exit while the database hangs.
                threading.Thread(target=self._read, args=[self._query], name="rates", daemon=True).start()
            return self._query

    def _read(self, query: Future[list[Rates]]) -> None:
        try:
            rates = read_rates(self._engine, days=self._days)
        except Exception as error:
            log.warning("rates_unreadable", cause=cause(error))
            query.set_exception(error)
        else:
            self._last = time.monotonic(), rates
            query.set_result(rates)


def _families(found: list[Rates]) -> Iterator[Metric]:
    ratios = {
        name: GaugeMetricFamily(f"guard_{name}_ratio", text, labels=["bound", "source", *_BOT])
        for name, text in _RATIOS.items()
    }
    needed = GaugeMetricFamily(
        "guard_labels_needed", "The fewest more labels by people that a rate needs.", labels=["rate", *_BOT]
    )
    labels = GaugeMetricFamily("guard_audit_labels", "Labels that count.", labels=["source", *_BOT])
    flagged = GaugeMetricFamily(
        "guard_flagged_ratio", "Of the checked drafts, the share that the detector flags.", labels=_BOT
    )
    for rates in found:
        bot = [rates.profile, rates.mode]
        if rates.flagged_share is not None:
            flagged.add_metric(bot, rates.flagged_share)
        for source, estimates in rates.by_source.items():
            labels.add_metric([source.value, *bot], rates.audit_labels[source])
            for name, family in ratios.items():
                rate = getattr(estimates, name)
                if source == Source.PERSON and not name.endswith("in_documents"):
                    needed.add_metric([name, *bot], rate.labels_needed)
                if rate.estimate is not None:
                    for bound in ("estimate", "low", "high"):
                        family.add_metric([bound, source.value, *bot], getattr(rate, bound))
    yield from (*ratios.values(), needed, labels, flagged)
