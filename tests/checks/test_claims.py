import pytest

from guard.checks.conversation.claims import read_answer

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


@pytest.mark.parametrize("answer", [*REFUSALS, "", " \n"])
def test_a_refusal_declines_in_any_wording(answer):
    assert read_answer(answer, PHRASE).declines


@pytest.mark.parametrize("answer", ANSWERS)
def test_a_fact_is_checked_however_it_is_wrapped(answer):
    reading = read_answer(answer, PHRASE)
    assert reading.statements
    assert not reading.declines


@pytest.mark.parametrize("answer", NO_STATEMENTS)
def test_pleasantries_and_questions_neither_state_nor_decline(answer):
    reading = read_answer(answer, PHRASE)
    assert (reading.statements, reading.declines) == ((), False)


def test_the_users_own_phrase_declines():
    assert read_answer("Ask the front desk!", "Ask the front desk.").declines


def test_a_partial_answer_is_checked_only_for_what_it_states():
    answer = "Sure! **Staff** get 20 days [1], but the documents do not mention interns."
    (statement,) = read_answer(answer).statements
    assert statement.text == "Staff get 20 days"
    assert answer[statement.start : statement.end] == "**Staff** get 20 days [1]"


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ("Meals are free, and you get a locker.", ["Meals are free", "you get a locker."]),
        ("Bring boots, gloves, and a hat.", ["Bring boots, gloves, and a hat."]),
        ("You must bring:\n- Boots\n- A hat", ["You must bring: Boots", "You must bring: A hat"]),
        ("## Leave\nStaff get [20 days](https://example.com/a).", ["Staff get 20 days."]),
        (
            "| Plan | Price |\n|---|---|\n| Pro | $9 |\n| Max | $20 |",
            ["Plan: Pro, Price: $9", "Plan: Max, Price: $20"],
        ),
        ("Passage 2 says that meals are free (passage 3).", ["meals are free."]),
        ("According to the documents, meals are free.", ["meals are free."]),
        ("年假有二十天。病假有十天，但是需要证明。", ["年假有二十天。", "病假有十天", "但是需要证明。"]),
    ],
)
def test_each_claim_stands_alone_without_its_markup(answer, claims):
    assert [statement.text for statement in read_answer(answer).statements] == claims
