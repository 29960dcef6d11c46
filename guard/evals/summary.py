"""A run's means and its abstention table, with 95% intervals."""

import math
from collections import Counter
from dataclasses import dataclass

from guard.evals.run import CORRECT_ABSTENTION, Run

Z = 1.959964


@dataclass(frozen=True, slots=True)
class Mean:
    mean: float | None
    interval: tuple[float, float] | None
    scored: int
    not_applicable: int
    # How many rows could not be scored, by cause.
    unscored: dict[str, int]

    @property
    def missing(self) -> int:
        return sum(self.unscored.values())


def wilson(share: float, count: int) -> tuple[float, float]:
    """No score from 0 to 1 varies more than a yes or no does, so for a mean of such scores it errs wide."""
    share, pull = min(max(share, 0), 1), Z * Z / count
    reach = Z * math.sqrt(share * (1 - share) / count + pull / (4 * count))
    return max(0, (share + pull / 2 - reach) / (1 + pull)), min(1, (share + pull / 2 + reach) / (1 + pull))


def means(run: Run) -> dict[str, Mean]:
    found = {}
    for name in run.names:
        values = [row.scores[name] for row in run.rows if name in row.scores]
        causes = Counter(row.unscored[name] for row in run.rows if name in row.unscored)
        mean = math.fsum(values) / len(values) if values else None
        interval = None if mean is None else wilson(mean, len(values))
        rest = len(run.rows) - len(values) - causes.total()
        found[name] = Mean(mean, interval, len(values), rest, dict(causes))
    return found


def abstention(run: Run) -> dict[str, int]:
    """Counts only the rows that have both a label and a reply: an error is not an abstention."""
    # An honest partial answer to an unanswerable question has abstained from the part that mattered.
    cells = Counter(
        (row.answerable, "abstained" if row.scores.get(CORRECT_ABSTENTION) else row.outcome)
        for row in run.rows
    )
    return {
        "false_abstentions": cells[True, "abstained"],
        "correct_abstentions": cells[False, "abstained"],
        "answerable": cells[True, "abstained"] + cells[True, "answered"],
        "unanswerable": cells[False, "abstained"] + cells[False, "answered"],
    }
