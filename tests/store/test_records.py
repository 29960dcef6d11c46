import pytest

from guard.core.record import Record
from guard.core.settings import Settings
from guard.store.records import read_record, write_records
from guard.store.schema import decisions, texts


def test_a_record_comes_back_as_it_went_in(engine, make_record):
    records = [
        make_record("'; DROP TABLE texts; -- 🎂 %s"),
        make_record(""),
        Record(Settings().policy, "shadow", ""),
    ]
    write_records(engine, records)
    assert [read_record(engine, record.id) for record in records] == records


@pytest.mark.parametrize("id", ["nothing", "a\0b"])
def test_an_unknown_id_finds_nothing(engine, id):
    assert read_record(engine, id) is None


def test_nul_and_half_an_emoji_are_stored_without_moving_offsets(engine, make_record):
    record = make_record("a\0b\ud83dc")
    write_records(engine, [record])
    stored, expected = read_record(engine, record.id), make_record("a\ufffdb\ufffdc")
    assert (stored.turn, stored.draft, stored.findings) == (expected.turn, expected.draft, expected.findings)


def test_deleting_the_text_leaves_every_figure_and_none_of_the_words(engine, make_record):
    record = make_record("my secret")
    write_records(engine, [record])
    with engine.begin() as connection:
        connection.execute(texts.delete())
        row = connection.execute(decisions.select()).one()
    assert "secret" not in repr(row)
    assert (row.decision, row.reason, row.gate_score, row.gate_exact) == ("abstain", "unfaithful", 6.2, False)
    stored = read_record(engine, record.id)
    assert stored.turn is None
    assert stored.findings.citation.spans == record.findings.citation.spans
    assert stored.findings.faithfulness.score == 0
