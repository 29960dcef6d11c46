import time
from dataclasses import replace

import pytest
from pytest import approx

from guard.core.decision import Reason
from guard.rates.report import window
from guard.rates.traffic import DAY, read_traffic
from guard.rates.trends import by_week, decisions_over_time, direction, read_changes


def traffic_of(log, days=30):
    (traffic,) = read_traffic(log.engine, *window(days, time.time()))
    return traffic


@pytest.mark.parametrize("log", ["sqlite", "postgresql"], indirect=True)
def test_each_week_rests_on_its_own_labels(log):
    for age, unfaithful in ((17, 18), (10, 20), (2, 1)):
        ids = log.add(40, age=age * DAY)
        log.label(ids[:unfaithful], faithful=False)
        log.label(ids[unfaithful:], faithful=True)
    rates = [week.hallucination for week in by_week(traffic_of(log), time.time())]
    assert [rate.estimate for rate in rates] == [None, None, approx(0.45), approx(0.5), approx(0.025)]
    assert [direction(*rates[at : at + 2]) for at in (1, 2, 3)] == [None, 0, -1]


@pytest.mark.parametrize(("days", "step"), [(2, 3600), (30, DAY), (365, 4 * DAY)])
def test_every_request_is_in_one_step_of_the_chart(log, days, step):
    log.add(3, age=DAY)
    log.add(2, Reason.LOW_RELEVANCE)
    length, counts = decisions_over_time(traffic_of(log, days))
    assert length == step
    assert [sum(each[name] for each in counts.values()) for name in ("answer", "abstain")] == [3, 2]


def test_each_change_of_policy_or_corpus_is_marked_once(log):
    stricter = replace(log.policy, min_score=1)
    for age, policy, corpus in [
        (40, None, "a"),
        (9, None, "a"),
        (8, stricter, "a"),
        (7, stricter, "b"),
        (6, None, "b"),
    ]:
        log.add(2, age=age * DAY, policy=policy, corpus_version=corpus)
    assert [(one.what, one.after) for one in read_changes(log.engine, traffic_of(log))] == [
        ("policy", stricter.version),
        ("corpus", "b"),
        ("policy", log.policy.version),
    ]


def test_a_change_in_the_first_hour_is_marked(log):
    log.add(1, corpus_version="z")
    log.add(1, corpus_version="a")
    assert [(one.before, one.after) for one in read_changes(log.engine, traffic_of(log))] == [("z", "a")]
