"""Fits the local checker's weights on RAGTruth and the model-written pairs. The handbook is never read.

python benchmarks/faithfulness_fit.py DATA
"""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from faithfulness_data import RAGTRUTH, WRITTEN, Remembered, answers, measured
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from guard.checks.faithfulness.risk import Weights, combined, features

# RAGTruth's faults are mostly invented text. Unweighted, it would drown the few flipped facts.
WRITTEN_WEIGHT = 5
PENALTY = 1.0
# These say what kind of claim it is. Every other feature may only raise the risk.
UNSIGNED = ("bias", "record", "unread", "length", "about_sources", "about_gap")


def labelled_claims(rows):
    """RAGTruth marks spans. In a written pair, the fault is in the claims that no faithful answer makes."""
    sound = {each.text for row in rows if row["faithful"] and "fault" in row for each in row["statements"]}
    for row in rows:
        claims = list(zip(row["statements"], row["claims"], strict=True))
        if "fault" not in row:
            for statement, claim in claims:
                spans = row.get("spans") or ()
                yield claim, any(start < statement.end and statement.start < end for start, end in spans), 1
        elif row["faithful"]:
            yield from ((claim, False, WRITTEN_WEIGHT) for _, claim in claims)
        elif changed := [claim for statement, claim in claims if statement.text not in sound]:
            yield min(changed, key=lambda c: c.inference.entails if c.inference else 0), True, WRITTEN_WEIGHT


def claim_weights(rows):
    claims, labels, weights = zip(*labelled_claims(rows), strict=True)
    names = list(features(claims[0]))
    x = np.array([list(features(claim).values()) for claim in claims], dtype=float)
    y, weights = np.array(labels, dtype=float), np.array(weights)

    def loss(w):
        odds, shrunk = x @ w, w * (np.array(names) != "bias")
        value = weights @ (np.logaddexp(0, odds) - y * odds) + PENALTY * shrunk @ shrunk / 2
        return value, x.T @ (weights * (expit(odds) - y)) + PENALTY * shrunk

    bounds = [(None if name in UNSIGNED or name.startswith("record_") else 0, None) for name in names]
    w = minimize(loss, np.zeros(x.shape[1]), jac=True, bounds=bounds, method="L-BFGS-B").x.round(3).tolist()
    return dict(zip(names, w, strict=True))


def fit(rows):
    # The written pairs are all short, and would teach a long answer's model to fear every paraphrase.
    model = Weights(claim_weights(rows), claim_weights([row for row in rows if row["file"] != WRITTEN]))
    rows = [row for row in rows if row["claims"]]
    odds = [[combined([model.claim_risk(claim) for claim in row["claims"]])] for row in rows]
    line = LogisticRegression().fit(odds, [not row["faithful"] for row in rows])
    return replace(model, slope=round(float(line.coef_[0, 0]), 3), shift=round(float(line.intercept_[0]), 3))


def risk_of(row, model):
    return model.answer_risk([model.claim_risk(claim) for claim in row["claims"]])


def training_rows(data, nli):
    return [
        row | {"file": name} for name in (*RAGTRUTH, WRITTEN) for row in measured(answers(data, name), nli)
    ]


if __name__ == "__main__":
    rows = training_rows(sys.argv[1], Remembered())
    target = Path(__file__).parent.parent / "guard" / "resources" / "faithfulness.json"
    target.write_text(json.dumps(asdict(fit(rows)), indent=2) + "\n")
    print(f"Wrote {target}")
