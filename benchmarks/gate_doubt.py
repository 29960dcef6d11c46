"""Chooses the second opinion's bar, on model-written examples: python -m benchmarks.gate_doubt"""

import random
from pathlib import Path

from benchmarks.shares import share
from guard.checks.gate.second_opinion import MIN_CLOSENESS, closeness
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.runtime.scorers import scorers_for
from training import turns

SETS, OFF_TOPIC_A_SET = 30, 4
OFF_TOPIC = (Path(turns.__file__).parent / "examples/off-topic.txt").read_text("utf-8").splitlines()


def main():
    settings, chance = Settings(), random.Random(0)
    scorers, threshold = scorers_for(settings), settings.gate.threshold
    fair, others = [], []
    for each in chance.sample(list(turns.sets()), SETS):
        passages = tuple(map(Passage, each.passages))
        own = [Turn(exchange.question, passages, exchange.history) for exchange in each.exchanges]
        unrelated = [Turn(question, passages) for question in chance.sample(OFF_TOPIC, OFF_TOPIC_A_SET)]
        for cosines, asked in ((fair, own), (others, unrelated)):
            for turn in asked:
                low = scorers.relevance(turn, threshold).score < threshold
                cosines.append(closeness(turn, scorers.embedder(), 0.5) if low else 1)
    print(
        f"In use: {MIN_CLOSENESS}.\n\n| Bar | Fair questions stopped | Off-topic ones stopped |\n|---|---|---|"
    )
    for bar in (0.15, 0.2, 0.225, 0.25, 0.275, 0.3, 0.35, 1):
        print(
            f"| {bar} | {share([each < bar for each in fair])} | {share([each < bar for each in others])} |"
        )


if __name__ == "__main__":
    main()
