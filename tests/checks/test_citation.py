from guard.checks.citation.grounds import check_quotes, instruction, locate_support
from guard.checks.conversation.statements import split_answer
from guard.core.turn import Passage, Turn
from guard.scoring.models import load_embedder
from guard.text.evidence import Evidence
from guard.text.tokens import content_words

RULE = "Tools may be borrowed for three days."
TURN = Turn("May I borrow tools?", (Passage("The canteen opens at noon."), Passage(f"Wear goggles. {RULE}")))


def located(answer):
    return locate_support(list(split_answer(answer)), TURN, load_embedder())


def test_the_instruction_gives_the_exact_phrase():
    assert instruction("No idea {at all}.").endswith("\nNo idea {at all}.")


def test_one_invented_quote_fails_the_citation():
    assert check_quotes([RULE], TURN).found
    assert not check_quotes([RULE, "Tools may be sold to friends."], TURN).found


def test_the_question_is_not_evidence():
    assert not check_quotes([TURN.question], TURN).found


def test_the_guard_finds_the_sentence_under_a_paraphrase():
    citation = located("You can borrow a tool for 3 days.")
    assert (citation.quotes, citation.spans[0].passage, citation.located) == ((RULE,), 1, True)


def test_a_bare_yes_rests_on_the_sentence_that_the_question_asks_about():
    assert located("Yes.").quotes == (RULE,)


def test_an_answer_in_another_language_rests_on_the_sentence_that_it_translates():
    assert located("Werkzeuge darf man drei Tage lang ausleihen.").quotes == (RULE,)
    assert not located("Berlin liegt an der Spree.").found


def test_an_answer_from_elsewhere_has_no_support():
    assert not located("Paris is the capital of France.").found


def test_support_is_found_at_the_end_of_a_long_repetitive_passage():
    evidence = Evidence(["Staff get paid leave. " * 500 + "Staff in Oslo get paid leave."])
    assert evidence.support(frozenset(content_words("Oslo staff get paid leave"))) == (
        1,
        evidence.sentences[500].span,
    )
