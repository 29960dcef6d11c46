import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guard.text.sentences import Edit, edited, sentences, well_formed

quick = settings(derandomize=True, max_examples=300, deadline=None)


@pytest.mark.parametrize(
    "pieces",
    [
        ["Dr. Lee pays $1.50 a day.", " ", "Café 🙂 is free."],
        ["# Rules", "\n", "1. Sign in.", "\n", "2. Wear goggles", "\r\n", "| a | b |"],
        ["A line that was\nwrapped by hand.", " ", "Another."],
        ["返品できます。", "", "送料は無料です。"],
    ],
)
def test_text_splits_into_sentences_items_and_rows(pieces):
    text = "".join(pieces)
    assert [text[start:end] for start, end in sentences(text)] == pieces[::2]


@quick
@given(st.text() | st.text('aB1 .?\n\r"(é🙂。'))
def test_sentences_lose_nothing_but_space(text):
    assert "".join("".join(text[start:end] for start, end in sentences(text)).split()) == "".join(
        text.split()
    )


def test_half_an_emoji_does_not_break_the_splitter():
    assert list(sentences("Good \ud83d day. Bye.")) == [(0, 11), (12, 16)]


@quick
@given(st.text("abcdef", min_size=1, max_size=12), st.data())
def test_slices_edited_separately_join_to_the_whole_edited(text, data):
    offsets = st.lists(st.integers(0, len(text)), max_size=8).map(sorted)
    edges = data.draw(offsets)
    edits = [
        Edit(start, end, data.draw(st.sampled_from(["", "X", "YZ"])))
        for start, end in zip(edges[::2], edges[1::2], strict=False)
    ]
    whole = text
    for edit in reversed(edits):
        whole = whole[: edit.start] + edit.text + whole[edit.end :]
    cuts = data.draw(offsets)
    slices = zip([0, *cuts], [*cuts, len(text)], strict=True)
    assert edited(text, edits) == whole
    assert "".join(edited(text, edits, start, end) for start, end in slices) == whole


def test_an_empty_text_can_be_replaced():
    assert edited("", [Edit(0, 0, "new")]) == "new"


def test_half_an_emoji_is_replaced_without_moving_offsets():
    assert well_formed("é\ud83d!") == "é?!"


def test_a_very_long_line_has_the_sentences_that_it_was_made_of():
    said = [f'Dr. Lee wrote "Rule {n} holds" in the book.' for n in range(400)]
    said.insert(200, "This one goes " + "on and " * 2000 + "stops.")
    text = " ".join(said)
    assert [text[start:end] for start, end in sentences(text)] == said
