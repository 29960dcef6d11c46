"""Each fixture was written by that release, and is never written again."""

import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from guard.core.labels import Source
from guard.core.settings import Settings
from guard.rates.report import read_rates
from guard.review.admin import create_admin
from guard.store.database import opened
from guard.store.records import write_records
from guard.store.selection import Selection, labelled_records
from tests.support.pages import all_listed, counts, words


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_released_log_opens_whole_and_takes_new_records(release, tmp_path, make_record):
    file = shutil.copy(Path(__file__).with_name("fixtures") / f"{release}.sqlite", tmp_path)
    with opened(f"sqlite:///{file}") as engine:
        (answer, labels), (gated, _), (unfaithful, _), (textless, _) = labelled_records(engine, Selection())
        [rates] = read_rates(engine, days=1, now=textless.time + 1)
        write_records(engine, [make_record()])
        assert len(list(labelled_records(engine, Selection()))) == 5

    assert (answer.turn.question, answer.answer) == (
        "How much leave do I get?",
        "You get 25 days of paid leave a year.",
    )
    assert (answer.turn.passages[0].id, answer.turn.history[0].content) == ("leave.md", "Grüezi")
    assert (answer.user, answer.corpus_version, answer.audited, answer.audit_chance) == ("u1", "v1", True, 1)
    assert answer.findings.citation.spans[0].end == 49
    person, judge, feedback = (labels[source] for source in Source)
    assert (person.answerable, person.note, judge.faithful, feedback.helpful) == (True, "Fine.", True, False)
    assert (gated.decision.reason, gated.findings.relevance.score < gated.policy.min_score) == (
        "low_relevance",
        True,
    )
    assert [claim.supported for claim in unfaithful.findings.faithfulness.claims] == [False]
    assert (textless.turn, textless.decision.reason) == (None, "no_context")
    assert (rates.profile, rates.mode) == ("default", "enforce")


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_released_log_is_counted_and_shown_on_the_pages_with_its_labels(release, tmp_path):
    file = shutil.copy(Path(__file__).with_name("fixtures") / f"{release}.sqlite", tmp_path)
    with opened(f"sqlite:///{file}") as engine:
        client = TestClient(create_admin(Settings(), engine, lambda: True), "http://127.0.0.1")
        shown = counts(client.get("/?days=3660"))
        assert max(shown.values()) == 4
        assert {link: len(all_listed(client, link)) for link in shown} == shown
        pages = [words(client.get(f"/decisions/{id}")) for id in all_listed(client, "/search")]
    assert all("The user got" in page for page in pages)
    assert "answerable: yes" in pages[-1] and "Fine." in pages[-1] and "thumb down" in pages[-1]
