import pytest

from guard.core.errors import InputError
from guard.demo.documents import MAX_CHARS, chunked, read_folder


def test_a_passage_keeps_its_heading_and_never_crosses_the_next():
    chunks = chunked("staff-rules.md", "Read this.\n# Rules\n## Pay\nMonthly.\n## Leave\n28 days.")
    assert [chunk.text for chunk in chunks] == ["staff rules\nRead this.", "Pay\nMonthly.", "Leave\n28 days."]


def test_a_comment_in_a_code_block_is_not_a_heading():
    chunks = chunked("a.md", "# Setup\n```\n# install it\nmake\n```\n")
    assert [chunk.heading for chunk in chunks] == ["Setup"]


@pytest.mark.parametrize("text", ["Bread is baked at dawn. " * 200, "word " * 900, "x" * 3000])
def test_long_text_is_cut_to_size_and_none_is_lost(text):
    bodies = [chunk.body for chunk in chunked("a.txt", text)]
    assert max(map(len, bodies)) <= MAX_CHARS
    assert "".join(bodies).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_any_common_editor_is_read(tmp_path, encoding):
    (tmp_path / "a.md").write_bytes("# Café\r\nIt costs £2.\r\n".encode(encoding))
    assert [chunk.text for chunk in read_folder(tmp_path)] == ["Café\nIt costs £2."]


def test_subfolders_are_read_and_hidden_ones_are_not(tmp_path):
    for folder in ("rules", ".git"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.TXT").write_text("Wear an apron.")
    assert [chunk.source for chunk in read_folder(tmp_path)] == ["rules/a.TXT"]


def test_a_folder_without_documents_is_told_what_the_demo_reads(tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    with pytest.raises(InputError, match=r"reads \.md"):
        read_folder(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        read_folder(tmp_path / "absent")
