"""Binds the checks to the models that the settings name. A model is loaded when first needed."""

from collections.abc import Sequence
from functools import cache, partial

from guard.checks.case import Scorers
from guard.checks.faithfulness.checkers import cascade, cascade_name, check_by_judge
from guard.checks.faithfulness.local import check_locally
from guard.core.findings import Faithfulness, Relevance
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.runtime.gate import gate_scorer_name as gate_scorer_name
from guard.runtime.gate import load_gate, relevance_of
from guard.runtime.local_models import checker_model, embedder_of, has_embedder
from guard.scoring.judge import LlmJudge, judge_name
from guard.scoring.models import load_checker, prepared_name
from guard.text.language import phrase_for
from guard.text.markdown import Piece

_judge = cache(LlmJudge)


def scorers_for(settings: Settings) -> Scorers:
    def relevance(turn: Turn, enough: float | None) -> Relevance:
        return relevance_of(settings, turn, enough)

    def faithfulness(answer: str, statements: Sequence[Piece], turn: Turn) -> Faithfulness:
        if settings.checker == "judge":
            return check_by_judge(answer, statements, turn, _judge(settings.judge))
        checker = load_checker(checker_model(settings), settings.device)
        found = check_locally(answer, statements, turn, checker, embedder_of(settings))
        return cascade(found, turn, _judge(settings.judge)) if settings.checker == "cascade" else found

    return Scorers(relevance, faithfulness, partial(embedder_of, settings))


def prepare(settings: Settings) -> None:
    """Downloads and exports the models, so that workers have only to open them."""
    for bot in settings.bots().values():
        if bot.gate.enabled:
            gate_scorer_name(bot)
        if _infers(bot):
            prepared_name(checker_model(bot), bot.device)


def load_models(settings: Settings) -> None:
    for bot in settings.bots().values():
        # Loads the language detector, where one is needed.
        phrase_for(Turn("hello"), bot.abstain)
        load_gate(bot)
        embedder_of(bot)
        if _infers(bot):
            load_checker(checker_model(bot), bot.device)


def checker_name(settings: Settings) -> str:
    """What `Faithfulness.checker` will be."""
    judge = judge_name(settings.judge)
    if settings.checker == "judge":
        return judge
    local = prepared_name(checker_model(settings), settings.device)
    return cascade_name(local, judge) if settings.checker == "cascade" else local


def _infers(settings: Settings) -> bool:
    return (has_embedder(settings) or settings.faithfulness.mode != "off") and settings.checker != "judge"
