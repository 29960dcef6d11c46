"""Binds the checks to the models that the settings name. A model is loaded when first needed."""

from collections.abc import Sequence
from functools import cache, partial

from guard.checks.case import Scorers
from guard.checks.faithfulness.checkers import cascade_name
from guard.checks.faithfulness.local import check_locally
from guard.core.findings import Faithfulness, Relevance
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.judging.judges import judge_name
from guard.runtime.gate import gate_scorer_name, load_gate, relevance_of
from guard.runtime.local_models import checker_model, embedder_of, has_embedder
from guard.scoring.hub import EMBEDDER
from guard.scoring.models import load_checker, prepared_checker
from guard.text.language import phrase_for
from guard.text.markdown import Piece

_JUDGES = ("judge", "upstream")


def scorers_for(settings: Settings) -> Scorers:
    embedder = cache(partial(embedder_of, settings))

    def relevance(turn: Turn, enough: float | None) -> Relevance:
        return relevance_of(settings, turn, enough)

    def faithfulness(answer: str, statements: Sequence[Piece], turn: Turn) -> Faithfulness:
        checker = load_checker(checker_model(settings), settings.device)
        return check_locally(answer, statements, turn, checker, embedder())

    return Scorers(relevance, faithfulness, embedder)


def prepare(settings: Settings) -> None:
    """Downloads and exports the models, so that workers have only to open them."""
    for bot in settings.bots().values():
        if bot.gate.enabled:
            gate_scorer_name(bot)
        if _infers(bot):
            prepared_checker(checker_model(bot), bot.device)


def load_models(settings: Settings) -> None:
    for bot in settings.bots().values():
        # Loads the language detector, where one is needed.
        phrase_for(Turn("hello"), bot.abstain)
        load_gate(bot)
        embedder_of(bot)
        if _infers(bot):
            load_checker(checker_model(bot), bot.device)


def checker_name(settings: Settings) -> str:
    """What `Faithfulness.checker` will be. Where each request names the judge's model, how it will begin."""
    judge = judge_name("judge", settings.judge.model)
    if settings.borrows:
        judge = judge_name("upstream", settings.faithfulness.upstream_model)
    if settings.checker in _JUDGES:
        return judge
    local = prepared_checker(checker_model(settings), settings.device)
    return cascade_name(local, judge) if settings.checker == "cascade" else local


def is_checker(name: str, settings: Settings) -> bool:
    """Whether risks under this name are in the scale of these settings' checker."""
    present = checker_name(settings)
    if is_by_meaning(name):
        return settings.checker not in _JUDGES
    return name == present or (settings.borrows and name.startswith(f"{present} "))


def is_by_meaning(name: str) -> bool:
    """The embedder stood in for a local checker that cannot read the language."""
    return name.startswith(EMBEDDER)


def stand_in_note(settings: Settings, place: str) -> str:
    """For settings that ask the request's own LLM, in a `place` where there is none."""
    problem = (
        f'faithfulness.checker is "{settings.faithfulness.checker}", but {place} the guard sees no request'
    )
    if settings.judge.model:
        return f"{problem} to an LLM. The judge {settings.judge.model} is used."
    return f"{problem} to an LLM. The local checker is used; set judge.model to use an LLM."


def _infers(settings: Settings) -> bool:
    return (has_embedder(settings) or settings.faithfulness.mode != "off") and settings.checker not in _JUDGES
