"""What a message or a sentence does, and the model that tells."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class Move(StrEnum):
    """What the user's message is."""

    QUESTION = "question"
    SMALL_TALK = "small_talk"
    REWORDING = "rewording"
    WHOLE_DOCUMENT = "whole_document"
    # Trivia, a recipe or a poem: it stands alone, and is about the world rather than the user's affairs.
    GENERAL_KNOWLEDGE = "general_knowledge"


class Act(StrEnum):
    """What a sentence of the reply does."""

    FACT = "fact"
    COURTESY = "courtesy"
    QUESTION = "question"
    DECLINING = "declining"


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length 1 for each text. Texts that mean the same lie close, in any language."""

    def moves(self, message: str) -> Mapping[Move, float]:
        """The probability of each."""

    def acts(self, sentence: str) -> Mapping[Act, float]:
        """The probability of each."""
