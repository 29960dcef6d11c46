# ruff: noqa: E501
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.checks.faithfulness.figures import Figures, figures
from guard.text.markdown import code_spans
from guard.text.quantities import Amounts

TICKETS = "An adult ticket costs $12 and a child ticket costs $7."
SUMS = [
    ("You have two weeks.", "Reply within 14 days.", "", "14 days = two weeks", "three weeks"),
    ("That is $31.", TICKETS, "two adults and one child?", "2 × $12 + $7 = $31", "$33"),
    ("That is $71.", TICKETS, "3 adults, 5 kids", "5 × $7 + 3 × $12 = $71", "$73"),
    ("You save £16.", "Members get 20% off.", "It costs £80", "20% of £80 = £16", "£18"),
    ("You pay £64.", "Members get 20% off.", "It costs £80", "£80 less 20% = £64", "£66"),
    ("It is $180 a year.", "The plan costs $15 per month.", "", "12 × $15 = $180", "$160"),
    ("It grew by 25%.", "Sales went from $40M to $50M.", "", "($50M − $40M) ÷ $40M = 25%", "35%"),
    ("You get 15 days.", "Full time is 5 days a week, with 25 days of leave.", "I work 3 days", "25 days × 3 days ÷ 5 days = 15 days", "16 days"),
    ("Each pays about $330.", "The hall costs $1,000.", "split by 3 teams", "$1,000 ÷ 3 is about $330", "$390"),
    ("It ends on May 24.", "Leave lasts 12 weeks.", "I start on March 1", "March 1 + 12 weeks = May 24", "May 28"),
    ("It ends at 10:30.", "The exam takes 90 minutes.", "I start at 9:00", "9:00 + 90 minutes = 10:30", "11:30"),
    ("That is 17 days.", "", "from 3 June to 20 June", "3 June to 20 June = 17 days", "19 days"),
    ("That adds $18.", "It includes 200 GB. Each further one is $0.12.", "we use 350 GB", "(350 GB − 200 GB) × $0.12 = $18", "$19"),
    ("No, that is 55.", "The limit is 50.", "30 to + 15 cc + 10 bcc ok?", "15 + 30 + 10 = 55", "58"),
    ("Das macht zusammen 2.469 €.", "Die Gebühr beträgt 1.234,50 € pro Person.", "Wir sind 2 Personen", "2 × 1.234,50 € = 2.469 €", "2.496 €"),
]  # fmt: skip


def account(statement, near, typed="", earlier=()):
    given = {"evidence": Amounts.of([near]), "typed": Amounts.of([typed])}
    return figures(statement, near=near, earlier=earlier, code=list(code_spans(statement)), **given)


@pytest.mark.parametrize(("statement", "near", "typed", "working", "wrong"), SUMS)
def test_a_right_sum_is_shown_and_a_wrong_one_is_unexplained(statement, near, typed, working, wrong):
    assert account(statement, near, typed) == Figures((working,))
    right = working.replace(" is about ", " = ").split(" = ")[-1]
    assert account(statement.replace(right, wrong), near, typed) == Figures((), (wrong,))


@pytest.mark.parametrize(
    "statement",
    [
        "File within 120 days.",
        "3. Send form P-45, as passage 2 says [4].",
        "It needs Python 3.11, version 2.4.1 and SHA-256 with 2FA.",
        "There are two ways, and one is quicker.",
        "Call `retry(limit=17)` or see https://example.com/9/77.",
        "Yours was 45 days ago.",
    ],
)
def test_what_is_given_or_no_figure_needs_no_account(statement):
    assert account(statement, "File within one hundred and twenty days.", "It was 45 days ago") == Figures()


@pytest.mark.parametrize(
    ("statement", "unexplained"),
    [
        ("The warning came in v10.2.0.", ("10.2.0",)),
        ("It needs Python 3.8.", ("3.8",)),
        ("The warning came in v11.2, and your 9.1.4 lacks it.", ()),
        ("Pin it with `tool==4.5.6`.", ()),
    ],
)
def test_a_version_must_be_given_where_the_passages_name_versions(statement, unexplained):
    near = "Since v11.2.0 it warns. It needs Python 3.9."
    assert account(statement, near, "We run 9.1.4").unexplained == unexplained


def test_one_count_multiplies_a_whole_sum_only_where_nothing_else_is_counted():
    prices = "A room costs £90 and breakfast costs £14."
    assert account("That is £312.", prices, "3 guests, each with breakfast").workings
    assert account("That is £312.", prices, "3 rooms and 2 breakfasts").unexplained == ("£312",)


def test_a_total_may_use_the_answers_earlier_figures():
    found = account("That makes £263.", "", earlier=["- First car: £35", "- Second car: £228"])
    assert found == Figures(("£228 + £35 = £263",))


def test_a_sum_that_is_spelled_out_must_be_right():
    assert not account("That is $12 × 12 = $144.", TICKETS).unexplained
    assert account("That is 2 × $12 + $7 = $38.", TICKETS, "2 adults, 2 kids").unexplained == ("$38",)


def test_chance_explains_under_a_sixth_of_made_up_prices_beside_a_dense_price_list():
    near = "Solo is $9 a month, Team $14 a seat and Plus $45. Above 20 seats you get 15% off. Setup is $120."
    prices = random.Random(1).sample(range(10, 900), 60)
    explained = [n for n in prices if account(f"You pay ${n}.", near, "we have 8 seats").workings]
    assert len(explained) < len(prices) / 6


PIECES = [*"0129:.,$%/ -ſİ٣", "May ", " days", " years", "pm", "half", "about ", "one ", "9" * 18, "\ud800"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_any_text_can_be_accounted_for(statement, near, typed):
    assert all(figure in statement for figure in account(statement, near, typed).unexplained)
