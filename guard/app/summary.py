"""What a guard with these settings enforces and what it only monitors, for its first lines of output."""

from guard.core.findings import Check
from guard.core.settings import DEFAULT_RERANKER, Settings


def summary(settings: Settings) -> str:
    named = bool(settings.profiles)
    return "\n".join(f"Profile {name}. " * named + _one(bot) for name, bot in settings.bots().items())


def _one(settings: Settings) -> str:
    policy, shadow = settings.policy, settings.mode == "shadow"
    gate, faithfulness = settings.gate, settings.faithfulness
    asks = settings.upstream.kind == "model" and settings.citation.source == "model" and not shadow
    checker = settings.judge.model if faithfulness.checker == "judge" else faithfulness.model
    scorer = "the app's scores" if settings.app.scores else gate.model
    checks = {
        Check.GATE: (gate.enabled, f"{scorer}, min_score {policy.min_score:g}"),
        Check.CITATION: (
            settings.citation.enabled,
            "the model quotes" if asks else "the guard finds the sentence",
        ),
        Check.FAITHFULNESS: (faithfulness.mode != "off", f"{checker}, max_risk {policy.max_risk:g}"),
    }
    lines = [f"Mode: {settings.mode}" + (" (nothing is changed or refused)" if shadow else "")]
    for check, (on, detail) in checks.items():
        state = "enforced" if check in policy.enforced and not shadow else "monitored only"
        fails_open = ", fails open" if check in policy.fail_open else ""
        lines.append(f"  {check:<13}" + (f"{state}: {detail}{fails_open}" if on else "off"))
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in warnings(settings))])


def warnings(settings: Settings) -> list[str]:
    gate, found = settings.gate, []
    if gate.enabled and gate.min_score is None and (gate.model != DEFAULT_RERANKER or settings.app.scores):
        found.append(
            f"gate.min_score is unset, and its default was chosen for {DEFAULT_RERANKER}. On a scale of "
            "0 to 1 it never closes the gate. Set one in your scorer's scale."
        )
    return found
