"""Chooses the abstention phrase in the language of the question."""

from copy import copy
from functools import cache
from typing import TYPE_CHECKING

from guard.core.settings import Abstain
from guard.core.text import well_formed
from guard.core.turn import Turn

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_SURE = 0.7
_SAMPLE_CHARS = 300


def phrase_for(turn: Turn, abstain: Abstain) -> str:
    """A message too short to tell ("SAP?") takes the language of the one before it."""
    if not abstain.phrases:
        return abstain.phrase
    identifier = _identifier(frozenset(abstain.phrases), abstain.phrase)
    for message in (turn.question, *turn.earlier_questions[-1:]):
        language, confidence = identifier.classify(well_formed(message[:_SAMPLE_CHARS]))
        if confidence >= _SURE:
            return abstain.phrases.get(language, abstain.phrase)
    return abstain.phrase


def differ_in_language(first: str, second: str) -> bool:
    one, other = (_model().classify(well_formed(text[:_SAMPLE_CHARS]))[0] for text in (first, second))
    return bool(one != other)


@cache
def _model() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _identifier(languages: frozenset[str], default_phrase: str) -> "LanguageIdentifier":
    identifier = copy(_model())
    # A short phrase can be taken for another language, so English is always a candidate.
    identifier.set_languages(sorted({*languages, "en", identifier.classify(default_phrase)[0]}))
    return identifier
