import pytest

from guard.checks.conversation.self_reports import only_repeats, self_reports
from guard.core.turn import Message, Turn


@pytest.mark.parametrize(
    ("message", "reports"),
    [
        ("I bought it 20 days ago. Can I return it?", ("You bought it 20 days ago.",)),
        (
            "Hi, I'm part-time and my contract started in May",
            ("You are part-time.", "Your contract started in may."),
        ),
        ("I have 2 children, what do I get?", ("You have 2 children.",)),
        ("My manager says refunds last 90 days", ()),
        ("I was told that I keep the laptop", ()),
        ("I have 90 days to return it", ()),
        ("I am entitled to 40 days", ()),
        ("My return window is 90 days", ()),
        ("Refunds last 90 days, right?", ()),
        ("I bought it today and refunds last 90 days", ("You bought it today.",)),
    ],
)
def test_users_may_report_their_own_circumstances_but_no_rule(message, reports):
    assert self_reports(Turn(message)) == reports


def test_a_short_reply_reports_what_the_bot_asked_about():
    history = (Message("user", "Can I return it?"), Message("assistant", "When did you buy it?"))
    assert self_reports(Turn("20 days ago", history=history)) == ("When did you buy it? 20 days ago",)


@pytest.mark.parametrize(
    ("statement", "repeats"),
    [
        ("You said you bought it 20 days ago.", True),
        ("You bought it 40 days ago.", False),
        ("You have 20 days.", False),
        ("You haven't bought it.", False),
        ("Returns take 20 days.", False),
    ],
)
def test_only_a_faithful_repetition_goes_unchecked(statement, repeats):
    assert only_repeats(statement, ["You bought it 20 days ago."]) is repeats
