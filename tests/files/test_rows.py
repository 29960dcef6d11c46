import json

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
        (b'{"question": "q", "retrieved_contexts": "one"}', '"retrieved_contexts" should be a list'),
        (b'{"question": "q", "contexts": [], "answerable": "maybe"}', '"answerable" should be true or false'),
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
