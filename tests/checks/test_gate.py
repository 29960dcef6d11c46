import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.checks.gate.answerability import measure_answerability
from guard.checks.gate.relevance import given_relevance, measure_relevance
from guard.core.turn import Message, Passage, Turn


class SharedWords:
    name = "shared words"

    def score(self, query, texts):
        return [len(set(query.split()) & set(text.split())) for text in texts]


def test_the_best_passage_gives_the_score_even_at_its_far_end():
    turn = Turn("dental cover", (Passage("dental"), Passage("Filler. " * 900 + "dental cover")))
    relevance = measure_relevance(turn, SharedWords())
    assert (relevance.score, relevance.scores, relevance.scorer) == (2, (1, 2), "shared words")


def test_a_follow_up_is_scored_with_the_question_before_it():
    history = (Message("user", "dental cover"), Message("assistant", "Yes."))
    assert (
        measure_relevance(Turn("and children?", (Passage("dental cover"),), history), SharedWords()).score
        == 2
    )


def test_the_apps_scores_are_used_only_when_every_passage_has_one():
    scored = (Passage("a", score=0.0), Passage("b", score=0.7))
    assert given_relevance(Turn("q", scored)).score == 0.7
    assert given_relevance(Turn("q", (*scored, Passage("c")))) is None


class Counting(SharedWords):
    def __init__(self):
        self.calls = []

    def score(self, query, texts):
        self.calls.append(texts)
        return super().score(query, texts)


class Reads:
    name = "reads"

    def margin(self, question, text):
        return 10 if "25" in text else -10


def test_the_likeliest_passage_is_tried_first_and_the_rest_are_spared():
    scorer, passages = Counting(), (Passage("parking"), Passage("lunch"), Passage("dental cover"))
    relevance = measure_relevance(Turn("dental cover", passages), scorer, enough=1)
    assert (relevance.exact, relevance.scores, scorer.calls) == (False, (None, None, 2), [["dental cover"]])


WORDS = st.sampled_from(["dental", "cover", "leave", "days", "and", "Parking.", "word " * 70])
TEXTS = st.lists(WORDS, max_size=20).map(" ".join)


@given(TEXTS, st.lists(TEXTS, min_size=1, max_size=5), st.integers(-1, 4), st.integers(1, 6))
def test_an_early_exit_is_a_lower_bound_with_the_same_verdict(question, texts, enough, limit):
    turn = Turn(question, tuple(map(Passage, texts)), (Message("user", "How many days of leave?"),))
    early, exact = (measure_relevance(turn, SharedWords(), each, limit) for each in (enough, None))
    assert exact.exact
    assert early.score == exact.score if early.exact else enough <= early.score <= exact.score


@pytest.mark.parametrize("needle", ["The zebra code is 7.", "斑马的代码是七。"])
def test_a_very_long_prompt_costs_few_calls_and_keeps_its_needle(needle):
    filler = "The code of conduct applies to all. " * 7000
    history = (Message("user", "What is the code of conduct?"), Message("assistant", "Which one?"))
    passages = (Passage(f"{filler}{needle} {filler}"), *(Passage(f"Note {n}.") for n in range(200)))
    turn = Turn("and zebra 斑马?", passages, history, tuple(f"Office {n} opens at 9." for n in range(50)))
    measure_relevance(turn, scorer := Counting(), max_windows=4)
    assert len(scorer.calls) <= 8
    assert needle in scorer.calls[0][0]


def test_a_server_gets_all_the_windows_at_once():
    turn = Turn("dental", (Passage("dental"), Passage("lunch")))
    assert measure_relevance(turn, scorer := Counting(), enough=1, batched=True).exact
    assert scorer.calls == [["dental", "lunch"]]


def test_the_reader_finds_an_answer_in_the_second_best_passage():
    near, answer = Passage("leave days policy"), Passage("25 days")
    miss, hit = (
        measure_answerability(Turn("leave days", passages), SharedWords(), Reads(), enough=0.9)
        for passages in ((near,), (near, answer))
    )
    assert miss.score < 0.5 < hit.score
    assert (hit.scorer, hit.exact, hit.scores) == ("shared words + reads", True, (2, 1))
