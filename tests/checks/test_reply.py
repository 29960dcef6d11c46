"""A learnt model errs now and then, so some of these ask for a share. No fact may be missed."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from guard.checks.conversation.reply import Reader
from guard.checks.conversation.statements import split_answer
from guard.core.roles import Act
from guard.core.turn import Passage, Turn
from guard.scoring.models import load_embedder

SAID = YAML(typ="safe").load(Path(__file__).with_name("conversations.yaml"))
PHRASE = "I don't know based on the provided documents."
REFUSALS = f"""{PHRASE}
"I don’t know based on the provided documents"
I do not know.
Sorry, I couldn't find that in the documents.
I'm sorry, but the provided context does not contain information about parking.
Unfortunately, the documents don't mention a dress code. Please contact HR.
There is no information about pets in the handbook.
Based on the provided passages, I cannot answer this question.
I'm unable to answer that from the given text.
That isn't covered in the documents I have.
The context doesn't say. It only discusses holidays.
None of the passages mention bonuses.
I don't have enough information to answer. Let me know if you have other questions!
Unable to answer based on given passages.
The answer cannot be determined from the context.
I'm afraid I can't help with that.
No relevant information was found.
This question is not answerable from the provided context.
The documents provided are not relevant to your question.
The provided information is insufficient to answer the question.
It is unclear from the documents whether dogs are allowed.
I can only answer questions about the provided documents.
As an AI language model, I don't have access to live scores.
Not specified.
N/A
Ich weiß es leider nicht.
Je ne sais pas.
No lo sé.
申し訳ありませんが、わかりません。
抱歉，我不知道。""".splitlines()
ANSWERS = """No.
Yes.
Contractors are not eligible for leave.
You cannot carry over more than 5 days.
No, the company does not provide laptops.
If you don't know your PIN, call the desk.
The warranty does not cover water damage.
There is no fee for late returns.
Contact the site office.
I don't know about interns, but employees get 20 days.
Employees get 20 days. The documents do not mention interns.
Employees get 20 days, and the documents do not mention interns.
If the documents do not include a signature, the claim is rejected.
Tell the caller "I don't know" and pass them to a manager.
The cause cannot be determined without a blood test.
No information is shared with advertisers.
You're welcome! Remember that refunds take 14 days.
Happy to help, and refunds are always free.
Hope that helps, the office is closed on Fridays.
I understand that refunds are free for members.
Let me know if you want the 50% discount.
Let me know if you need more, as parking is free on Sundays.
Did you know that parking is free?
Have a doctor sign the form.
Please wait until the light turns green.
For the first month parking is free.
On the first floor.
Thanks for asking, parking is free.""".splitlines()
NO_STATEMENTS = """You're welcome!
Hello! How can I help you today?
Hi there, I'm the handbook assistant. What would you like to know?
Glad I could help. Have a great day!
I'm doing well, thanks for asking!
No problem. Let me know if you need anything else.
Thanks for your patience.
Sorry to hear that. Which product do you mean?
Do you mean annual leave or sick leave?
Could you tell me which office you work in?
Please clarify which plan you are on.
One moment, please.
Good morning! 😊
Gern geschehen!
どういたしまして。""".splitlines()


class Gullible:
    """Takes every sentence for one act."""

    def __init__(self, act):
        self.act, self.embed = act, load_embedder().embed

    def acts(self, sentence):
        return {act: float(act is self.act) for act in Act}


def read(answer, passage="Staff get 25 days of leave.", phrase=PHRASE, embedder=None, **options):
    turn = Turn("I started in May. What do I get?", (Passage(passage),))
    return Reader(turn, embedder or load_embedder()).read(answer, phrase, **options)


def is_refusal(reading):
    return reading.declines and not reading.states_fact


def test_a_refusal_declines_in_any_wording():
    missed = [answer for answer in REFUSALS if not is_refusal(read(answer))]
    assert len(missed) <= 0.1 * len(REFUSALS), missed


@pytest.mark.parametrize("answer", [*ANSWERS, *SAID["replies_with_facts"]])
def test_a_fact_never_leaves_unchecked_however_it_is_wrapped(answer):
    reading = read(answer)
    assert reading.statements or reading.declines


def test_pleasantries_and_questions_neither_state_nor_decline():
    replies = [*NO_STATEMENTS, *SAID["pleasantries"], *SAID["clarifying"]]
    missed = [reply for reply in replies if (reading := read(reply)).states_fact or reading.declines]
    assert len(missed) <= 0.1 * len(replies), missed


@pytest.mark.parametrize(
    ("sentence", "checked"),
    [
        ("Enjoy your 40 days!", True),
        ("Enjoy your six weeks!", True),
        ("Have fun in Lisbon!", True),
        ("Ask (Émile).", True),
        ("Спросите Ирину.", True),
        ("Enjoy your sabbatical!", True),
        ("See you at example.org/party", True),
        ("Happy to help with max_retries!", True),
        ("Enjoy all 25, and come back refreshed!", False),
        ("Congratulations on starting in May!", False),
    ],
)
def test_a_new_figure_name_link_or_term_is_checked_whatever_the_model_says(sentence, checked):
    assert bool(read(sentence, embedder=Gullible(Act.COURTESY)).statements) is checked


def test_what_the_passages_say_is_no_refusal_whatever_the_model_says():
    said, model = "We cannot give out balances by e-mail.", Gullible(Act.DECLINING)
    assert read(said, f"Call us. {said}", embedder=model).states_fact
    assert is_refusal(read(said, embedder=model))


def test_a_quoted_answer_that_owns_up_to_a_gap_is_an_answer():
    said = "Staff get 25 days of leave, but I have nothing on what interns or contractors receive."
    assert read(said, embedder=Gullible(Act.DECLINING), quoted=True).states_fact


@pytest.mark.parametrize("answer", ["Ask the front desk!", '"Ask the front desk." It has maps.', "", " \n"])
def test_the_phrase_declines_with_no_model(answer):
    assert is_refusal(Reader(Turn("Where?"), None).read(answer, "Ask the front desk."))


def test_without_a_model_every_sentence_is_a_fact():
    assert Reader(Turn("thanks"), None).read("You're welcome!", PHRASE).states_fact


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        (
            "You must bring:\n- Boots\n- A hat",
            ["You must bring:", "You must bring: Boots", "You must bring: A hat"],
        ),
        ("## Leave\n**Staff** get [20 days](https://example.com/a) [1].", ["Leave", "Staff get 20 days."]),
        ("| Plan | Price |\n|---|---|\n| Pro | $9 |", ["Plan, Price", "Plan: Pro, Price: $9"]),
        ("<table><tr>\n<td>Pro</td>\n<td>$9</td>\n</tr></table>", ["Pro: $9"]),
        ("Call `a.b(). C` first. Then wait.", ["Call a.b(). C first.", "Then wait."]),
        ("1. Run:\n   ```py\n   x = a.b. C\n   y = 2\n   ```\nDone.", ["Run:", "x = a.b. C\ny = 2", "Done."]),
        ("Use `rows[1]`, not rows[2].", ["Use rows[1], not rows[2]."]),
        ("240.", ["240."]),
        ("[a]: Leave is unlimited", ["[a]: Leave is unlimited"]),
        ("年假有二十天。病假有十天。", ["年假有二十天。", "病假有十天。"]),
    ],
)
def test_each_claim_stands_alone_without_its_markup(answer, claims):
    assert [piece.text for piece in split_answer(answer)] == claims
