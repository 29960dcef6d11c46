"""The gate in each language: python -m benchmarks.gate_languages DATA [ROWS_A_LANGUAGE]"""

import sys
from collections import defaultdict

from sklearn.metrics import roc_auc_score

from benchmarks.shares import rows_of
from guard import Guard

SETS = ("gate_nomiracl_multi", "train/gate_xquad")
MULTILINGUAL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
LIMITS = {"check_seconds": 600}


def count(hits):
    return f"{sum(hits)} of {len(hits)}"


def line(rows, default, multilingual):
    usual, other = (
        [guard.check(row["question"], row["contexts"], only="gate")["gate"] for row in rows]
        for guard in (default, multilingual)
    )
    fair = [row["answerable"] for row in rows]
    own, rest = (
        [gate for gate, is_fair in zip(usual, fair, strict=True) if is_fair is side] for side in (True, False)
    )
    cells = [
        count([gate["doubtful"] or not gate["passed"] for gate in own]),
        count([not gate["passed"] for gate in own]),
        count([not gate["passed"] for gate in rest]),
        *(f"{roc_auc_score(fair, [gate['score'] for gate in gates]):.2f}" for gates in (usual, other)),
    ]
    return " | ".join(cells)


def main(folder, most=40):
    print(
        "| Set | Language | Answerable, stopped by `abstain` | By `verify` | Unanswerable, stopped by "
        "`verify` | AUROC, default reranker | Multilingual reranker |\n" + "|---" * 7 + "|"
    )
    gate = {"model": MULTILINGUAL, "below": "abstain"}
    with Guard({"limits": LIMITS}) as default, Guard({"limits": LIMITS, "gate": gate}) as multilingual:
        for name in SETS:
            by_language = defaultdict(list)
            for row in rows_of(folder, name):
                by_language[row["language"]].append(row)
            for language, rows in sorted(by_language.items()):
                print(
                    f"| {name} | {language} | {line(rows[: int(most)], default, multilingual)} |", flush=True
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
