import pytest
from pydantic import ValidationError

from guard.core.settings import Abstain
from guard.core.turn import Message, Turn
from guard.text.language import phrase_for

ABSTAIN = Abstain(phrases={"de": "Das weiß ich nicht.", "ja": "わかりません。"})


@pytest.mark.parametrize(
    ("question", "phrase"),
    [
        ("Wer hat den Pokal gewonnen?", "Das weiß ich nicht."),
        ("誰が優勝しましたか", "わかりません。"),
        ("Who won the cup?", ABSTAIN.phrase),
        ("SAP?", ABSTAIN.phrase),
        ("\ud83d", ABSTAIN.phrase),
    ],
)
def test_the_phrase_is_in_the_questions_language_or_else_the_default(question, phrase):
    assert phrase_for(Turn(question), ABSTAIN) == phrase


def test_a_message_too_short_to_tell_keeps_the_conversations_language():
    turn = Turn("SAP?", history=(Message("user", "Wie beantrage ich meinen Urlaub?"),))
    assert phrase_for(turn, ABSTAIN) == "Das weiß ich nicht."


def test_an_unknown_language_code_is_refused_at_the_start():
    with pytest.raises(ValidationError, match="two-letter code"):
        Abstain(phrases={"jp": "わかりません。"})
