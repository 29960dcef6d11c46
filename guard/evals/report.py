"""All that is said about a run, ready for any of the outputs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from guard.evals.comparison import Comparison, compare
from guard.evals.diagnosis import diagnose_row, diagnose_set, shortfall
from guard.evals.gates import Gate, at_least, within_margin
from guard.evals.run import Result, Run
from guard.evals.summary import Mean, abstention, means


@dataclass(frozen=True, slots=True)
class Report:
    run: Run
    means: dict[str, Mean]
    diagnosis: list[str]
    comparison: Comparison | None
    gates: list[Gate]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)

    @property
    def metrics(self) -> dict[str, float | None]:
        return {name: self.means[name].mean for name in self.run.methods}

    @property
    def worst_first(self) -> list[Result]:
        return sorted(self.run.rows, key=shortfall, reverse=True)

    def as_json(self) -> dict[str, Any]:
        """It holds the whole run, so it serves as a baseline."""
        return self.run.model_dump(mode="json", exclude={"rows"}) | {
            "metrics": self.metrics,
            "abstention": abstention(self.run),
            "details": {name: asdict(mean) for name, mean in self.means.items()},
            "diagnosis": self.diagnosis,
            "comparison": asdict(self.comparison) if self.comparison else None,
            "gates": [asdict(gate) for gate in self.gates],
            "passed": self.passed,
            "warnings": self.warnings,
            "rows": [row.model_dump(mode="json") | {"diagnosis": diagnose_row(row)} for row in self.run.rows],
        }


def report_on(
    run: Run,
    minimums: Sequence[tuple[str, float]] = (),
    baseline: Run | None = None,
    margin: float | None = None,
) -> Report:
    found = means(run)
    gates = [at_least(name, found.get(name), least) for name, least in minimums]
    comparison = compare(baseline, run) if baseline else None
    if comparison and margin is not None:
        gates += within_margin(comparison, margin)
    warnings = _warnings(run, found) + (comparison.warnings if comparison else [])
    missed = [gate.metric for gate in gates if not gate.passed]
    return Report(run, found, diagnose_set(run, missed), comparison, gates, warnings)


def _warnings(run: Run, found: dict[str, Mean]) -> list[str]:
    warnings = []
    if run.judge and run.model and _bare(run.judge) == _bare(run.model):
        warnings.append(f"The judge is the bot's own model, {run.judge}, and may favour its own answers.")
    causes: dict[str, list[str]] = {}
    for name, mean in found.items():
        for cause, count in mean.unscored.items():
            causes.setdefault(cause, []).append(f"{name} ({count})")
    warnings += [f"Rows not scored for {', '.join(names)}: {cause}" for cause, names in causes.items()]
    if unlabelled := sum(row.answerable is None for row in run.rows):
        warnings.append(
            f"Rows left out of the abstention table, for want of a reference or label: {unlabelled}."
        )
    return warnings


def _bare(model: str) -> str:
    """Routers put the maker's name in front: openai/gpt-4o."""
    return model.rpartition("/")[2].casefold()
