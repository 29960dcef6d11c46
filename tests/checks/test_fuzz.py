"""No text crashes the readers of prompts, quote lines, claims or routes, and their offsets hold."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from guard.checks.case import Case
from guard.checks.citation.check import quote_edits
from guard.checks.citation.quote_lines import split_reply
from guard.checks.citation.quote_match import find_quote
from guard.checks.conversation.reply import Reader
from guard.checks.faithfulness.local import check_locally
from guard.checks.gate.relevance import pairs_to_score
from guard.core.settings import Settings
from guard.core.turn import Draft, Passage, Terms, Turn
from guard.pipeline.assess import Assessor
from guard.pipeline.lanes import Lanes
from guard.proxy.routes import canonical, dialect_for, joined
from guard.runtime.scorers import scorers_for
from guard.telemetry.metrics import Metrics
from guard.text.sentences import edited
from guard.wire.prompt import Prompt
from guard.wire.recognise import recognise
from tests.support.fuzzing import EXAMPLES
from tests.support.models import Blind
from tests.support.replies import ANSWER, LEAVE, PHRASE, QUESTION


def texts(*pieces):
    """Random characters seldom get past a parser's first pattern, so most pieces are its own marks."""
    marks = st.sampled_from(pieces)
    return st.lists(st.one_of(marks, marks, marks, st.text(max_size=2)), max_size=24).map("".join)


COMMON = (" ", "\n", "\n\n", "\r\n", ".", ": ", '"', "```", "---", "[1]", "1. ", "- ", "**", "|", "İß", LEAVE)
PROMPTS = texts(
    *COMMON, QUESTION, "Context:", "Question:", "Answer:", "<context>", "</context>", '<source id="1">',
    "</source>", "<doc>", "Document 1:", "### ", '"""', "[", "]", "{", "}", '{"text": "a"}', "thanks!",
    "Quote the sentence.", "If you don't know, say ", "I am ", "shorter please",
)  # fmt: skip
ANSWERS = texts(
    *COMMON, ANSWER, PHRASE, "Quote:", "Quotes:", "Answer:", "Source: a", "> ", "“", "”", "「", "」", "...",
    "…", " and ", ", but ", "not ", "25", "1,000.5%", "²", "two hundred ", "$", "?", "Yes", "(", ")",
    "休暇。", "9:30 pm", "31 March", "{", "}",
)  # fmt: skip
PATHS = texts(
    "/", "//", ".", "..", "%2e", "%2F", "%25", "%", "\\", ";a", " ", "v1", "chat", "completions", "["
)
DECLARED = (
    Settings(),
    Settings(prompts={"template": "Context:{context}Question:{question}"}),
    Settings(prompts={"context_start": "<context>", "context_end": "</context>"}),
)
ROLES = st.sampled_from(["system", "user", "assistant", "tool"])
NO_MODELS = Settings(gate={"enabled": False}, faithfulness={"mode": "off"})
ASSESSOR = Assessor("default", NO_MODELS, scorers_for(NO_MODELS), Lanes(1, 100), Metrics())
fuzz = settings(max_examples=EXAMPLES)


@fuzz
@given(st.lists(st.tuples(ROLES, PROMPTS), max_size=4), st.sampled_from(DECLARED))
def test_any_prompt_is_read_and_can_be_gated(messages, chosen):
    prompt = Prompt()
    for role, text in messages:
        prompt.say(role, text)
    turn = recognise(prompt, chosen).turn
    assert all(passage.text.strip() for passage in turn.passages)
    if turn.passages:
        assert pairs_to_score(turn, 32, excerpt=True)


@fuzz
@given(ANSWERS, st.booleans())
def test_any_reply_splits_into_ordered_cuts_and_an_answer(reply, asked):
    split = split_reply(reply, asked=asked)
    edges = [0, *(edge for cut in split.cuts for edge in cut[:2]), len(reply)]
    assert edges == sorted(edges)
    assert edited(reply, split.cuts) == split.answer


@fuzz
@given(ANSWERS, ANSWERS)
def test_any_quote_is_found_inside_its_passage_or_not_at_all(quote, other):
    passages = [other, other + quote + other]
    span = find_quote(quote, passages)
    assert span is None or 0 <= span.start < span.end <= len(passages[span.passage])


@fuzz
@given(ANSWERS, ANSWERS, st.booleans())
def test_any_answers_claims_lie_inside_it_and_can_be_compared(answer, passage, quoted):
    turn = Turn(QUESTION, (Passage(passage),))
    statements = Reader(turn, Blind()).read(answer, PHRASE, quoted=quoted).statements
    assert all(0 <= each.start < each.end <= len(answer) for each in statements)
    check_locally(answer, statements, turn, Blind(), Blind())


@fuzz
@given(ANSWERS, ANSWERS, st.tuples(*[st.booleans()] * 5))
def test_any_draft_is_assessed(text, passage, flags):
    calls_tool, structured, small_talk, asked, rewrite = flags
    draft = Draft(text, calls_tool=calls_tool, structured=structured)
    turn = Turn(QUESTION, (Passage(LEAVE), Passage(passage)), small_talk=small_talk)
    case = asyncio.run(ASSESSOR.assess(Case(turn, Terms(PHRASE, asked=asked, rewrite=rewrite), draft)))
    assert not case.findings.failed
    assert all(0 <= edit.start <= edit.end <= len(text) for edit in quote_edits(case))


@fuzz
@given(PATHS, st.sampled_from(["model", "app"]))
def test_any_spelling_of_a_route_is_read_and_stays_under_the_upstreams_path(path, kind):
    url = "http://upstream/base"
    dialect_for("POST", path, Settings(upstream={"url": url, "kind": kind}))
    assert canonical(path).startswith("/")
    assert (joined(url, "/" + path) + "/").startswith("/base/")
    assert ".." not in joined(url, "/" + path).split("/")
