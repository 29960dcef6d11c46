"""Binds the checks to the models that the settings name. A model is loaded when first needed."""

from collections.abc import Sequence
from functools import cache

from guard.checks.case import Scorers
from guard.checks.conversation.claims import Statement
from guard.checks.faithfulness.checkers import cascade_name, check_by_judge, check_locally
from guard.core.findings import Faithfulness, Relevance
from guard.core.settings import Settings
from guard.core.turn import Turn
from guard.runtime.gate import gate_scorer_name as gate_scorer_name
from guard.runtime.gate import load_gate, relevance_of
from guard.scoring.judge import LlmJudge, judge_name
from guard.scoring.models import load_entailment, prepared_name
from guard.text.language import phrase_for

_judge = cache(LlmJudge)


def scorers_for(settings: Settings) -> Scorers:
    judged = settings.faithfulness.checker == "judge"

    def relevance(turn: Turn, enough: float | None) -> Relevance:
        return relevance_of(settings, turn, enough)

    def faithfulness(answer: str, statements: Sequence[Statement], turn: Turn) -> Faithfulness:
        if judged:
            return check_by_judge(answer, statements, turn, _judge(settings.judge))
        nli = load_entailment(settings.faithfulness.model, settings.device)
        judge = _judge(settings.judge) if settings.faithfulness.checker == "cascade" else None
        return check_locally(answer, statements, turn, nli, judge)

    return Scorers(relevance, faithfulness)


def prepare(settings: Settings) -> None:
    """Downloads and exports the models, so that workers have only to open them."""
    for bot in settings.bots().values():
        if bot.gate.enabled:
            gate_scorer_name(bot)
        if _infers(bot):
            prepared_name(bot.faithfulness.model, bot.device)


def load_models(settings: Settings) -> None:
    for bot in settings.bots().values():
        # Loads the language detector, where one is needed.
        phrase_for(Turn("hello"), bot.abstain)
        load_gate(bot)
        if _infers(bot):
            load_entailment(bot.faithfulness.model, bot.device)


def checker_name(settings: Settings) -> str:
    """What `Faithfulness.checker` will be."""
    faithfulness, judge = settings.faithfulness, judge_name(settings.judge)
    if faithfulness.checker == "judge":
        return judge
    local = prepared_name(faithfulness.model, settings.device)
    return cascade_name(local, judge) if faithfulness.checker == "cascade" else local


def _infers(settings: Settings) -> bool:
    return settings.faithfulness.mode != "off" and settings.faithfulness.checker != "judge"
