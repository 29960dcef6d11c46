import json

import pytest
from pytest import approx
from typer.testing import CliRunner

from guard.cli.main import app
from guard.core.decision import Reason
from guard.core.errors import InputError
from guard.core.labels import Source
from guard.rates.fairness import fair_labels

both = pytest.mark.parametrize("log", ["sqlite", "postgresql"], indirect=True)


def test_a_rate_is_unknown_until_there_are_enough_labels(log):
    ids = log.add(30)
    log.label(ids[:15], faithful=True)
    rate = log.rates().hallucination
    assert (rate.estimate, rate.low, rate.high, rate.labels, rate.labels_needed) == (None, None, None, 15, 5)
    log.label(ids[15:20], faithful=True)
    assert log.rates().hallucination.estimate == 0
    assert 0.1 < log.rates().hallucination.high < 0.2


@both
def test_a_script_that_labels_the_whole_audit_gets_the_true_table(log):
    answered, abstained = log.add(40), log.add(20, Reason.LOW_RELEVANCE)
    log.label(answered[:35] + abstained[:5], queued=False, answerable=True, in_documents=True)
    log.label(answered[35:] + abstained[5:], queued=False, answerable=False, in_documents=False)
    log.label(abstained[5:10], queued=False, in_documents=True)
    log.label(answered[:4], queued=False, faithful=False)
    log.label(answered[4:], queued=False, faithful=True)
    log.add(3)
    log.label(answered[:2], Source.FEEDBACK, helpful=False)
    rates = log.rates()
    assert rates.decisions == {"abstain": 20, "answer": 43}
    assert rates.table.good == approx(43 * 35 / 40)
    assert rates.false_abstention.estimate == approx(5 / (5 + 43 * 35 / 40))
    assert rates.correct_abstention.estimate == approx(15 / (15 + 43 * 5 / 40))
    assert rates.false_abstention_in_documents.estimate == approx(10 / (10 + 43 * 35 / 40))
    assert rates.hallucination.low < rates.hallucination.estimate == approx(0.1)
    assert (rates.thumbs_up, rates.thumbs_down) == (0, 2)


def test_picked_cases_and_thumbs_never_move_a_rate(log):
    ids, unaudited = log.add(100), log.add(30, audited=False)
    log.label(ids[::2], faithful=True)
    before = log.rates().hallucination
    log.label(ids[1:80:4] + ids[3:20:4], queued=False, faithful=False)
    log.label(unaudited, faithful=False)
    log.label(ids, Source.FEEDBACK, helpful=False)
    assert log.rates().hallucination == before
    assert log.rates().picked_labels == 25
    assert set(fair_labels(log.engine)) == set(ids[::2])


def test_a_verdict_given_only_on_some_of_a_run_does_not_count(log):
    ids = log.add(60)
    log.label(ids, queued=False, answerable=True)
    log.label(ids[::2], queued=False, faithful=False)
    assert {(one.answerable, one.faithful) for one in fair_labels(log.engine).values()} == {(True, None)}


def test_labels_are_weighted_by_their_chance(log):
    log.label(log.add(10, chance=0.1), faithful=False)
    log.label(log.add(10, chance=0.9), faithful=True)
    assert log.rates().hallucination.estimate == approx(0.9)


@both
def test_the_judge_is_named_until_people_correct_it(log):
    ids = log.add(100, risk=0)
    log.label(ids[:40], Source.JUDGE, faithful=False)
    log.label(ids[40:], Source.JUDGE, faithful=True)
    rate = log.rates().hallucination
    assert (rate.estimate, rate.source, rate.labels_needed) == (approx(0.4), "judge", 20)
    log.label(ids[:5], faithful=False)
    log.label(ids[5:10] + ids[40:50], faithful=True)
    rate = log.rates().hallucination
    assert (rate.estimate, rate.source) == (approx(0.2), "person")


def test_shed_checks_are_spoken_for_by_the_audit(log):
    log.label(log.add(5, risk=1, chance=0.1), faithful=False)
    log.label(log.add(15, risk=0, chance=0.1), faithful=True)
    log.add(180, audited=False, chance=0.1)
    assert log.rates().hallucination.estimate == approx(0.25)
    assert log.rates().flagged_share == 0.25


def test_modes_profiles_and_old_traffic_are_kept_apart(log):
    log.label(log.add(20), faithful=True)
    log.label(log.add(20, mode="shadow"), faithful=False)
    log.label(log.add(20, profile="sales"), faithful=False)
    log.label(log.add(20, age=31 * 86400), faithful=False)
    assert log.rates(profile="default", mode="enforce").hallucination.estimate == 0
    assert log.rates(mode="shadow").hallucination.estimate == 1


def test_in_shadow_a_draft_that_would_be_withheld_was_still_delivered(log):
    log.label(log.add(30, mode="shadow"), faithful=True)
    log.label(log.add(10, Reason.LOW_RELEVANCE, mode="shadow"), faithful=False)
    log.add(10, Reason.MODEL_ABSTAINED, mode="shadow", declined=True)
    assert log.rates().hallucination.estimate == approx(0.25)
    assert log.rates().hallucination_if_enforced.estimate == 0


def test_the_command_shows_what_is_known_and_what_is_needed(log):
    log.label(log.add(20), faithful=False)
    text, data = (
        CliRunner().invoke(app, ["report", *more], env={"GUARD_STORE__URL": log.url}).stdout
        for more in ([], ["--json", "--mode", "enforce"])
    )
    assert "100.0%" in text and "needs at least 20 more labels" in text and "UTC" in text
    assert json.loads(data)[0]["false_abstention"]["estimate"] is None


def test_the_command_makes_no_database(tmp_path):
    result = CliRunner().invoke(app, ["report"], env={"GUARD_STORE__URL": f"sqlite:///{tmp_path}/none.db"})
    assert isinstance(result.exception, InputError)
    assert not list(tmp_path.iterdir())
