"""The release gate, for a test suite."""

from pathlib import Path

from guard.core.errors import InputError
from guard.evals.evaluate import evaluate
from guard.evals.gates import check_limits
from guard.evals.report import Report, report_on
from guard.evals.run import load_run
from guard.evals.tables import findings
from guard.evals.targets import Target
from guard.files.settings import load_settings

__all__ = ["assert_scores"]

_ROWS_SHOWN = 5


def assert_scores(
    file: Path | str,
    *,
    target: str | None = None,
    model: str | None = None,
    headers: tuple[str, ...] = (),
    baseline: Path | str | None = None,
    margin: float | None = None,
    config: Path | str | None = None,
    **minimums: float,
) -> Report:
    """Fails as `guard eval` would: `assert_scores("golden.csv", faithfulness=0.9)`.

    It scores only the metrics that are named, and those of the baseline.
    """
    __tracebackhide__ = True
    check_limits(list(minimums.items()), margin, baseline is not None)
    if not minimums and margin is None:
        raise InputError(
            "Nothing to assert. Give a score, such as faithfulness=0.9, or a baseline and margin."
        )
    settings = load_settings(config)
    earlier = load_run(Path(baseline)) if baseline else None
    bot = Target(target, settings, model, headers=headers) if target else None
    metrics = [*minimums, *(earlier.methods if earlier else ())]
    run = evaluate(file, settings, metrics=metrics, target=bot, model=model)
    report = report_on(run, list(minimums.items()), earlier, margin)
    if not report.passed:
        misses = [gate.message for gate in report.gates if not gate.passed]
        worst = [f"  {row.id}: {row.question[:200]}" for row in report.worst_first[:_ROWS_SHOWN]]
        raise AssertionError(
            "\n".join([*misses, *report.warnings, *findings(report), "Worst first:", *worst])
        )
    return report
