"""Tries each part of a set-up for real."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from functools import partial

import httpx

from guard.checks.conversation.statements import split_answer
from guard.checks.gate.relevance import APP_SCORER
from guard.core.errors import Denied, GuardError, ModelError
from guard.core.settings import DEFAULT_PROFILE, Judge, Settings
from guard.core.turn import Passage, Turn
from guard.judging.judge import LlmJudge
from guard.judging.judges import Judges
from guard.judging.llm import Llm
from guard.judging.server import server_of
from guard.proxy.forwarder import target
from guard.proxy.routes import joined
from guard.runtime.gate import gate_scorer_name, relevance_of
from guard.runtime.learning import MOST_RECENT, RECENT_DAYS, unrecognised
from guard.runtime.local_models import prepare_dispensable
from guard.runtime.scorers import scorers_for
from guard.runtime.summary import warnings
from guard.store.database import migrate, opened


class Health(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


Finding = tuple[Health, str]

_SECONDS = 10
_PASSAGE = "Full-time staff get 25 days of paid leave a year. Unused leave expires on 31 March."
_FAIR = Turn("How many days of paid leave do full-time staff get?", (Passage(_PASSAGE),))
_OFF_TOPIC = Turn("Who won the football World Cup in 2018?", _FAIR.passages)
_TRUE, _FALSE = "Full-time staff get 25 days of leave a year.", "Full-time staff get 40 days of leave a year."


def diagnose(settings: Settings) -> Iterator[tuple[str, Health, str]]:
    """One broken part does not hide the state of the others."""
    probes: dict[str, Callable[[], Finding]] = {}
    for name, bot in settings.bots().items():
        suffix = "" if name == DEFAULT_PROFILE else f" ({name})"
        if bot.upstream.url or not settings.has_upstream:
            probes[f"upstream{suffix}"] = partial(_upstream, bot)
        probes[f"gate threshold{suffix}"] = partial(_gate, bot)
        probes[f"faithfulness{suffix}"] = partial(_faithfulness, bot)
    probes |= {"database": partial(_database, settings), "judge": partial(_judge, settings)}
    if any(bot.has_local_models for bot in settings.bots().values()):
        probes["models"] = partial(_models, settings)
    for subject, probe in probes.items():
        try:
            yield subject, *probe()
        except GuardError as error:
            yield subject, Health.FAIL, str(error)
    # The database's own line tells of a log that cannot be read.
    with suppress(GuardError), opened(settings.store.url) as engine:
        for name in settings.bots():
            if count := len(unrecognised(engine, name)):
                yield "prompts" if name == DEFAULT_PROFILE else f"prompts ({name})", *_prompts(count, name)


def _prompts(count: int, profile: str) -> Finding:
    command = "guard learn" + f" --profile {profile}" * (profile != DEFAULT_PROFILE)
    return Health.WARN, (
        f"{count}{' or more' * (count == MOST_RECENT)} of the last {RECENT_DAYS} days' requests passed "
        f"unchecked, as no passages were found in them. If they hold some, run `{command}`."
    )


def _upstream(settings: Settings) -> Finding:
    base, is_model = settings.upstream.url, settings.sees_prompts
    if not base:
        return Health.FAIL, "upstream.url is not set. Give your LLM's or app's address in guard.yaml."
    url = target(base, joined(base, "/v1/models" if is_model else "/"), b"")
    # The rest of the URL may hold a key.
    place = url.netloc.decode()
    try:
        with httpx.stream("GET", url, timeout=_SECONDS, trust_env=False) as reply:
            status = reply.status_code
    except httpx.HTTPError as error:
        return Health.FAIL, f"cannot reach {place} ({type(error).__name__}). Start it, or mend upstream.url."
    if status in (502, 503, 504):
        return Health.FAIL, f"{place} replies with status {status}. Check its server."
    if is_model and status == 404:
        return Health.WARN, f"{place} lists no models. If chats fail too, check the path in upstream.url."
    return Health.OK, f"{place} replies." + " It wants a key, which your app sends." * (status in (401, 403))


def _gate(settings: Settings) -> Finding:
    if not settings.gate.enabled:
        return Health.OK, "the gate is off."
    scorer, threshold = gate_scorer_name(settings), settings.gate.threshold
    message = f"the scores are your app's, so min_score {threshold:g} cannot be tried here."
    if scorer != APP_SCORER:
        high, low = (relevance_of(settings, turn, None).score for turn in (_FAIR, _OFF_TOPIC))
        scale = f"{scorer} gives a plain match {high:.3g} and an off-topic question {low:.3g}"
        if not low < threshold <= high:
            effect = "refuses even the match" if threshold > high else "never closes the gate"
            mend = "Set gate.min_score between the two, then run `guard tune`."
            return Health.FAIL, f"{scale}, so min_score {threshold:g} {effect}. {mend}"
        message = f"{scale}; min_score {threshold:g} lies between."
    doubts = warnings(settings)
    return Health.WARN if doubts else Health.OK, " ".join([message, *doubts])


def _faithfulness(settings: Settings) -> Finding:
    if settings.faithfulness.mode == "off":
        return Health.OK, "the check is off."
    if settings.checker == "judge":
        return _judge(settings)
    if settings.checker == "upstream":
        return _upstream_judge(settings)
    health, message = _local_checker(settings)
    if settings.borrows and health is Health.OK:
        health, more = _upstream_judge(settings)
        message += f" In doubt, {more}"
    return health, message


def _upstream_judge(settings: Settings) -> Finding:
    """Only a request has a key and names a model, so it can be tried only where neither is needed."""
    base, model = settings.upstream.url, settings.faithfulness.upstream_model
    untried = (
        f"{model or 'the model of each request'} judges its answer, on the request's key, so it cannot be "
        "tried here. Watch guard_faithfulness_checks_total for errors."
    )
    if not base or not model:
        return Health.OK, untried
    options = Judge(base_url=str(target(base, joined(base, "/v1"), b"")), model=model)
    named = {"title": f"The upstream judge {model!r}", "settings": "faithfulness.upstream_model"}
    try:
        endpoint = replace(server_of(options), **named)  # type: ignore[arg-type]
        return _tried(LlmJudge(model, Llm(endpoint, settings.judge)), model)
    except Denied:
        return Health.OK, untried
    except ModelError as error:
        return Health.WARN, f"{error} It was asked at /v1/chat/completions; your app's route may differ."


def _local_checker(settings: Settings) -> Finding:
    check, limit = scorers_for(settings).faithfulness, settings.faithfulness.max_risk
    true, false = (check(text, list(split_answer(text)), _FAIR) for text in (_TRUE, _FALSE))
    scale = f"{true.checker} gives a true answer the risk {true.risk:.2f} and a wrong one {false.risk:.2f}"
    if true.risk <= limit < false.risk:
        return Health.OK, f"{scale}; max_risk {limit:g} lies between."
    return Health.WARN, f"{scale}. Set faithfulness.max_risk between the two, or use a better model."


def _models(settings: Settings) -> Finding:
    try:
        prepare_dispensable(settings)
    except ModelError as error:
        return Health.WARN, f"{error} Without it the gate is a hard one, and even small talk is refused."
    return Health.OK, "those that read small talk and doubtful questions are ready."


def _database(settings: Settings) -> Finding:
    migrate(settings.store.url)
    return Health.OK, "it can be written, and its tables are up to date."


def _judge(settings: Settings) -> Finding:
    if not settings.judge.model:
        return Health.OK, "judge.model is not set, so only people label the audit sample."
    return _tried(Judges(settings).own, settings.judge.model)


def _tried(judge: LlmJudge, model: str) -> Finding:
    true, false = (asyncio.run(judge.unsupported(text, _FAIR)) for text in (_TRUE, _FALSE))
    if true or not false:
        return Health.WARN, f"{model} replies, but got an easy case wrong. Use a larger model."
    return Health.OK, f"{model} tells a true claim from a wrong one."
