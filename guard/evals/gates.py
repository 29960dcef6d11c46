"""The release gate. What could not be measured never passes."""

from collections.abc import Sequence
from dataclasses import dataclass

from guard.core.errors import InputError
from guard.evals.comparison import Comparison, Difference
from guard.evals.run import METRICS, RATES, is_below
from guard.evals.summary import Mean


@dataclass(frozen=True, slots=True)
class Gate:
    metric: str
    passed: bool
    message: str


def check_limits(minimums: Sequence[tuple[str, float]], margin: float | None, has_baseline: bool) -> None:
    for name, least in minimums:
        if name not in (*METRICS, *RATES):
            raise InputError(f'There is no metric "{name}". Use one of {", ".join((*METRICS, *RATES))}.')
        if not 0 <= least <= 1:
            raise InputError(f"The least score for {name} is {least:g}. Give one from 0 to 1, such as 0.9.")
    if margin is not None and not has_baseline:
        raise InputError("A margin needs a baseline. Save one with --save, and give it with --baseline.")
    if margin is not None and not 0 <= margin <= 1:
        raise InputError(f"The margin is {margin:g}. Give one from 0 to 1, such as 0.05.")


def at_least(name: str, found: Mean | None, least: float) -> Gate:
    if found is None or found.mean is None:
        cause = next(iter(found.unscored), "It applies to no row.") if found else "The run did not score it."
        return Gate(name, False, f"{name} has no score to hold against {least:g}. {cause}")
    if is_below(found.mean, least):
        return Gate(name, False, f"{name} is {found.mean:.3f}, below {least:g}.")
    worst = found.mean * found.scored / (found.scored + found.missing)
    if is_below(worst, least):
        doubt = f"its unscored rows ({found.missing}) could take it to {worst:.3f}, below {least:g}"
        return Gate(name, False, f"{name} is {found.mean:.3f}, but {doubt}.")
    return Gate(name, True, f"{name} is {found.mean:.3f}, at least {least:g}.")


def within_margin(comparison: Comparison, margin: float) -> list[Gate]:
    if not comparison.shared or not comparison.differences:
        return [Gate("baseline", False, "The two runs share no scored question.")]
    return [_within(name, each, margin) for name, each in comparison.differences.items()]


def _within(name: str, found: Difference, margin: float) -> Gate:
    if found.change is None or found.at_worst is None:
        return Gate(name, False, f"{name} has a score in the baseline, and none on the same questions now.")
    moved = f"{name} moved by {found.change:+.3f}"
    if is_below(found.change, -margin):
        return Gate(name, False, f"{moved}, past the margin of {margin:g}.")
    if is_below(found.at_worst, -margin):
        return Gate(
            name, False, f"{moved}, but its unscored rows ({found.lost}) could take it past {margin:g}."
        )
    return Gate(name, True, f"{moved}, within the margin of {margin:g}.")
