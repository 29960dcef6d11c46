import shutil
import time

import pytest

from guard.core.findings import Faithfulness, Findings, Relevance
from guard.core.labels import Label, Source
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.runtime.gate import gate_scorer_name
from guard.store.database import connect
from guard.store.labels import write_labels
from guard.store.records import write_records
from tests.support.replies import LEAVE, QUESTION


@pytest.fixture
def log(tmp_path, _empty_log):
    engine = connect(f"sqlite:///{shutil.copy(_empty_log, tmp_path / 'guard.db')}")

    def log(scores, by=Source.PERSON, queued=True, scorer="app", exact=True, **fields):
        fields = {"audited": True, "audit_chance": 0.1, "turn": Turn(QUESTION, (Passage(LEAVE),))} | fields
        found = (Findings(relevance=Relevance(score, scorer, exact)) for score in scores)
        records = [Record(Settings().policy, "shadow", "openai", findings=each, **fields) for each in found]
        write_records(engine, records)
        if by:
            write_labels(engine, [Label(each.id, by, answerable=True, queued=queued) for each in records])
        return records

    yield log
    engine.dispose()


@pytest.mark.parametrize("how", [{"by": Source.JUDGE}, {"audited": False}, {"audit_chance": 1}])
def test_only_peoples_labels_on_an_even_audit_certify(tune, log, how):
    log(range(30))
    log(range(30), **how)
    found = tune()
    assert (found["certified"], found["min_score"], found["uncertified"]["min_score"]) == (False, None, 1)


def test_labels_on_picked_requests_do_not_certify(tune, log):
    for _ in range(6):
        log(range(10), queued=False)
        log([0], by=None)
    assert tune()["labels_needed"] == 59


def test_only_the_chosen_time_and_profile_count(tune, log):
    log([-9], time=time.time() - 5 * 86400)
    log([-20], profile="shop")
    log(range(59))
    assert [tune(*options)["min_score"] for options in ([], ["--days", 2])] == [-9, 0]


def test_a_lower_bound_is_measured_again_or_else_taken_at_its_worst(tune, log):
    name = gate_scorer_name(Settings())
    log([50] * 58, scorer=name)
    log([-6], scorer=name, exact=False)
    assert 0 < tune()["min_score"] < 50
    log([-5], scorer=name, exact=False, turn=None)
    found = tune()
    assert found["min_score"] == -5
    assert any("lower bounds" in note for note in found["notes"])


def test_an_old_scorers_rows_count_only_once_rescored(tune, log):
    log([1, 2], scorer="old")
    log([3], scorer=gate_scorer_name(Settings()))
    assert (tune()["rows"], tune("--rescore")["rows"]) == (1, 3)


def test_rescoring_tunes_on_the_apps_own_scores_where_requests_bring_them(tune, log):
    log(range(59), scorer=gate_scorer_name(Settings()), turn=Turn(QUESTION, (Passage(LEAVE, None, 0.7),)))
    assert tune()["scorer"] == gate_scorer_name(Settings())
    found = tune("--rescore", "--write")
    assert (found["scorer"], found["min_score"]) == ("app", 0.7)


@pytest.mark.parametrize(("below", "certified"), [("abstain", True), ("verify", False)])
def test_answers_that_passed_a_hard_gate_cannot_certify_a_doubting_one(tune, log, tmp_path, below, certified):
    found = Findings(relevance=Relevance(5, "app"), faithfulness=Faithfulness((), 0.1, "nli"))
    hard, engine = Settings(gate={"min_score": 0}).policy, connect(f"sqlite:///{tmp_path / 'guard.db'}")
    records = [
        Record(hard, "enforce", "openai", findings=found, audited=True, audit_chance=1) for _ in range(40)
    ]
    write_records(engine, records)
    write_labels(engine, [Label(each.id, Source.PERSON, faithful=True, queued=True) for each in records])
    engine.dispose()
    (tmp_path / "guard.yaml").write_text(f"gate: {{min_score: 0, below: {below}}}")
    assert tune("--max-hallucination", 0.1)["certified"] is certified


def test_without_labels_it_names_the_audited_requests_to_label(tune, log):
    assert tune()["requests"] == 0
    log(range(8), by=None, audited=False)
    [audited] = log([-8], by=None, exact=False)
    found = tune()
    assert [each["id"] for each in found["label_next"]] == [audited.id]
    assert {"min_score": -6.5, "at_least": 0, "at_most": 1 / 9} in found["abstention_by_threshold"]
