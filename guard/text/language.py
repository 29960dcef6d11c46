"""Tells languages apart: for the abstention phrase, and for text that a scorer cannot read."""

import re
from collections.abc import Collection
from copy import copy
from functools import cache
from typing import TYPE_CHECKING

from guard.core.languages import LANGUAGES
from guard.core.settings import Abstain
from guard.core.turn import Turn
from guard.text.sentences import UNSPACED, well_formed

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_SURE = 0.7
_UNLIKELY = 0.01
_SAMPLE_CHARS = 300
# A few words, or a name or code, can look like any language.
_ENOUGH_LETTERS = 15
_LETTER = re.compile(r"[^\W\d_]")
_SYLLABLE = re.compile(f"[{UNSPACED}\uac00-\ud7af]")
# Words that other languages do not use.
_ENGLISH = re.compile(r"\b(?:the|and|what|how|who|when|where|which|why|does|you|your|with|this|that)\b", re.I)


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


def foreign_language(text: str, known: Collection[str]) -> str | None:
    """The code of the text's language, if it is clearly none of those `known`."""
    sample = well_formed(text[:_SAMPLE_CHARS])
    if len(_LETTER.findall(sample)) + 3 * len(_SYLLABLE.findall(sample)) < _ENOUGH_LETTERS:
        return None
    # Most requests end here, without the detector's time.
    if "en" in known and 15 * len(_ENGLISH.findall(sample)) >= max(len(sample.split()), len(sample) / 8):
        return None
    ranked = _model().rank(sample)
    familiar = sum(share for language, share in ranked if language in known)
    return str(ranked[0][0]) if ranked[0][0] in LANGUAGES and familiar < _UNLIKELY else None


def is_plainly_english(text: str) -> bool:
    """Without the detector's time."""
    return 40 * len(_ENGLISH.findall(text[:2000])) >= len(text[:2000].split())


def language_of(text: str) -> str:
    return str(_model().classify(well_formed(text[:_SAMPLE_CHARS]))[0])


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
