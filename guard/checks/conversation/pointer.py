"""Finds, in a refusal, the words that tell the user whom to ask."""

import re
from collections.abc import Iterator
from itertools import groupby

from guard.checks.conversation.statements import split_answer
from guard.core.turn import Turn
from guard.text.lexicon import NEGATIONS, NEW_CLAUSE, STOP_WORDS
from guard.text.markdown import Form
from guard.text.tokens import stem, tokenise, words_in

_CLAUSE_END = re.compile(r"(?<=[,;—–]) |(?<=[，；—])")
_MOST_READ, _LONGEST = 6, 300


def pointer_in(answer: str, phrase: str, turn: Turn) -> str | None:
    """The first sentence that denies nothing, and names something of the evidence that the user did not."""
    evidence, asked = _joined(*turn.evidence), _joined(*turn.typed)
    rest = answer.replace(phrase, "\n")
    for _, piece in zip(range(_MOST_READ), split_answer(rest), strict=False):
        said = _after_denial(rest[piece.start : piece.end])
        fits = piece.form is Form.SENTENCE and 0 < len(said) <= _LONGEST
        if fits and any(term in evidence and term not in asked for term in _terms(said)):
            return said
    return None


def _after_denial(sentence: str) -> str:
    """ "I can't tell, but you could ask HR." keeps "You could ask HR."."""
    clauses = _CLAUSE_END.split(sentence)
    denies = [at for at, each in enumerate(clauses) if not NEGATIONS.isdisjoint(words_in(each))]
    if not denies:
        return sentence
    first, _, rest = (kept := " ".join(clauses[denies[-1] + 1 :])).partition(" ")
    kept = rest if first.strip(",").casefold() in NEW_CLAUSE else kept
    return kept[:1].upper() + kept[1:]


def _terms(text: str) -> Iterator[str]:
    """Whole runs of topical words, so that "finance team" is not found in "people team".

    The first run is mostly the verb, as in "Please ask". Of that, only a name counts.
    """
    tokens = tokenise(text)
    runs = [list(run) for stop, run in groupby(tokens, lambda token: token.word in STOP_WORDS) if not stop]
    for index, run in enumerate(runs):
        named = [token for token in run[index == 0 :] if text[token.start].isupper()]
        for words in (run if index else (), named):
            if words:
                yield f" {' '.join(stem(token.word) for token in words)} "


def _joined(*texts: str) -> str:
    return f" {' '.join(stem(word) for text in texts for word in words_in(text))} "
