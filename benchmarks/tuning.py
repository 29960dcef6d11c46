"""Does a certified threshold keep its promise? On simulated scores, then on halves of two public sets.

Usage: python benchmarks/tuning.py [DATA_FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from gate import CachedReranker, is_tuning, scored_rows, stopped
from scipy.stats import norm

from guard.core.settings import DEFAULT_MIN_SCORE, DEFAULT_RERANKER
from guard.scoring.models import load_reranker
from guard.tuning.bounds import certified_min_score

RATE, CONFIDENCE, RUNS = 0.05, 0.95, 1000
# Each keeps the order of normal scores, or merges neighbours into ties.
SHAPES = {
    "normal": lambda z: z,
    "skewed": lambda z: np.exp(2 * z),
    "crowded near 1": lambda z: 1 / (1 + np.exp(-3 * z - 6)),
    "tied": lambda z: np.round(4 * z) / 4,
}


def simulate() -> None:
    draw = np.random.default_rng(0)
    # A fine grid of quantiles stands for the whole population.
    population = norm.ppf((np.arange(1_000_000) + 0.5) / 1_000_000)
    broken = 0
    for shape in SHAPES.values():
        truth = shape(population)
        for rows in np.resize([59, 100, 150, 300, 1000], RUNS // len(SHAPES)):
            threshold = certified_min_score(shape(draw.normal(size=rows)), RATE, CONFIDENCE)
            broken += np.searchsorted(truth, threshold) / len(truth) > RATE
    print(f"The bound broke in {broken} of {RUNS} runs ({', '.join(SHAPES)}).")

    gap = np.sqrt(2) * norm.ppf(0.92)
    found = np.array([certified_min_score(draw.normal(size=1000), RATE, CONFIDENCE) for _ in range(RUNS)])
    kept = norm.cdf(found + gap).mean() / norm.cdf(norm.ppf(RATE) + gap)
    print(f"With 1,000 answerable rows and AUROC 0.92 it stops {kept:.1%} of what the best threshold would.")


def halves(folder: Path, cache: Path) -> None:
    reranker = CachedReranker(load_reranker(DEFAULT_RERANKER), cache)
    print(
        "\n| Held-out half | `min_score` | Answerable, stopped | Unanswerable, stopped |\n|---|---|---|---|"
    )
    splits = []
    for name in ("gate_clapnq", "gate_nomiracl_en"):
        rows = scored_rows(folder / f"{name}.jsonl", reranker)
        tuning = [row["score"] for row in rows if is_tuning(name, row) and row["answerable"]]
        held_out = [row for row in rows if not is_tuning(name, row)]
        thresholds = {
            f"tuned for {rate:.0%} on {len(tuning)}": certified_min_score(tuning, rate, CONFIDENCE)
            for rate in (RATE, 0.1)
        }
        for kind, at in (thresholds | {"default": DEFAULT_MIN_SCORE, "fixed": -10}).items():
            if at is None:
                print(f"| {name} | not certified, {kind} | | |")
                continue
            fair = stopped(held_out, lambda row: row["answerable"], at)
            others = stopped(held_out, lambda row: not row["answerable"], at)
            print(f"| {name} | {at:.2f}, {kind} | {fair} | {others} |")
        scores, draw, rates = (
            [row["score"] for row in rows if row["answerable"]],
            np.random.default_rng(0),
            [],
        )
        for _ in range(RUNS):
            first, second = np.array_split(draw.permutation(scores), 2)
            rates.append(np.mean(second < certified_min_score(first, RATE, CONFIDENCE)))
        splits.append(f"{name}: {np.mean(rates):.1%}")
    print(f"\nMean held-out false abstention over {RUNS} random halvings: {', '.join(splits)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path, nargs="?")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "guard-gate-scores.db"))
    arguments = parser.parse_args()
    simulate()
    if arguments.data_folder:
        halves(arguments.data_folder, arguments.cache)


if __name__ == "__main__":
    main()
