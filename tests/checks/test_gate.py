from guard.checks.gate import given_relevance, measure_relevance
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
