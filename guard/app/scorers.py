"""Binds the checks to the models that the settings name. A model is loaded when first needed."""

from collections.abc import Sequence
from functools import cache

from guard.checks.claims import Statement
from guard.checks.faithfulness import check_by_judge, check_locally
from guard.checks.gate import measure_relevance
from guard.checks.language import phrase_for
from guard.core.findings import Check, Faithfulness, Relevance
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.pipeline.bot import Scorers
from guard.scoring.hub import exported
from guard.scoring.judge import LlmJudge
from guard.scoring.models import load_entailment, load_reranker

_judge = cache(LlmJudge)


def scorers_for(settings: Settings) -> Scorers:
    judged = settings.faithfulness.checker == "judge"

    def relevance(turn: Turn, enough: float | None) -> Relevance:
        return measure_relevance(turn, load_reranker(settings.gate.model))

    def faithfulness(answer: str, statements: Sequence[Statement], turn: Turn) -> Faithfulness:
        if judged:
            return check_by_judge(answer, statements, turn, _judge(settings.judge))
        return check_locally(answer, statements, turn, load_entailment(settings.faithfulness.model))

    return Scorers(relevance, faithfulness, frozenset([Check.FAITHFULNESS] if judged else []))


def prepare(settings: Settings) -> None:
    """Downloads and exports the models, so that workers have only to open them."""
    for bot in settings.bots().values():
        if _reranks(bot):
            exported(bot.gate.model)
        if _infers(bot):
            exported(bot.faithfulness.model)


def load_models(settings: Settings) -> None:
    for bot in settings.bots().values():
        # Loads the language detector, where one is needed.
        phrase_for(Turn("hello"), bot.abstain)
        if _reranks(bot):
            load_reranker(bot.gate.model)
        if _infers(bot):
            load_entailment(bot.faithfulness.model)


def _reranks(settings: Settings) -> bool:
    return settings.gate.enabled and not (settings.upstream.kind == "app" and settings.app.scores)


def _infers(settings: Settings) -> bool:
    return settings.faithfulness.mode != "off" and settings.faithfulness.checker != "judge"
