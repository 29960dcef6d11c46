import csv
import io
import json

import openpyxl
import pytest

from guard.core.decision import Decision, Reason
from guard.core.record import Record
from guard.core.settings import Settings
from guard.core.turn import Message, Passage, Terms, Turn
from guard.files.rows import read_rows
from guard.files.tables import read_table
from guard.store.database import connect, migrate
from guard.store.records import write_records

QUESTIONS = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", "'=x", 'Café, "quoted"\nline']


@pytest.fixture
def guard(guard):
    migrate(url := "sqlite:///guard.db")
    turns = [Turn(question, (Passage("=A passage."),)) for question in QUESTIONS]
    records = [
        Record(Settings().policy, "enforce", "chat", f"id{at}", turn=turn) for at, turn in enumerate(turns)
    ]
    write_records(connect(url), records)
    return guard


def labels(guard):
    rows = map(json.loads, guard("export", "--labelled")[1].splitlines())
    return [(row["id"], row["answerable"], row["faithful"]) for row in rows]


def test_an_export_is_read_back_as_rows(guard):
    guard("export", "--output", "log.jsonl")
    assert [(row.question, row.contexts) for row in read_rows("log.jsonl")] == [
        (q, ("=A passage.",)) for q in QUESTIONS
    ]


def test_no_csv_cell_is_a_formula_and_each_reads_back(guard, tmp_path):
    cells = [cell for row in csv.reader(io.StringIO(guard("export", "--format", "csv")[1])) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    guard("export", "--output", "log.csv")
    rows = read_table(tmp_path / "log.csv", lambda names: "question" in names, "")
    assert [row["question"] for _, row in rows] == [question.strip() for question in QUESTIONS]


@pytest.mark.parametrize("separator", [",", ";", "\t", "xlsx"])
def test_labels_are_imported_however_the_sheet_was_saved(guard, tmp_path, separator):
    rows = [
        ["March review"],
        [],
        ["ID", "Answerable?", " Faithful"],
        ["id1", "Yes", "FALSE"],
        [],
        ["id2", "n", ""],
    ]
    file = tmp_path / ("labels.xlsx" if separator == "xlsx" else "labels.csv")
    if separator == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(file)
    else:
        file.write_text("\r\n".join(map(separator.join, rows)), encoding="utf-8-sig")
    assert guard("label", file.name)[0] == 0
    assert labels(guard) == [("id1", True, False), ("id2", False, None)]


@pytest.mark.parametrize(
    ("row", "cause"), [("id2,maybe", "yes or no"), ("gone,yes", "no decision"), ("id1,no", "row 2")]
)
def test_one_bad_row_is_named_and_nothing_is_imported(guard, tmp_path, row, cause):
    (tmp_path / "labels.csv").write_text(f"id,answerable\nid1,yes\n{row}\n")
    status, _, error = guard("label", "labels.csv")
    assert (status, "row 3" in error, cause in error, labels(guard)) == (2, True, True, [])


def test_delete_removes_a_record_and_a_missing_log_is_an_error(guard, tmp_path):
    assert "Deleted 1" in guard("delete", "--id", "id1")[1]
    assert '"id1"' not in guard("export")[1]
    (tmp_path / "guard.yaml").write_text("store: {url: 'sqlite:///other.db'}")
    assert (guard("export")[0], (tmp_path / "other.db").exists()) == (2, False)


def logged(*rows):
    records = [Record(Settings().policy, "enforce", "chat", f"x{at}", **row) for at, row in enumerate(rows)]
    write_records(connect("sqlite:///guard.db"), records)


def test_both_formats_read_back_the_same(guard):
    turn = Turn("Why?", (Passage("N/A"), Passage("['b']")), (Message("user", "Hi"),), ("A fact.",))
    quotes = [(), ("=one ",), ("one", "two"), ('["a"] b',)]
    terms = Terms("=Weiß ich nicht.")
    logged(*({"turn": turn, "terms": terms, "answer": " Yes.\n", "quotes": each} for each in quotes))
    write_records(
        connect("sqlite:///guard.db"),
        [Record(Settings().policy, "enforce", "chat", "y", turn=turn)],
        text=False,
    )
    for name in "log.jsonl", "log.csv":
        guard("export", "--output", name)
    lines, cells = (
        [row.model_copy(update={"line": 0}) for row in read_rows(f"log.{kind}")] for kind in ("jsonl", "csv")
    )
    assert lines == cells
    *_, none, one, two, bracketed, deleted = cells
    assert [row.quote for row in (cells[0], none, one, two, bracketed)] == [
        None,
        "",
        "=one ",
        ("one", "two"),
        '["a"] b',
    ]
    assert (one.facts, one.decision, one.textless, deleted.textless) == (("A fact.",), "answer", False, True)


@pytest.mark.parametrize("name", ["new.csv", "new.jsonl"])
def test_labelled_failures_become_golden_rows_once_each(guard, tmp_path, name):
    refused = Decision(reason=Reason.LOW_RELEVANCE)
    cases = [
        ("leave", refused, "yes,,"),
        ("Leave?", refused, "yes,,"),
        ("Cup?", Decision(), "no,no,"),
        ("Pay?", Decision(), "yes,,no"),
        ("Bonus?", refused, "no,yes,"),
        ("Well answered?", Decision(), "yes,,yes"),
        ("Well refused?", refused, "no,no,"),
        ("Known?", refused, "yes,,"),
    ]
    logged(*({"turn": Turn(asked), "decision": decision, "answer": "Wrong."} for asked, decision, _ in cases))
    said = "".join(f"x{at},{case[2]}\n" for at, case in enumerate(cases))
    (tmp_path / "labels.csv").write_text(f"id,answerable,in_documents,faithful\n{said}")
    (tmp_path / "golden.csv").write_text("Question\nknown\n")
    guard("label", "labels.csv")
    assert guard("export", "--golden", "--not-in", "golden.csv", "--output", name)[0] == 0
    assert [(row.question, row.answerable, row.reference, row.answer) for row in read_rows(name)] == [
        ("Leave?", True, None, None),
        ("Cup?", False, None, None),
        ("Pay?", True, None, None),
        ("Bonus?", True, None, None),
    ]
    assert guard("export", "--golden", "--output", "golden.csv")[0] == 2
    assert (tmp_path / "golden.csv").read_text() == "Question\nknown\n"
