"""How well the local checker's risks tell faithful answers from others, on rows that it was not trained on.

python -m benchmarks.faithfulness DATA [SET ...]
"""

import sys
from collections import defaultdict

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.shares import rows_of, share
from guard import Guard
from training.lessons import kept_out

SETS = (
    "turns", "handbook_answers", "faith_modern_qa",
    "faith_ragtruth_qa", "faith_ragtruth_summary", "faith_ragtruth_data2txt",
)  # fmt: skip
RESAMPLES = 500


def scored(guard, folder, name):
    """In order of source text, so that each is encoded once. A refusal has no risk, and is left out."""
    rows = [row for row in rows_of(folder, name) if not name.startswith("faith_") or kept_out(row)]
    for row in sorted(rows, key=source_of):
        asked = {"history": row.get("history", ()), "only": "faithfulness"}
        found = guard.check(row["question"], row["contexts"], row["answer"], **asked)["faithfulness"]
        if not row["answer"].startswith(guard.settings.abstain.phrase[:-1]):
            yield row | {"risk": found["risk"] if found else 0}


def source_of(row):
    return row["contexts"][0]


def auroc(rows):
    """The interval comes from resampling the source texts."""
    risks, faults = np.array([row["risk"] for row in rows]), np.array([not row["faithful"] for row in rows])
    by_source = defaultdict(list)
    for index, row in enumerate(rows):
        by_source[source_of(row)].append(index)
    groups, chance = list(by_source.values()), np.random.default_rng(0)
    picks = (
        np.concatenate([groups[i] for i in chance.integers(len(groups), size=len(groups))])
        for _ in range(RESAMPLES)
    )
    low, high = np.percentile([roc_auc_score(faults[pick], risks[pick]) for pick in picks], [2.5, 97.5])
    return f"{roc_auc_score(faults, risks):.2f} ({low:.2f}–{high:.2f})"


def main(folder, *names):
    with Guard({"limits": {"check_seconds": 600}}) as guard:
        limit = guard.settings.faithfulness.max_risk
        print(f"Limit {limit}\n\n| Rows | AUROC | Faithful, blocked | Unfaithful, blocked |\n{'|---' * 4}|")
        for name in names or SETS:
            rows = list(scored(guard, folder, name))
            sides = (
                share([r["risk"] > limit for r in rows if r["faithful"] is side]) for side in (True, False)
            )
            print(f"| {name} | {auroc(rows)} | {' | '.join(sides)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
