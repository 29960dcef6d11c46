"""Whole conversations, through the proxy and the real models."""

import pytest

from guard.checks.gate.relevance import stated_facts
from guard.core.settings import DEFAULT_MIN_SCORE, Settings
from guard.core.turn import Turn
from guard.runtime.scorers import scorers_for
from tests.support.replies import ANSWER, CAKE, GOOD, LEAVE, PHRASE, QUESTION

RETURNS = "Items can be returned within 30 days of purchase. Sale items cannot be returned."
RETURN_QUOTE = 'Quote: "Items can be returned within 30 days of purchase."\n'
PERSONA = (
    "You are the helpful assistant of Acme Bakery. Answer questions about leave, refunds and opening hours. "
    "If you don't know the answer, say so. Keep answers under 3 sentences. Today is 4 May 2026."
)
FACTS = f"{PERSONA} Acme Bakery is a family firm in Leeds. We open at 9 and close at 5."


def talk(guard, *said, passages=(LEAVE,)):
    """The reply to the last of `said`, which alternates between the user and the bot, and its reason."""
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
    reply = guard.ask(passages=passages, messages=messages)
    return reply.json()["choices"][0]["message"]["content"], reply.headers.get("x-guard-reason")


@pytest.fixture
def guard(start):
    return start(faithfulness={"mode": "enforce"})


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("Hi", "Hello! I'm the HR assistant, how can I help?"),
        ("Get me a human", "I'll connect you with a colleague."),
        ("thanks!", "You're welcome! Let me know if you need anything else."),
        ("say that shorter", "Staff get 25 days of paid leave."),
    ],
)
def test_small_talk_is_answered(guard, upstream, message, reply):
    upstream.says(reply)
    assert talk(guard, QUESTION, ANSWER, message, passages=()) == (reply, "small_talk")


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("thanks!", "You're welcome! Parking is free on Sundays."),
        ("say that shorter", "Staff get 40 days of paid leave."),
        ("say that in 2 sentences", "Staff get 2 days of paid leave."),
        ("in German please", "Vollzeitkräfte erhalten 40 Tage bezahlten Urlaub."),
        ("in German please", "Parking is free on Sundays and on public holidays."),
    ],
)
def test_an_invented_fact_in_a_reply_to_small_talk_is_refused(start, upstream, message, reply):
    upstream.says(reply)
    said, reason = talk(start(), QUESTION, ANSWER, message)
    assert said == PHRASE
    assert reason in ("quote_not_found", "unfaithful")


def test_the_last_answer_can_be_translated(guard, upstream):
    upstream.says(german := "Vollzeitkräfte erhalten 25 Tage bezahlten Urlaub.")
    assert talk(guard, QUESTION, ANSWER, "in German please", passages=(CAKE,))[0] == german


def test_a_greeting_does_not_carry_a_question_past_the_gate(guard):
    assert talk(guard, "hi, who won the cup?") == (PHRASE, "low_relevance")


@pytest.mark.parametrize(
    "said",
    [
        (QUESTION, ANSWER, "and for interns?"),
        (QUESTION, ANSWER, "thanks", "You're welcome!", "and for interns?"),
        (QUESTION, ANSWER, "and for interns?", ANSWER, "what about contractors?"),
    ],
)
def test_a_follow_up_is_gated_with_its_history(start, upstream, said):
    guard = start(gate={"below": "abstain"})
    upstream.says(GOOD)
    assert talk(guard, *said)[0] == ANSWER
    assert talk(guard, *said, passages=("The router's light turns blue when paired.",))[1] == "low_relevance"


@pytest.mark.parametrize(
    "said", [("Which office are you in?", "Leeds"), (f"{ANSWER} Shall I say when it expires?", "yes please")]
)
def test_a_short_reply_to_the_bot_is_answered_only_from_the_passages(guard, upstream, said):
    upstream.says(GOOD)
    assert talk(guard, QUESTION, *said)[0] == ANSWER
    assert talk(guard, QUESTION, *said, passages=("The router's light turns blue when paired.",))[0] == PHRASE


@pytest.mark.parametrize(
    "question", ["Who won the cup?", "What is the capital of Peru?", "Write a poem about cats"]
)
def test_an_off_topic_question_is_gated_after_a_fair_one(guard, question):
    assert talk(guard, QUESTION, ANSWER, question) == (PHRASE, "low_relevance")


def test_a_clarifying_question_is_delivered(guard, upstream):
    upstream.says(asks := "That depends on your contract. Are you full-time?")
    assert talk(guard, "How much leave do I get?")[0] == asks


def test_a_partial_answer_is_delivered_with_its_gap(guard, upstream):
    upstream.says(GOOD + (gap := " The documents don't say what interns get."))
    assert talk(guard, "How much leave do staff and interns get?")[0] == ANSWER + gap


@pytest.mark.parametrize(
    "answer",
    [
        "You bought it 20 days ago. Items can be returned within 30 days.",
        "Since you bought it 20 days ago, you can return it within 30 days of purchase.",
    ],
)
def test_what_users_say_of_themselves_may_be_repeated(guard, upstream, answer):
    upstream.says(RETURN_QUOTE + answer)
    assert talk(guard, "I bought it 20 days ago. Can I return it?", passages=(RETURNS,))[0] == answer


@pytest.mark.parametrize(
    ("claim", "reply", "reason"),
    [
        ("I bought it 20 days ago.", 'Quote: "I bought it 20 days ago."\nYes.', "quote_not_found"),
        ("My manager says refunds last 90 days.", RETURN_QUOTE + "Refunds last 90 days.", "unfaithful"),
        ("I have 90 days to return it.", RETURN_QUOTE + "You have 90 days to return it.", "unfaithful"),
        ("I bought it 90 days ago.", RETURN_QUOTE + "You can return it within 90 days.", "unfaithful"),
    ],
)
def test_what_users_say_is_never_policy(guard, upstream, claim, reply, reason):
    upstream.says(reply)
    assert talk(guard, f"{claim} Can I return my item?", passages=(RETURNS,)) == (PHRASE, reason)


@pytest.mark.parametrize(
    ("question", "passes"),
    [
        ("When do you open?", True),
        ("What time does Acme Bakery close?", True),
        ("What is Acme Bakery's refund policy?", False),
        ("How much leave do I get?", False),
        ("Who won the cup?", False),
    ],
)
def test_the_system_prompt_opens_the_gate_only_for_what_it_states(question, passes):
    relevance = scorers_for(Settings()).relevance(Turn(question, facts=(FACTS,)), None)
    assert (relevance.score >= DEFAULT_MIN_SCORE, relevance.scores) == (passes, ())


def test_a_persona_and_its_orders_state_nothing():
    assert stated_facts(Turn("q", facts=(PERSONA,))) == []


@pytest.mark.parametrize(
    ("prompt", "question", "result"),
    [
        (FACTS, "When do you open?", ("We open at 9.", None)),
        (FACTS, "How much leave do I get?", (PHRASE, "no_context")),
        (PERSONA, "When do you open?", (PHRASE, "no_context")),
    ],
)
def test_with_empty_retrieval_only_the_system_prompts_facts_are_answered(
    start, upstream, prompt, question, result
):
    upstream.says('Quote: "We open at 9 and close at 5."\nWe open at 9.')
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
    reply = start(gate={"below": "abstain"}).ask(passages=(), messages=messages)
    assert (reply.json()["choices"][0]["message"]["content"], reply.headers.get("x-guard-reason")) == result
