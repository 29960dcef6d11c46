"""Chooses `max_risk`, on the sets that training keeps out: python -m benchmarks.faithfulness_limit"""

import random
from collections import defaultdict

from sklearn.metrics import roc_auc_score

from benchmarks.shares import share
from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.local import check_locally
from guard.core.settings import DEFAULT_CHECKER
from guard.core.turn import Passage, Turn
from guard.scoring.models import load_checker, load_embedder
from training import turns

LIMITS = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9)


def replies():
    """Each turn's good reply, and that reply with one of its faults."""
    chance = random.Random(0)
    for each in (each for each in turns.sets() if each.held_out):
        for exchange in each.exchanges:
            turn = Turn(exchange.question, tuple(map(Passage, each.passages)), exchange.history)
            good = [line.good for line in exchange.lines]
            faults = [(at, faulty) for at, line in enumerate(exchange.lines) for faulty in line.faulty]
            if faults and any(line.sources for line in exchange.lines):
                at, faulty = chance.choice(faults)
                yield turn, "\n".join(filter(None, good)), "good"
                yield turn, "\n".join(filter(None, [*good[:at], faulty.text, *good[at + 1 :]])), faulty.fault


def main():
    models, risks = (load_checker(DEFAULT_CHECKER), load_embedder()), defaultdict(list)
    for turn, answer, kind in replies():
        risks[kind].append(check_locally(answer, list(split_answer(answer)), turn, *models).risk)
    good, faulty = risks.pop("good"), [risk for found in risks.values() for risk in found]
    print("| Limit | Good replies blocked | Faulty ones blocked |\n|---|---|---|")
    for limit in LIMITS:
        print(
            f"| {limit} | {' | '.join(share([risk > limit for risk in side]) for side in (good, faulty))} |"
        )
    print("\n| Fault | Replies | AUROC |\n|---|---|---|")
    for kind, found in {"all": faulty, **risks}.items():
        auroc = roc_auc_score([0] * len(good) + [1] * len(found), good + found)
        print(f"| {kind} | {len(found)} | {auroc:.2f} |")


if __name__ == "__main__":
    main()
