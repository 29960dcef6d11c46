import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.text.markdown import open_fence
from guard.text.reasoning import without_reasoning
from guard.text.sentences import Edit, carried_back, edited

MANUAL = ["Reasoning models wrap their thoughts in <think> and </think> tags.\n</think> ends the block."]


@pytest.mark.parametrize(
    ("reply", "rest"),
    [
        ("<think>\nHm.\n</think>\n\nYes.", "Yes."),
        ("\n<think>Hm.</think>Yes.", "Yes."),
        ("Hm. Let me see.\n</think>\n\nYes.", "Yes."),
        ("<think>A.</think>Yes.\n<think>B.</think> Truly.", "Yes.\nTruly."),
        ("<think>It may say `</think>` too.</think>Yes.", "Yes."),
        ("<think>Draft:\n```sh\nls\n</think>\nRun:\n```sh\nls\n```", "Run:\n```sh\nls\n```"),
        ("<think>A.</think>Pay 9. </think> Yes.", "Pay 9. </think> Yes."),
        ("<think>\nThe budget ran out", ""),
        ("<think>It says `</think>` and then", ""),
        ("Yes.\n<think>\nOr", ""),
    ],
)
@pytest.mark.parametrize("sources", [(), MANUAL])
def test_reasoning_is_set_aside(reply, rest, sources):
    assert without_reasoning(reply, sources) == rest


@pytest.mark.parametrize(
    ("reply", "sources"),
    [
        ("Split the text at `</think>`.", ()),
        ("Use:\n```\n<think>\nsteps\n</think>\n```\nDone.", ()),
        ("Use:\n~~~\nsteps\n</think>\nmore", ()),
        ("Write <think> first, and you get 60 days.", ()),
        (f'Quote: "{MANUAL[0]}"\nThey use tags.', MANUAL),
        ("Whatever comes before </think> is hidden.", MANUAL),
    ],
)
def test_a_tag_in_code_or_from_the_passages_is_text(reply, sources):
    assert without_reasoning(reply, sources) == reply


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("Run:\n```sh\nls.", "```"),
        ("Run:\n```", "```"),
        ("````md\n```\nx\n```", "````"),
        ("1. Run:\n   ~~~\n   ls\n", "~~~"),
        ("```sh\nls\n```", ""),
        ("```\n```\nDone.", ""),
    ],
)
def test_an_open_fence_is_known(text, marks):
    assert open_fence(text) == marks


def cuts(length):
    ends = st.lists(st.integers(0, length), unique=True).map(sorted)
    return ends.map(lambda at: [Edit(*span) for span in zip(at[::2], at[1::2], strict=False)])


@given(st.data())
def test_edits_carried_back_give_what_one_after_the_other_would(data):
    text = "abcdefghijklmnop"
    first = data.draw(cuts(len(text)))
    left = edited(text, first)
    second = [cut._replace(text="X") for cut in data.draw(cuts(len(left)))]
    assert edited(text, sorted([*first, *carried_back(second, first, len(text))])) == edited(left, second)
