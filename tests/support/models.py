"""A stand-in for the local models, where a test is about the code around them."""

import numpy as np

from guard.core.roles import Act
from guard.core.weighing import Verdict


class Blind:
    """As a checker it notes what it is shown. As an embedder it is in doubt about everything."""

    name, reads_only_english = "blind", False

    def __init__(self):
        self.briefs = []

    def vectors(self, words):
        return np.zeros((len(words), 1), np.float32)

    embed = vectors

    def weigh(self, question, briefs):
        self.briefs += briefs
        return [Verdict(0.0)] * len(briefs)

    def acts(self, sentence):
        return dict.fromkeys(Act, 0.2) | {Act.DECLINING: 0.4}
