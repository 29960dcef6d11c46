"""Two runs, question by question."""

import math
from collections import Counter
from dataclasses import dataclass

from guard.evals.diagnosis import diagnose_row
from guard.evals.run import Result, Run
from guard.evals.summary import Z


@dataclass(frozen=True, slots=True)
class Difference:
    """Over the questions that both runs scored."""

    pairs: int
    before: float | None
    after: float | None
    change: float | None
    interval: tuple[float, float] | None
    # The change if each row that has lost its score had scored 0.
    at_worst: float | None
    lost: int


@dataclass(frozen=True, slots=True)
class Flip:
    id: str
    question: str
    before: str
    after: str
    direction: str


@dataclass(frozen=True, slots=True)
class Comparison:
    shared: int
    differences: dict[str, Difference]
    flips: list[Flip]
    warnings: list[str]


def compare(baseline: Run, run: Run) -> Comparison:
    earlier = _by_question(baseline)
    pairs = [(earlier[key], row) for key, row in _by_question(run).items() if key in earlier]
    names = [name for name in run.names if any(name in row.scores for row in baseline.rows)]
    flips = [flip for old, new in pairs if (flip := _flip(old, new, names))]
    flips.sort(key=lambda flip: ("worse", "changed", "better").index(flip.direction))
    warnings = []
    if baseline.set_digest != run.set_digest:
        warnings.append(
            f"The set differs from the baseline's: {len(pairs)} are shared, of {len(baseline.rows)} "
            f"questions then and {len(run.rows)} now. Labels may differ too."
        )
    if other := [name for name, how in run.methods.items() if baseline.methods.get(name, how) != how]:
        warnings.append(f"The judge differs from the baseline's for {', '.join(other)}, so scores move.")
    if baseline.corpus_version != run.corpus_version:
        warnings.append(f"The corpus version was {baseline.corpus_version}, and is {run.corpus_version}.")
    if skipped := [name for name in baseline.methods if name not in run.methods]:
        warnings.append(f"Not scored now, so not compared: {', '.join(skipped)}.")
    return Comparison(len(pairs), {name: _difference(name, pairs) for name in names}, flips, warnings)


def _by_question(run: Run) -> dict[tuple[object, ...], Result]:
    """Not by id: a row's number changes when another is put above it."""
    seen: Counter[tuple[str, ...]] = Counter()
    rows: dict[tuple[object, ...], Result] = {}
    for row in run.rows:
        asked = (*row.earlier, " ".join(row.question.casefold().split()))
        seen[asked] += 1
        rows[asked, seen[asked]] = row
    return rows


def _difference(name: str, pairs: list[tuple[Result, Result]]) -> Difference:
    had = [(old.scores[name], new) for old, new in pairs if name in old.scores]
    both = [(before, new.scores[name]) for before, new in had if name in new.scores]
    lost = [-before for before, new in had if name in new.unscored]
    if not both:
        return Difference(0, None, None, None, None, None, len(lost))
    changes, count = [after - before for before, after in both], len(both)
    total = math.fsum(changes)
    # Agresti and Min's two imagined pairs keep a few equal scores from giving an interval of no width.
    centre = total / (count + 2)
    reach = Z * math.sqrt(((sum(each**2 for each in changes) + 1) / (count + 2) - centre**2) / (count + 2))
    before, after = (math.fsum(side) / count for side in zip(*both, strict=True))
    interval = max(-1, centre - reach), min(1, centre + reach)
    at_worst = (total + sum(lost)) / (count + len(lost))
    return Difference(count, before, after, total / count, interval, at_worst, len(lost))


def _flip(old: Result, new: Result, names: list[str]) -> Flip | None:
    def faults(row: Result) -> list[str]:
        scores = {name: value for name, value in row.scores.items() if name in names}
        return diagnose_row(row.model_copy(update={"scores": scores, "unscored": {}}))

    def state(row: Result) -> str:
        return f"{row.outcome} ({', '.join(faults(row))})" if faults(row) else row.outcome

    def harm(row: Result) -> int:
        """Poor ranking alone does not reach the user."""
        return 3 if row.outcome == "error" else 2 if set(faults(row)) - {"ranking"} else len(faults(row))

    if old.outcome == new.outcome and harm(old) == harm(new):
        return None
    direction = "changed" if harm(old) == harm(new) else "better" if harm(new) < harm(old) else "worse"
    return Flip(new.id, new.question, state(old), state(new), direction)
