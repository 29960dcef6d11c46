"""Cite or abstain: checks the model's quotes, or finds the supporting sentence where none was asked for."""

from collections.abc import Sequence

from guard.checks.citation.evidence import Evidence
from guard.checks.citation.quote_match import QuoteFinder
from guard.checks.conversation.claims import Statement, read_answer
from guard.checks.conversation.self_reports import repeated, self_reports
from guard.core.findings import Citation, Span
from guard.core.turn import Turn
from guard.text.language import differ_in_language
from guard.text.tokens import content_words

# The share of a statement's words that one passage must hold. Chosen by benchmarks/citation.py.
MIN_OVERLAP = 0.3
MIN_OWN_OVERLAP = 0.5
_VERDICTS = frozenset(content_words("yes no not correct true false"))


def instruction(phrase: str) -> str:
    # The quotes come first so that max_tokens cannot cut them off.
    return (
        "Answer only from the documents provided, which include any facts stated above. "
        "Begin your reply with the sentence or sentences from them "
        "that support your answer, copied word for word, each on a line of its own in this form:\n"
        'Quote: "<sentence>"\n'
        "Then give your answer on a new line. If you must ask the user a question first, just ask it. "
        "If the documents answer only a part, give that part and say what is missing. "
        f"If the documents do not hold the answer, reply with exactly this and nothing else:\n{phrase}"
    )


def check_quotes(quotes: Sequence[str], turn: Turn) -> Citation:
    finder = QuoteFinder(turn.evidence)
    return Citation(tuple(quotes), tuple(finder.find(quote) for quote in quotes))


def locate_support(statements: Sequence[Statement], turn: Turn) -> Citation:
    """Like a quote, this shows that the answer rests on the passages, not that all of it does."""
    evidence, reports = Evidence(turn.evidence), self_reports(turn)
    overlap, span = max(
        (best_support(statement.text, turn, evidence, reports) for statement in statements),
        key=lambda support: support[0],
        default=(0.0, None),
    )
    if span is None or overlap < MIN_OVERLAP:
        return Citation((), (None,), located=True)
    return Citation((turn.evidence[span.passage][span.start : span.end],), (span,), located=True)


def locate_each(statements: Sequence[Statement], turn: Turn) -> Citation:
    """Beside small talk or a tool call no question vouches for the reply, so each fact needs its support."""
    evidence, reports = Evidence(turn.evidence), self_reports(turn)
    # Beside a tool call, the model repeats what it is about to look up.
    asked = frozenset(() if turn.small_talk else content_words(turn.question))
    spans = []
    for statement in statements:
        said = asked.union(*map(content_words, repeated(statement.text, reports)))
        overlap, span = best_support(statement.text, turn, evidence, reports)
        invents_figure = any(word not in evidence and word not in said for word in _figures(statement.text))
        enough = MIN_OVERLAP if turn.rewords else MIN_OWN_OVERLAP
        spans.append(None if invents_figure or overlap < enough else span)
    if turn.rewords and not all(spans) and _translates(statements, turn.facts[-1]):
        return Citation(
            turn.facts[-1:], (Span(len(turn.evidence) - 1, 0, len(turn.facts[-1])),), located=True
        )
    quotes = tuple(turn.evidence[span.passage][span.start : span.end] for span in spans if span)
    return Citation(quotes, tuple(spans), located=True)


def _translates(statements: Sequence[Statement], original: str) -> bool:
    """A translation shares no words with its original, but it has its figures, and about its length."""
    text = " ".join(statement.text for statement in statements)
    return (
        _figures(text) <= _figures(original)
        and len(statements) <= len(read_answer(original).statements) + 1
        and differ_in_language(text, original)
    )


def _figures(text: str) -> set[str]:
    return {word for word in content_words(text) if word.isdigit()}


def best_support(
    statement: str, turn: Turn, evidence: Evidence, reports: Sequence[str] = ()
) -> tuple[float, Span | None]:
    # A bare "Yes." says what the question said.
    words = frozenset(content_words(statement)) - _VERDICTS or frozenset(content_words(turn.question))
    # The user's own details count neither for the statement nor against it.
    words -= {
        word
        for report in repeated(statement, reports)
        for word in content_words(report)
        if word not in evidence
    }
    best: tuple[float, Span | None] = (0.0, None)
    for index in evidence.ranked(words, 3):
        span = evidence.sentences[index].span
        around = evidence.sentences[max(index - 2, 0) : index + 3]
        near = {
            word for sentence in around if sentence.span.passage == span.passage for word in sentence.words
        }
        if (overlap := len(words & near) / len(words)) > best[0]:
            best = overlap, span
    return best
