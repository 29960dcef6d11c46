"""Fits the weights that checks/faithfulness/meaning.py holds: `python -m training.meaning`."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from guard.checks.faithfulness.meaning import Signals, signals
from guard.core.turn import Passage, Turn
from guard.scoring.models import load_embedder
from guard.text.markdown import plain
from training import turns

# At this weight, the default limit blocks about one good sentence in twenty.
_FAULT_WEIGHT = 1.5


def main() -> None:
    """Each good claim is also read against the next set's passages, where it is off the topic."""
    embedder, sets = load_embedder(), list(turns.sets("languages"))
    found: list[tuple[Signals, str, int]] = []
    for group, each in enumerate(sets):
        for exchange in each.exchanges:
            own, other = (
                Turn(exchange.question, tuple(map(Passage, source.passages)), exchange.history)
                for source in (each, sets[group - 1])
            )
            for line in exchange.lines:
                labelled = [
                    (line.good, own, "good"),
                    *((faulty.text, own, "faulty") for faulty in line.faulty),
                ]
                labelled += [(line.good, other, "off-topic")] * (line.tag == "f")
                found += [
                    (next(signals([plain(text)], turn, embedder)), kind, group)
                    for text, turn, kind in labelled
                    if text
                ]
    features, kinds, groups = map(np.array, zip(*found, strict=True))
    model = LogisticRegression(C=30, class_weight={False: 1, True: _FAULT_WEIGHT})
    risks = cross_val_predict(
        model, features, kinds != "good", groups=groups, cv=GroupKFold(), method="predict_proba"
    )[:, 1]
    for kind in ("faulty", "off-topic"):
        chosen = np.isin(kinds, ["good", kind])
        print(f"AUROC, {kind}: {roc_auc_score(kinds[chosen] == kind, risks[chosen]):.2f}")
    for limit in (0.7, 0.8, 0.85, 0.9):
        print(
            f"Over {limit}:",
            {kind: f"{(risks[kinds == kind] > limit).mean():.0%}" for kind in set(kinds.tolist())},
        )
    model.fit(features, kinds != "good")
    print(f"WEIGHTS, BIAS = {Signals(*model.coef_[0].round(2).tolist())}, {model.intercept_[0]:.2f}")


if __name__ == "__main__":
    main()
