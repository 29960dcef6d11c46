"""Cite or abstain: checks the model's quotes, or finds the supporting sentence where none was asked for."""

from collections.abc import Sequence
from operator import itemgetter

from guard.checks.citation.quote_match import QuoteFinder
from guard.core.findings import Citation, Span
from guard.core.roles import Embedder
from guard.core.turn import Turn
from guard.text.evidence import Evidence
from guard.text.markdown import Piece
from guard.text.tokens import content_words

# The share of a statement's words that one passage must hold. Chosen by benchmarks/citation.py.
MIN_OVERLAP = 0.3
MIN_OWN_OVERLAP = 0.5
# Or the cosine that one of the first statements must have with a sentence.
MIN_CLOSENESS, _MOST_BY_MEANING = 0.6, 4
VERDICTS = frozenset(content_words("yes no not correct true false"))


def instruction(phrase: str) -> str:
    # The quotes come first so that max_tokens cannot cut them off.
    return (
        "Answer only from the documents provided, which include any facts stated above. "
        "Begin your reply with the sentence or sentences from them "
        "that support your answer, copied word for word, each on a line of its own in this form:\n"
        'Quote: "<sentence>"\n'
        "Then give your answer on a new line. If you must ask the user a question first, or they are only "
        "chatting, reply without a quote and state no facts. "
        "If the documents answer only a part, give that part and say what is missing. "
        f"If the documents do not hold the answer, reply with exactly this and nothing else:\n{phrase}"
    )


def check_quotes(quotes: Sequence[str], turn: Turn) -> Citation:
    finder = QuoteFinder(turn.evidence)
    return Citation(tuple(quotes), tuple(finder.find(quote) for quote in quotes))


def locate_support(statements: Sequence[Piece], turn: Turn, embedder: Embedder | None) -> Citation:
    """Like a quote, this shows that the answer rests on the passages, not that all of it does."""
    evidence, texts = Evidence(turn.evidence), [each.text for each in statements]
    # A bare "Yes." says what the question said.
    said = (frozenset(content_words(text)) - VERDICTS for text in texts)
    words = [each for each in said if each] or [frozenset(content_words(turn.question))]
    share, span = max(map(evidence.support, words), key=itemgetter(0))
    if share >= MIN_OVERLAP:
        return _located([span], turn)
    # A translation, or a free paraphrase, shares few words with its source.
    found = (evidence.closest(text, embedder, MIN_CLOSENESS) for text in texts[:_MOST_BY_MEANING] if embedder)
    return _located([next((span for cosine, span in found if cosine >= MIN_CLOSENESS), None)], turn)


def locate_each(statements: Sequence[Piece], turn: Turn) -> Citation:
    """Beside a tool call no question vouches for the reply, so each fact needs its support."""
    evidence = Evidence(turn.evidence)
    # The model repeats what it is about to look up.
    asked = frozenset(content_words(" ".join(turn.typed)))
    spans = []
    for statement in statements:
        words = frozenset(content_words(statement.text))
        share, span = evidence.support(words)
        invents_figure = any(word.isdigit() and word not in evidence for word in words - asked)
        spans.append(None if invents_figure or share < MIN_OWN_OVERLAP else span)
    return _located(spans, turn)


def _located(spans: Sequence[Span | None], turn: Turn) -> Citation:
    quotes = tuple(turn.evidence[span.passage][span.start : span.end] for span in spans if span)
    return Citation(quotes, tuple(spans), located=True)
