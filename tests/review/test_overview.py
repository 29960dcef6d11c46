import random
import time

import pytest

from guard.core.decision import Decision, Reason
from guard.core.labels import Label, Source
from guard.store.labels import write_labels
from tests.support.handbook_log import answered, refused
from tests.support.pages import all_listed, counts, on_both, words

DAY = 86400


def test_a_log_without_labels_leads_with_its_counts(client, log):
    log(*(answered() for _ in range(4)), *(refused() for _ in range(4)))
    text = words(client.get("/"))
    assert "4 of 8 refused" in text and "at least 8 more labels" in text
    assert "unknown" not in text


@on_both
def test_each_count_opens_exactly_its_rows(client, log, engine):
    dice, now, records, given = random.Random(0), time.time(), [], []
    for _ in range(180):
        how = {"time": now - dice.choice([0, 3, 9, 40]) * DAY, "audited": dice.random() < 0.9}
        how |= dice.choice([{}, {}, {"mode": "shadow", "profile": "sales"}])
        reason = dice.choice(
            [None, None, None, Reason.QUOTE_MISSING, Reason.SMALL_TALK, Reason.UPSTREAM_ERROR]
        )
        one = answered(risk=dice.random(), decision=Decision(reason), **how)
        records.append(one := refused(**how) if dice.random() < 0.3 else one)
        said = {"answerable": dice.random() < 0.7, "faithful": dice.random() < 0.7}
        given.append(Label(one.id, Source.JUDGE, **said))
        if one.mode == "enforce" and dice.random() < 0.9:
            given.append(Label(one.id, Source.PERSON, **said, queued=dice.random() < 0.9))
        if dice.random() < 0.2:
            given.append(Label(one.id, Source.FEEDBACK, helpful=dice.random() < 0.5))
    log(*records)
    write_labels(engine, given)
    page = client.get("/")
    shown = counts(page)
    assert sum("label=unanswerable" in link for link in shown) == 4
    assert any("by=picked" in link for link in shown) and ">good<" not in page.text
    assert {link: len(set(all_listed(client, link))) for link in shown} == shown


def test_the_page_is_narrowed_by_dates_profile_and_mode(client, log):
    day = 20_000 * DAY
    log(refused(time=day), answered(time=day + DAY - 1), answered(time=day + DAY), refused(time=day - 1))
    log(refused(time=day, profile="sales"), refused(time=day, mode="shadow"))
    dates = "/?since=2024-10-04&until=2024-10-04"
    assert words(client.get(dates)).count("Decisions over time") == 3
    text = words(client.get(f"{dates}&profile=default&mode=enforce"))
    assert "1 of 2 refused" in text and text.count("Decisions over time") == 1
    assert "No request has been logged" in client.get("/").text


@pytest.mark.parametrize("query", ["since=soon", "since=2024-02-02&until=2024-02-01", "mode=x", "days=0"])
def test_a_bad_filter_is_explained(client, query):
    reply = client.get(f"/?{query}")
    assert reply.status_code == 422 and 'role="alert"' in reply.text


@pytest.mark.parametrize(
    "query", ["since=0001-01-01", "until=9999-12-31", "until=1970-01-01", "profile=%00", "days=1"]
)
def test_any_span_renders(client, log, query):
    log(answered(), refused(time=5))
    assert {
        client.get(f"{path}?{query}").status_code for path in ("/", "/queue", "/search", "/worst", "/topics")
    } == {200}


def test_this_week_is_called_better_only_where_the_intervals_stand_apart(client, log, engine):
    for age, unfaithful in ((10, 20), (0, 0)):
        records = log(*(answered(time=time.time() - age * DAY) for _ in range(30)))
        said = (
            Label(one.id, Source.PERSON, True, None, at >= unfaithful, queued=True)
            for at, one in enumerate(records)
        )
        write_labels(engine, list(said))
    text = words(client.get("/?days=1"))
    assert "Hallucination better" in text and "False abstention can't tell" in text
