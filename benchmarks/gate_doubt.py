"""Chooses the second opinion's bar, on model-written examples: python -m benchmarks.gate_doubt"""

import random
from itertools import product

from benchmarks.shares import share
from guard.checks.conversation.message import as_conversation
from guard.checks.gate.second_opinion import BARS, bar, closeness
from guard.core.roles import Move
from guard.core.settings import Settings
from guard.core.turn import Passage, Turn
from guard.runtime.scorers import scorers_for
from training import roles, turns

SETS, OFF_TOPIC_A_SET = 30, 4


def main():
    """Neither the sets nor the off-topic messages were seen by the classifier of messages."""
    settings, chance = Settings(), random.Random(0)
    scorers, threshold = scorers_for(settings), settings.gate.threshold
    off_topic = [
        text
        for text, move in roles.listed("messages")
        if move == Move.GENERAL_KNOWLEDGE and roles.kept_out(text)
    ]
    fair, others = [], []
    for each in chance.sample([each for each in turns.sets() if each.held_out], SETS):
        passages = tuple(map(Passage, each.passages))
        answered = (e for e in each.exchanges if any(line.sources for line in e.lines))
        own = [Turn(exchange.question, passages, exchange.history) for exchange in answered]
        unrelated = [Turn(question, passages) for question in chance.sample(off_topic, OFF_TOPIC_A_SET)]
        for measured, asked in ((fair, own), (others, unrelated)):
            for turn in (as_conversation(one, scorers.embedder(), trusts_history=True) for one in asked):
                low = not turn.general and scorers.relevance(turn, threshold).score < threshold
                measured.append((turn, closeness(turn, scorers.embedder(), 0.5) if low else 1))
    print(f"In use: {BARS}.\n\n| Bars | Fair questions stopped | Off-topic ones stopped |\n|---|---|---|")
    for bars in (*product((0.1, 0.15, 0.2, 0.25), (0.3, 0.45)), (0.3, 0.3), (1, 1)):
        cells = (share([cosine < bar(turn, bars) for turn, cosine in side]) for side in (fair, others))
        print(f"| {bars} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
