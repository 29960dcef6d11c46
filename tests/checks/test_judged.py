"""From the words that a judge names to the claims of a decision."""

import pytest

from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.checkers import DOUBTFUL, by_judge, is_doubtful, overruled
from guard.core.findings import Claim, Faithfulness

SAID = [
    "🎉 You get **25 days** of leave.",
    "It’s 5 more for [night staff](https://example.com/n), whatever their contract says.",
    "Run `tool -D` to book.",
    "Run `tool -d` to cancel.",
    "员工可以带宠物上班。",
]
ANSWER = "\n".join(SAID)


def check(*words):
    found = by_judge(ANSWER, list(split_answer(ANSWER)), words, "j")
    assert [ANSWER[each.start : each.end] for each in found.claims] == [c.text for c in found.claims] == SAID
    return found


def faulty(found):
    return [at for at, claim in enumerate(found.claims) if not claim.supported]


def test_no_words_is_a_pass():
    assert (check().risk, check().score) == (0, 1)


@pytest.mark.parametrize(
    ("words", "sentences"),
    [
        ("25 days", [0]),
        ("you get 25 days of leave", [0]),
        ("5", [1]),
        ("It's 5 more for night staff", [1]),
        ("5 more ... whatever their contract says", [1]),
        ("whatever the contract says.", [1]),
        ("tool -D", [2]),
        ("Run", [2, 3]),
        ("to book. Run `tool -d`", [2, 3]),
        ("带宠物", [4]),
    ],
)
def test_the_words_fail_the_sentences_that_hold_them(words, sentences):
    found = check(words)
    assert (faulty(found), found.risk, found.score) == (sentences, 1, (5 - len(sentences)) / 5)


@pytest.mark.parametrize("words", ["The second claim is invented", "25 days … on the moon", "...", "🎉🎉"])
def test_words_that_are_not_in_the_answer_fail_all_of_it(words):
    found = check("25 days", words)
    assert (faulty(found), found.risk) == ([0, 1, 2, 3, 4], 1)


def local(*risks):
    pieces = zip(split_answer(ANSWER), risks, strict=False)
    claims = tuple(Claim(ANSWER[p.start : p.end], p.start, p.end, risk < 0.5, risk) for p, risk in pieces)
    return Faithfulness(claims, max(risks, default=0), "local")


def test_in_a_cascade_the_judge_decides_all_but_what_is_surely_wrong():
    low, middle, high = DOUBTFUL[0] / 2, sum(DOUBTFUL) / 2, (DOUBTFUL[1] + 1) / 2
    assert [is_doubtful(local(*risks)) for risks in ((), (low, high), (low, middle))] == [False, False, True]
    assert overruled(local(low, middle), ANSWER, []).risk == 0
    assert faulty(overruled(local(low, middle), ANSWER, ["25 days"])) == [0]
    assert faulty(overruled(local(low, middle, high), ANSWER, [])) == [2]


def test_a_sentence_that_was_taken_for_no_claim_becomes_one():
    found = overruled(local(0.5), ANSWER, ["to cancel"])
    assert [(claim.text, claim.supported) for claim in found.claims] == [(SAID[0], True), (SAID[3], False)]
