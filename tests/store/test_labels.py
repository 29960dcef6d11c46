import time
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from guard.core.errors import InputError
from guard.core.labels import Label, Source
from guard.store.audit import claim_for_judge
from guard.store.erasure import delete_record, delete_user
from guard.store.labels import read_labels, write_labels
from guard.store.records import read_record, write_records
from guard.store.schema import tallies
from guard.store.selection import Selection, labelled_records


def tallied(engine):
    with engine.connect() as connection:
        return connection.scalar(select(func.sum(tallies.c.requests)))


def test_a_later_label_changes_only_what_it_says_and_only_for_its_source(engine, make_record):
    write_records(engine, [record := make_record()])
    write_labels(engine, [Label(record.id, Source.PERSON, answerable=True, faithful=True, queued=True)])
    write_labels(
        engine, [Label(record.id, Source.PERSON, faithful=False), Label(record.id, Source.JUDGE, False)]
    )
    person, judge = (read_labels(engine, [record.id])[record.id][s] for s in (Source.PERSON, Source.JUDGE))
    assert (person.answerable, person.faithful, person.queued, judge.answerable) == (True, False, True, False)


def test_labels_are_written_all_or_none(engine, make_record):
    write_records(engine, [record := make_record()])
    with pytest.raises(InputError, match="absent"):
        write_labels(engine, [Label(record.id, Source.PERSON, True), Label("absent", Source.PERSON, True)])
    assert read_labels(engine, [record.id]) == {record.id: {}}


def test_deletion_takes_the_record_its_labels_and_its_count(engine, make_record):
    write_records(
        engine, records := [make_record("ann"), make_record("ann"), make_record("bo"), make_record("cy")]
    )
    write_labels(engine, [Label(records[0].id, Source.PERSON, True)])
    assert (delete_user(engine, "ann"), delete_record(engine, records[2].id), delete_user(engine, "x")) == (
        2,
        1,
        0,
    )
    assert ([record.user for record, _ in labelled_records(engine, Selection())], tallied(engine)) == (
        ["cy"],
        1,
    )
    assert read_labels(engine, [records[0].id]) == {records[0].id: {}}


def test_a_batch_sent_twice_is_stored_and_counted_once(engine, make_record):
    batch = [make_record()]
    write_records(engine, batch)
    write_records(engine, [*batch, make_record()])
    assert tallied(engine) == 2


def test_scores_only_keeps_no_text_and_a_pasted_key_is_never_kept(engine, make_record):
    write_records(engine, [bare := make_record("private")], text=False)
    assert "private" not in repr(read_record(engine, bare.id))
    write_records(
        engine, [keyed := make_record("Use sk-proj-a1B2c3D4e5F6g7H8i9 for risk-assessment-procedures.")]
    )
    assert read_record(engine, keyed.id).answer == f"Use {'*' * 26} for risk-assessment-procedures."


def test_a_selection_filters_by_time_profile_audit_and_label(engine, make_record):
    plain, odd = make_record(), replace(make_record(), time=5, profile="hr", audited=True)
    write_records(engine, [plain, odd])
    write_labels(engine, [Label(odd.id, Source.PERSON, True)])
    for which in (
        Selection(0, 9),
        Selection(profile="hr"),
        Selection(audited=True),
        Selection(labelled=True),
    ):
        assert [record.id for record, _ in labelled_records(engine, which)] == [odd.id]


def test_the_judge_gets_each_audited_record_once_within_its_daily_budget(engine, make_record):
    write_records(engine, records := [replace(make_record(), audited=at < 3) for at in range(9)])
    now = time.time()
    today = [claim_for_judge(engine, 2, now) for _ in range(3)]
    tomorrow = [claim_for_judge(engine, 2, now - now % 86400 + 86400) for _ in range(2)]
    assert (today[2], tomorrow[1]) == (None, None)
    assert {*today[:2], tomorrow[0]} == {record.id for record in records[:3]}
