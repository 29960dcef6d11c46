"""How well the local checker tells faithful answers from others, on rows that its weights never saw.

python benchmarks/faithfulness.py DATA
"""

import sys
from collections import defaultdict

import numpy as np
from faithfulness_data import HANDBOOK, RAGTRUTH, WRITTEN, Remembered, answers, measured
from faithfulness_fit import fit, risk_of, training_rows
from scipy.stats import binomtest, rankdata

from guard.checks.faithfulness.risk import fitted
from guard.core.settings import Settings

FOLDS, RESAMPLES = 5, 500
MAX_RISK = Settings().faithfulness.max_risk


def auroc(risks, faults):
    count = faults.sum()
    return (rankdata(risks)[faults].sum() - count * (count + 1) / 2) / (count * (~faults).sum())


def auroc_with_interval(rows):
    risks, faults = np.array([row["risk"] for row in rows]), np.array([not row["faithful"] for row in rows])
    by_source = defaultdict(list)
    for index, row in enumerate(rows):
        by_source[row["source"]].append(index)
    groups, random = list(by_source.values()), np.random.default_rng(0)
    picks = (
        np.concatenate([groups[i] for i in random.integers(len(groups), size=len(groups))])
        for _ in range(RESAMPLES)
    )
    low, high = np.percentile([auroc(risks[pick], faults[pick]) for pick in picks], [2.5, 97.5])
    return f"{auroc(risks, faults):.3f} ({low:.2f}–{high:.2f})"


def share(hits):
    low, high = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    return f"{sum(hits)} of {len(hits)}, {sum(hits) / len(hits):.1%} ({100 * low:.0f}–{high:.0%})"


def report(name, rows):
    blocked = [
        share([row["risk"] > MAX_RISK for row in rows if row["faithful"] is kind]) for kind in (True, False)
    ]
    print(f"| {name} | {auroc_with_interval(rows)} | {' | '.join(blocked)} |")


def cross_validated(rows):
    models = [fit([row for row in rows if row["source"] % FOLDS != fold]) for fold in range(FOLDS)]
    return [row | {"risk": risk_of(row, models[row["source"] % FOLDS])} for row in rows]


def main(data):
    nli = Remembered()
    scored = cross_validated(training_rows(data, nli))
    print(f"max_risk {MAX_RISK}\n")
    print("| Rows | AUROC | Faithful, blocked | Unfaithful, blocked |\n|---|---|---|---|")
    for name in (*RAGTRUTH, WRITTEN):
        report(name, [row for row in scored if row["file"] == name])
    invented = [row["risk"] > MAX_RISK for row in scored if row.get("fault") == "invented"]
    print(f"| {WRITTEN}, invented details | | | {share(invented)} |")
    rows = [row | {"risk": risk_of(row, fitted())} for row in measured(answers(data, HANDBOOK), nli)]
    report(HANDBOOK, rows)
    unquoted = measured([row | {"quote": None} for row in answers(data, HANDBOOK)], nli)
    report(f"{HANDBOOK}, no quotes", [row | {"risk": risk_of(row, fitted())} for row in unquoted])
    print("\n| Handbook fault | Blocked |\n|---|---|")
    for fault in sorted({row["fault"] for row in rows if not row["faithful"]}):
        print(f"| {fault} | {share([row['risk'] > MAX_RISK for row in rows if row.get('fault') == fault])} |")
    print("\n| Risk | RAGTruth answers that are unfaithful |\n|---|---|")
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        band = [row for row in scored if row["file"] in RAGTRUTH and low <= row["risk"] < low + 0.2]
        print(f"| {low:.1f}–{low + 0.2:.1f} | {share([not row['faithful'] for row in band])} |")


if __name__ == "__main__":
    main(sys.argv[1])
