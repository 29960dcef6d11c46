"""What a guard with these settings enforces and what it only monitors, for its first lines of output."""

from collections.abc import Iterator

from guard.checks.gate.relevance import APP_SCORER
from guard.core.findings import Check
from guard.core.settings import DEFAULT_READER, DEFAULT_RERANKER, Settings
from guard.runtime.gate import gate_scorer_name
from guard.runtime.scorers import checker_name, is_checker, stand_in_note
from guard.scoring.remote import remote_name


def summary(settings: Settings) -> str:
    named = bool(settings.profiles)
    return "\n".join(f"Profile {name}. " * named + _one(bot) for name, bot in settings.bots().items())


def _one(settings: Settings) -> str:
    if settings.mode == "off":
        return "Mode: off (every request is forwarded unchecked)"
    policy, shadow = settings.policy, settings.mode == "shadow"
    gate, faithfulness = settings.gate, settings.faithfulness
    asks = settings.sees_prompts and settings.citation.source == "model" and not shadow
    local = f"{gate.model} + {gate.reader_model}" if gate.reader else gate.model
    scorer = "the app's scores" if settings.app_scores else remote_name(gate) if gate.url else local
    checks = {
        Check.GATE: (gate.enabled, f"{scorer}, min_score {policy.min_score:g}"),
        Check.CITATION: (
            settings.citation.enabled,
            "the model quotes" if asks else "the guard finds the sentence",
        ),
        Check.LITERALS: (settings.citation.checks_literals, "links, contacts and names in code"),
        Check.FAITHFULNESS: (
            faithfulness.mode != "off",
            f"{_checker(settings)}, max_risk {policy.max_risk:g}",
        ),
    }
    lines = [f"Mode: {settings.mode}" + (" (nothing is changed or refused)" if shadow else "")]
    for check, (on, detail) in checks.items():
        state = "enforced" if check in policy.enforced and not shadow else "monitored only"
        fails_open = ", fails open" if check in policy.fail_open else ""
        lines.append(f"  {check:<13}" + (f"{state}: {detail}{fails_open}" if on else "off"))
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in warnings(settings))])


def _checker(settings: Settings) -> str:
    own, judge = settings.faithfulness, settings.judge.model
    if settings.borrows:
        judge = f"{own.upstream_model or 'the model of each request'} at the upstream, on the request's key"
    named = {"local": own.model, "cascade": f"{own.model}, then {judge}"}
    return named.get(settings.checker, str(judge))


def warnings(settings: Settings) -> list[str]:
    gate, found = settings.gate, []
    gives_shares = not settings.app.scores and (gate.reader or (gate.url and gate.api == "tei"))
    own_scale = settings.app.scores or gate.url or gate.model != DEFAULT_RERANKER
    if gate.enabled and gate.min_score is None and gate.reader:
        if own_scale or gate.reader_model != DEFAULT_READER:
            found.append(
                f"gate.min_score is unset, and its default was chosen for {DEFAULT_RERANKER} with "
                f"{DEFAULT_READER}. Set one for your scorer; `guard tune` finds it."
            )
    elif gate.enabled and gate.min_score is None and own_scale:
        found.append(
            f"gate.min_score is unset, and its default was chosen for {DEFAULT_RERANKER}. On a scale of "
            "0 to 1 it never closes the gate. Set one in your scorer's scale."
        )
    elif gate.enabled and gives_shares and not 0 < gate.threshold <= 1:
        found.append(
            f"gate.min_score is {gate.threshold:g}, and this scorer's scale is 0 to 1, so the gate never "
            f"{'closes' if gate.threshold <= 0 else 'opens'}. Set one in that scale."
        )
    if settings.faithfulness.mode != "off" and not settings.sees_prompts and settings.stand_in:
        found.append(stand_in_note(settings, "before an app"))
    return [*found, *_other_scorers(settings)]


def _other_scorers(settings: Settings) -> Iterator[str]:
    """A threshold means nothing in another scorer's scale."""
    gate, faithfulness = settings.gate, settings.faithfulness
    names = []
    if gate.enabled and gate.scorer and gate.scorer != APP_SCORER:
        names.append(("gate.min_score", gate.scorer, gate_scorer_name(settings)))
    if faithfulness.mode != "off" and faithfulness.scorer and not is_checker(faithfulness.scorer, settings):
        names.append(("faithfulness.max_risk", faithfulness.scorer, checker_name(settings)))
    for setting, tuned, present in names:
        if tuned != present:
            yield f'{setting} was tuned on "{tuned}", not "{present}". Run `guard tune --rescore`.'
