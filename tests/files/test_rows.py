import csv
import json
from datetime import datetime

import numpy
import openpyxl
import pytest

from guard.core.errors import InputError
from guard.files.rows import read_rows

ROW = {"question": "Où?", "contexts": ["Ici.\u2028Là."]}
LINE = json.dumps(ROW, ensure_ascii=False)


@pytest.fixture
def read(tmp_path):
    def read(content):
        file = tmp_path / "rows.jsonl"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_rows(file))

    return read


def test_a_bom_blank_lines_and_windows_endings_change_nothing(read):
    rows = read(f"\ufeff{LINE}\r\n\r\n  \r\n{LINE}")
    assert [(row.line, row.question, list(row.contexts)) for row in rows] == [
        (line, *ROW.values()) for line in (1, 4)
    ]


def test_ragas_names_give_the_same_row(read):
    ours = {"question": "q", "contexts": ["c"], "answer": "a", "reference": "r"}
    theirs = {"user_input": "q", "retrieved_contexts": ["c"], "response": "a", "ground_truth": "r", "line": 9}
    assert read(json.dumps(theirs)) == read(json.dumps(ours))


def test_an_absent_quote_is_not_an_empty_one(read):
    lines = (json.dumps(ROW | extra) for extra in ({}, {"quote": None}, {"quote": ""}))
    assert [row.quote for row in read("\n".join(lines))] == [None, None, ""]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"question": ', "not valid JSON"),
        (b"[1]", "expected an object"),
        (b'{"contexts": []}', '"question" (or "user_input") is missing'),
        (b'{"question": "q", "retrieved_contexts": [{}]}', '"retrieved_contexts" should be a list'),
        (
            b'{"question": "q", "contexts": [], "answerable": "maybe"}',
            '"answerable" is "maybe". Use yes or no',
        ),
        (b'{"question": "q", "contexts": [], "history": ["hi"]}', '"history" should be a list'),
        (LINE.replace("\u2028", "").encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_row_names_its_line_and_spares_the_rest(read, line, cause):
    first, bad, last = read(b"\n".join([LINE.encode(), line, LINE.encode()]))
    assert f"rows.jsonl, line 2: {cause}" in bad.message
    assert first.question == last.question == "Où?"


def test_a_utf16_file_gets_one_message(read):
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        read(f"{LINE}\n{LINE}".encode("utf-16"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jsonl: No such file"):
        list(read_rows(tmp_path / "gone.jsonl"))


@pytest.fixture
def sheet(tmp_path):
    def sheet(*rows, kind="csv", change=lambda book: None, **options):
        file = tmp_path / f"golden.{kind}"
        if kind == "xlsx":
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            change(book)
            book.save(file)
        else:
            with file.open("w", encoding="utf-8-sig", newline="") as stream:
                csv.writer(stream, delimiter="\t" if kind == "tsv" else ";").writerows(rows)
        return list(read_rows(file, **options))

    return sheet


GOLDEN = [
    ["Days, in all?", '["25 days; no more.", "Ask | HR."]', "25.", "You get 25."],
    ["Cup?", "25 days.", "France.", "Not in the documents"],
]


@pytest.mark.parametrize("kind", [",", ";", "\t", "|", "xlsx", "json"])
@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
@pytest.mark.parametrize("tidy", [True, False])
def test_a_golden_set_reads_the_same_however_it_was_saved(tmp_path, kind, case, tidy):
    header = [case(name) for name in ("question", "contexts", "answer", "reference")]
    rows = (
        [header, *GOLDEN] if tidy else [["March's set"], [], header, [], GOLDEN[0], [""] * 4, GOLDEN[1], []]
    )
    file = tmp_path / f"golden.{kind if kind.isalpha() else 'csv'}"
    if kind == "json":
        objects = [dict(zip(header, row, strict=True)) for row in GOLDEN]
        file.write_text(json.dumps(objects if tidy else {"title": "March's set", "rows": objects}))
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(file)
    else:
        with file.open("w", newline="") as stream:
            csv.writer(stream, delimiter=kind).writerows(rows)
    assert [(r.question, r.contexts, r.answer, r.reference, r.answerable) for r in read_rows(file)] == [
        ("Days, in all?", ("25 days; no more.", "Ask | HR."), "25.", "You get 25.", None),
        ("Cup?", ("25 days.",), "France.", None, False),
    ]


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx"])
def test_a_sheet_is_read_as_it_was_typed(sheet, kind):
    header = ["ID", "User Input", "retrievedContexts", "RESPONSE", "Ground truth", "Answerable?"]
    first, bad, last = sheet(
        ["Golden set"],
        header,
        [1, " Days? ", "25 days.", 0, 25, "Yes"],
        [2, "Cup?", "", "", "Not in the documents", "yes"],
        [3, "Cup?", "", "", "NOT in the documents.", ""],
        kind=kind,
    )
    assert (first.id, first.question, first.contexts) == ("1", "Days?", ("25 days.",))
    assert (first.answer, first.reference, first.answerable) == ("0", "25", True)
    assert f"golden.{kind}, row 4: the reference is" in bad.message
    assert (last.contexts, last.answer, last.reference, last.answerable) == ((), None, None, False)


PASSAGES = ["It's \"paid\", isn't it?", "Two\nlines {x} 'y'", "Café " * 30]


@pytest.mark.parametrize(
    "cell",
    [
        json.dumps(PASSAGES),
        repr(PASSAGES),
        repr(tuple(PASSAGES)),
        str(numpy.array(PASSAGES)),
        repr(numpy.array(PASSAGES, dtype=object)),
        str(numpy.array([{"text": text} for text in PASSAGES])),
    ],
)
def test_a_list_in_a_cell_keeps_its_passages_apart(sheet, cell):
    assert list(sheet(["question", "contexts"], ["q", cell])[0].contexts) == PASSAGES


@pytest.mark.parametrize("cell", ["[1] One, two.", "[Leave]\nOne.", "[401(k)] One [2]", "(a) One (b)"])
def test_a_passage_may_start_with_a_bracket(sheet, cell):
    assert sheet(["question", "contexts"], ["q", cell])[0].contexts == (cell,)


@pytest.mark.parametrize(
    "cell", ["['a', 'b", "['a' ... 'z']", "['a', ..., 'z']", "['it''s']", "[“a”, “b”]", "[Document(id=1)]"]
)
def test_a_broken_list_is_never_taken_for_a_passage(sheet, cell):
    assert 'row 2: "contexts" starts like a list' in sheet(["question", "contexts"], ["q", cell])[0].message


@pytest.mark.parametrize(
    "cell",
    ["User: Hi\nBot: Hello", "[{'role': 'user', 'content': 'Hi'}\n {'type': 'ai', 'content': 'Hello'}]"],
)
def test_history_is_read_from_a_cell_and_a_live_set_needs_no_contexts(sheet, cell):
    (row,) = sheet(["question", "history"], ["q", cell], needs_contexts=False)
    assert [(said.role, said.content) for said in row.history] == [("user", "Hi"), ("assistant", "Hello")]
    with pytest.raises(InputError, match='and "contexts"'):
        sheet(["question"], ["q"])


def test_a_workbook_is_read_as_it_is_shown(sheet):
    def change(book):
        book.active["C2"].number_format = "0%"
        book.active.merge_cells("B2:B3")
        book.create_sheet("More").append(["question", "contexts"])

    rows = ["question", "contexts", "reference"], ["a", "c", 0.15], ["b", None, datetime(2024, 3, 1)]
    share, day, formula, more = sheet(*rows, ["c", "c", "=A1"], kind="xlsx", change=change)
    assert (share.reference, day.reference, day.contexts) == ("15%", "2024-03-01", ("c",))
    assert "Recalculate" in formula.message
    assert '"More" has rows too' in more.message


def test_a_damaged_csv_row_is_named_and_spares_the_rest(tmp_path):
    (file := tmp_path / "golden.csv").write_text('question,contexts\na,b,c\nq,c\nq,"open\nq,c\n')
    long, good, unclosed = read_rows(file)
    assert "row 2: more cells" in long.message
    assert good.question == "q"
    assert "row 4: not valid CSV" in unclosed.message


TWO = [{"question": question, "contexts": ["c"], "ground_truths": ["r", "s"]} for question in "ab"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "documents",
    [
        TWO,
        [TWO],
        [{"name": "March", "tags": ["hr"], "data": TWO}],
        [{key: [row[key] for row in TWO] for key in TWO[0]}],
        [{key: {at: row[key] for at, row in enumerate(TWO)} for key in TWO[0]}],
        [dict(enumerate(TWO))],
    ],
)
def test_each_shape_of_json_gives_the_same_rows(read, documents, indent):
    rows = read("\n".join(json.dumps(document, indent=indent) for document in documents))
    assert [(row.question, row.contexts, row.reference) for row in rows] == [
        (question, ("c",), "r\ns") for question in "ab"
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ('{"question": ["a", "b"], "contexts": [["c"]]}', "1 values for 2 questions"),
        (json.dumps({"train": TWO, "test": TWO}), "each hold rows"),
        (f"[\n{LINE}\n{LINE}\n]", "line 3: not valid JSON"),
    ],
)
def test_a_file_without_clear_rows_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_two_names_for_one_column_must_agree(read):
    assert "they differ" in read(json.dumps(ROW | {"answer": "a", "Response": "b"}))[0].message


def test_a_users_own_decision_and_facts_are_not_the_guards(sheet):
    (row,) = sheet(["question", "contexts", "decision", "facts"], ["q", "c", "keep", "25 days"])
    assert (row.decision, row.facts) == (None, ())


def test_a_style_in_a_workbooks_last_cell_adds_no_rows(sheet):
    def change(book):
        # Walking to it would take 17 billion cells.
        book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)

    rows = sheet(["question", "contexts"], [], ["q", "c", "a note"], kind="xlsx", change=change)
    assert [(row.line, row.question, row.contexts) for row in rows] == [(3, "q", ("c",))]
