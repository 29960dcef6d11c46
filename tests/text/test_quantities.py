import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.text.quantities import Amounts, quantities


@pytest.mark.parametrize(
    ("said", "given", "same"),
    [
        ("two weeks", "14 days", True),
        ("a year", "12 months", True),
        ("half an hour", "30 minutes", True),
        ("twenty-five dollars", "$25", True),
        ("$1.5 million", "$1,500,000", True),
        ("9 p.m.", "21:00", True),
        ("noon", "12pm", True),
        ("5 days", "5 to 10 days", True),
        ("2周", "14天", True),
        ("14 weeks", "14 days", False),
        ("9 am", "9 pm", False),
        ("€25", "$25", False),
    ],
)
def test_quantities_are_compared_by_value(said, given, same):
    (quantity,) = quantities(said)
    assert (quantity in Amounts(quantities(given))) is same


@given(st.lists(st.sampled_from([*"0129:.,$% -ſİı٣Kk", "ſix", "fİve", "an ", "day", "pm", "noon", "ty"])))
def test_any_text_can_be_read(pieces):
    text = "".join(pieces)
    assert all(text[each.start : each.end] for each in quantities(text))
