"""How relevant is the best passage to the question?"""

from guard.checks.windows import windows
from guard.core.findings import Relevance
from guard.core.ports import Reranker
from guard.core.turn import Turn

APP_SCORER = "app"
_QUESTION_CHARS = 400


def queries(turn: Turn) -> list[str]:
    """A follow-up ("and for dependents?") means little without the question before it."""
    question = _shortened(turn.question)
    return [question, *(f"{_shortened(earlier)} {question}" for earlier in turn.earlier_questions[-1:])]


def measure_relevance(turn: Turn, reranker: Reranker) -> Relevance:
    scores = tuple(
        max(score for query in queries(turn) for score in reranker.score(query, list(windows(passage.text))))
        for passage in turn.passages
    )
    return Relevance(max(scores), reranker.name, scores=scores)


def given_relevance(turn: Turn) -> Relevance | None:
    """The app's own scores, if it gave one for every passage."""
    scores = [passage.score for passage in turn.passages if passage.score is not None]
    return Relevance(max(scores), APP_SCORER, scores=tuple(scores)) if len(scores) == len(turn.passages) else None


def _shortened(question: str) -> str:
    """People put the question before or after a long story, seldom inside it."""
    half = _QUESTION_CHARS // 2
    return question if len(question) <= _QUESTION_CHARS else f"{question[:half]} {question[-half:]}"
