"""Labelled rows, and shares with their intervals."""

import json
from pathlib import Path

from scipy.stats import binomtest


def rows_of(folder, name):
    return [json.loads(line) for line in (Path(folder) / f"{name}.jsonl").read_bytes().splitlines()]


def share(hits):
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits)} of {len(hits)}, {sum(hits) / len(hits):.0%} ({100 * low:.0f}–{high:.0%})"
