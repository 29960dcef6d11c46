"""Binds the gate to the scorer that the settings name: local, local with a reader, or remote."""

from dataclasses import replace
from functools import cache

from guard.checks.gate.answerability import measure_answerability, with_reader
from guard.checks.gate.relevance import APP_SCORER, measure_relevance
from guard.core.findings import Relevance
from guard.core.ports import Reranker
from guard.core.settings import DEFAULT_READER, DEFAULT_RERANKER, Gate, Settings
from guard.core.turn import Turn
from guard.scoring.models import load_reader, load_reranker, prepared_name
from guard.scoring.remote import RemoteReranker, remote_name
from guard.text.language import foreign_language

_remote = cache(RemoteReranker)


def relevance_of(settings: Settings, turn: Turn, enough: float | None) -> Relevance:
    gate, reranker = settings.gate, _reranker(settings)
    batched = bool(gate.url) or settings.device != "cpu"
    note = _language_note(gate, turn)
    # An early exit is measured again for the log, and its note would be counted twice.
    enough = None if note else enough
    if gate.reader:
        reader = load_reader(gate.reader_model, settings.device)
        found = measure_answerability(turn, reranker, reader, enough, gate.max_windows, batched)
    else:
        found = measure_relevance(turn, reranker, enough, gate.max_windows, batched)
    return replace(found, note=note)


def gate_scorer_name(settings: Settings) -> str:
    """What `Relevance.scorer` will be. A local model is exported if need be, and never loaded.

    A request that brings its own scores is "app" whatever this says.
    """
    gate = settings.gate
    if settings.app_scores:
        return APP_SCORER
    if gate.url:
        return remote_name(gate)
    name = prepared_name(gate.model, settings.device)
    return with_reader(name, prepared_name(gate.reader_model, settings.device)) if gate.reader else name


def load_gate(settings: Settings) -> None:
    gate = settings.gate
    if gate.enabled and not settings.app_scores:
        _reranker(settings)
        if gate.reader:
            load_reader(gate.reader_model, settings.device)
        # Loads the language detector, where one is needed.
        _language_note(gate, Turn("Wie viele Urlaubstage bekomme ich?"))


def _reranker(settings: Settings) -> Reranker:
    gate = settings.gate
    return _remote(gate) if gate.url else load_reranker(gate.model, settings.device)


def _language_note(gate: Gate, turn: Turn) -> str | None:
    english = (gate.model == DEFAULT_RERANKER and not gate.url) or (
        gate.reader and gate.reader_model == DEFAULT_READER
    )
    known = gate.languages if gate.languages is not None else ("en",) if english else ()
    texts = {"question": turn.question, "first passage": turn.passages[0].text if turn.passages else ""}
    for what, text in texts.items():
        if known and (language := foreign_language(text, known)):
            return (
                f'The {what} seems to be in "{language}", and the gate\'s scorer reads only '
                f"{', '.join(known)}, so its score means little. Set a multilingual gate.model, such as "
                "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
                + (", and a multilingual gate.reader_model or none." if gate.reader else ".")
            )
    return None
