import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guard.checks.citation.quote_lines import split_reply
from guard.text.sentences import edited

ONE, TWO, ANSWER = (
    "Tools are lent for three days.",
    "Late returns cost £5.",
    "You can keep it for three days.",
)
SINGLE = [
    'Quote: "{q}"',
    "Quote: {q}",
    "quote: “{q}”",
    "QUOTE: «{q}»",
    '**Quote:** "{q}"',
    "**Quote**: {q}",
    '*Quote:* *"{q}"*',
    '**Quote: "{q}"**',
    'Quote:\n"{q}"',
    "Quote:\n\n{q}",
    "Quote:\n> {q}",
    "> {q}",
    "> Quote: {q}",
    '> **Quote:** "{q}"',
    '- Quote: "{q}"',
    '1. Quote: "{q}"',
    'Quote 1: "{q}"',
    "### Quote\n{q}",
    'Supporting quote: "{q}"',
    'Quote: "{q}" [1]',
    'Quote: "{q}" (rules.pdf)',
    'Quote: "{q}" — Workshop rules',
    'Quote: [1] "{q}"',
    'Quote: "{q}',
    "Quote：「{q}」",
    'Quote: "{q}".',
    "Quote:\n```\n{q}\n```",
    'Quote from passage 1: "{q}"',
    'Quote: "{q}"\nSource: rules.pdf',
    "> {q}\n> — Workshop rules",
    "Quote: '{q}'",
    'Quote: "{q}" from the workshop rules',
]
SEVERAL = [
    'Quote: "{a}"\nQuote: "{b}"',
    "Quote: {a}\n\nQuote: {b}",
    'Quotes:\n- "{a}"\n- "{b}"',
    "Quotes:\n1. {a}\n2. {b}",
    'Quotes: "{a}", "{b}"',
    'Quote: "{a}" and "{b}"',
    'Quotes:\n"{a}"\n"{b}"',
    "> {a}\n\n> {b}",
    "> {a}\n>\n> {b}",
    'Quote: "{a}" Quote: "{b}"',
    '- Quote: "{a}"\n- Quote: "{b}"',
    '> Quote: "{a}"\n> Quote: "{b}"',
    'Quotes:\n\n"{a}"\n\n"{b}"',
    'Quotes:\n\n1. "{a}"\n\n2. "{b}"',
]
LAYOUTS = [
    "{quotes}\n{answer}",
    "{quotes}\n\n{answer}",
    "{answer}\n{quotes}",
    "{answer}\n\n{quotes}\n",
    "{quotes}\nAnswer: {answer}",
    "\n{quotes}\n\n**Answer:**\n{answer}",
    "Answer: {answer}\n\n{quotes}",
]


def parts(reply):
    split = split_reply(reply)
    return [quote.text.strip("\"'") for quote in split.quotes], split.answer


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("form", SINGLE)
def test_a_quote_is_read_and_stripped_wherever_it_stands(form, newline):
    for layout in LAYOUTS:
        reply = layout.format(quotes=form.format(q=ONE), answer=ANSWER).replace("\n", newline)
        assert parts(reply) == ([ONE], ANSWER), reply


@pytest.mark.parametrize("form", SEVERAL)
def test_several_quotes_are_each_read(form):
    for layout in LAYOUTS:
        reply = layout.format(quotes=form.format(a=ONE, b=TWO), answer=ANSWER)
        assert parts(reply) == ([ONE, TWO], ANSWER), reply


@pytest.mark.parametrize(
    "reply",
    [
        f'{ANSWER} Quote: "{ONE}"',
        f'{ANSWER} (Quote: "{ONE}")',
        f'Quote: "{ONE}" {ANSWER}',
        f'Quote: "{ONE}" Answer: {ANSWER}',
        f"Quote: {ONE} Answer: {ANSWER}",
    ],
)
def test_a_quote_on_the_answers_own_line_is_stripped(reply):
    assert parts(reply) == ([ONE], ANSWER)


@pytest.mark.parametrize(
    "quote",
    [
        'Press the "stop" button twice.',
        "Press the “stop” button.",
        'Use a 12" blade for oak.',
        "One line\nand the next.",
    ],
)
def test_a_quote_keeps_its_own_marks_and_line_breaks(quote):
    assert parts(f'Quote: "{quote}"\n{ANSWER}') == ([quote], ANSWER)


@pytest.mark.parametrize(
    "answer",
    [
        '"Three days" is the limit.',
        '"Three days"',
        'Press "stop" first.',
        "- Bring it back.\n- Sign the book.",
        "Say this:\n> I am returning a tool.",
        "Ask for a quote: it is free.",
        "Quotes are valid for a month.",
        "First.\n\n    code()\n\nLast.",
        'The blade is 12"',
    ],
)
@pytest.mark.parametrize("form", ['Quote: "{}"', "Quote: {}", 'Quote: "{}'])
def test_the_answer_is_never_eaten(form, answer):
    assert parts(f"{form.format(ONE)}\n\n{answer}") == ([ONE], answer)


def test_an_answers_own_blockquote_stays_when_labelled_quotes_follow():
    answer = "Say this:\n> I am returning a tool."
    assert parts(f'{answer}\n\nQuote: "{ONE}"') == ([ONE], answer)


def test_a_quote_between_two_paragraphs_leaves_both():
    assert parts(f'Yes.\nQuote: "{ONE}"\n{ANSWER}') == ([ONE], f"Yes.\n{ANSWER}")


@pytest.mark.parametrize("empty", ["Quote: none", "Quote: N/A", 'Quote: ""', "Quote:"])
def test_an_empty_quote_is_no_quote(empty):
    assert parts(f"{empty}\nAnswer: {ANSWER}") == ([], ANSWER)


def test_a_reply_without_quotes_is_left_as_it_came():
    assert parts(f" {ANSWER}\n") == ([], f" {ANSWER}\n")


PIECES = [
    "Quote:",
    "**",
    '"',
    "“",
    "”",
    "\n",
    " ",
    "> ",
    "- ",
    "Answer:",
    "word",
    ".",
    "[1]",
    "```",
    "Source: x",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_cuts_are_ordered_hold_every_quote_and_leave_the_answer(reply):
    split = split_reply(reply)
    edges = [0, *(edge for cut in split.cuts for edge in cut[:2]), len(reply)]
    assert edges == sorted(edges)
    assert edited(reply, split.cuts) == split.answer
    for quote in split.quotes:
        assert any(cut.start <= quote.start <= quote.end <= cut.end for cut in split.cuts)
