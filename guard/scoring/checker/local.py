"""Runs the exported checker on the CPU, without torch."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from guard.core.pacing import checkpoint
from guard.core.weighing import BY_RULE, Brief, Mark, Verdict
from guard.scoring.cache import digest
from guard.scoring.checker import blocks
from guard.scoring.checker.blocks import Block, Indexes
from guard.scoring.checker.words import Words
from guard.scoring.hub import CHECKER, Kind, exported
from guard.scoring.onnx_model import session_of

# Enough for the evidence of the last few answers, which a stream's later sentences read again.
_REMEMBERED_BYTES = 64 * 2**20
# Added to the logits. Half of the claims in training are faulty, and far fewer in real traffic.
PRIOR = (0.0, -1.3, 0.0)


class Encoded(NamedTuple):
    # Stands for the block and all that it saw.
    key: str
    logits: NDArray[np.float32]
    # Layer, key or value, head, token, feature.
    memory: NDArray[np.float32]


class TrainedChecker:
    reads_only_english = True

    def __init__(self) -> None:
        export = exported(CHECKER, Kind.CHECKER)
        self.name = export.name
        self._tokenizer = blocks.tokenizer_in(export.folder)
        # Mapped, so that workers share it and only the rows in use are read.
        self._table = np.load(export.folder / "words.npy", mmap_mode="r")
        self.vectors = Words(self._table, self._tokenizer).vectors
        self._session = session_of(export.folder)
        layers, sides, heads, _, width = self._session.get_inputs()[2].shape
        self._nothing = np.zeros((layers, sides, heads, 0, width), np.float32)
        self._recent: LRUCache[str, Encoded] = LRUCache(_REMEMBERED_BYTES, lambda each: each.memory.nbytes)
        self._lock = threading.Lock()

    def weigh(self, question: str, briefs: Sequence[Brief]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        context: list[tuple[Encoded, Indexes]] = []
        for brief in briefs:
            windows = [blocks.block(self._tokenizer, text, Mark.EVIDENCE) for text in brief.evidence]
            evidence = [self._encode(window, []) for window in windows]
            if not context:
                seen = zip(evidence, blocks.sights(brief, windows, of_question=True), strict=True)
                asked = blocks.block(self._tokenizer, question, Mark.QUESTION)
                context = [(self._encode(asked, [*seen]), np.full(len(asked.ids), blocks.QUESTION))]
            said = blocks.claim_block(self._tokenizer, brief)
            claim = self._encode(said, [*zip(evidence, blocks.sights(brief, windows), strict=True), *context])
            context[1:] = [(claim, np.full(len(said.ids), blocks.PREVIOUS))]
            shares = np.exp(claim.logits - claim.logits.max() + PRIOR)
            refuted = any(each.mark == Mark.REFUTED for each in brief.marks)
            verdicts.append(Verdict(BY_RULE) if refuted else Verdict(*(shares[1:] / shares.sum()).tolist()))
        return verdicts

    def _encode(self, block: Block, seen: list[tuple[Encoded, Indexes]]) -> Encoded:
        sights = [far for _, far in seen]
        numbers = (each.tobytes().hex() for each in (block.ids, block.marks, *sights))
        key = digest(*numbers, *(each.key for each, _ in seen)).hex()
        with self._lock:
            if known := self._recent.get(key):
                return known
        checkpoint()
        distances, which = blocks.distances(sights, len(block.ids))
        feed = {
            "vectors": self._table[block.ids].astype(np.float32),
            "marks": block.marks,
            "seen": np.concatenate([self._nothing, *(each.memory for each, _ in seen)], axis=3),
            "distances": distances,
            "which": which,
            # Only a claim's verdict is read, and the graph needs two tokens to give one.
            "judged": np.arange(2 if block.marks[0] in (Mark.EVIDENCE, Mark.QUESTION) else len(block.ids)),
        }
        encoded = Encoded(key, *self._session.run(None, feed))
        with self._lock:
            self._recent[key] = encoded
        return encoded
