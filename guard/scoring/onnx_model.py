"""Runs an exported model on the CPU, without torch."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from guard.scoring.hub import Kind, exported, opening
from guard.scoring.unigram import Unigram
from guard.text.sentences import well_formed


def session_of(folder: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Requests run side by side on the pool; one thread each wastes the least.
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        folder / "model.onnx",
        options,
        providers=["CPUExecutionProvider"],
        # The fused operator is four times slower than the two that it replaces.
        disabled_optimizers=["SkipLayerNormFusion"],
    )


class OnnxEmbedder:
    def __init__(self, model: str) -> None:
        export = exported(model, Kind.EMBEDDER)
        with opening(export):
            facts = json.loads((export.folder / "model.json").read_text())
            self._tokenizer = Unigram(export.folder / "tokenizer.json", facts["max_tokens"])
            self._session = session_of(export.folder)
        self.name = export.name
        self._inputs = [node.name for node in self._session.get_inputs()]

    def views(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "token_type_ids": np.zeros_like(ids)}
        feed = {name: given[name] for name in self._inputs}
        result: NDArray[np.float32] = self._session.run(None, feed)[0][0]
        return result


class OnnxModel:
    """Takes one pair at a time: no padding is computed, and an int8 score never depends on its batch."""

    def __init__(self, model: str) -> None:
        export = exported(model)
        with opening(export):
            facts = json.loads((export.folder / "model.json").read_text())
            self._tokenizer = Tokenizer.from_file(str(export.folder / "tokenizer.json"))
            self._session = session_of(export.folder)
        self.name = export.name
        self.labels: list[str] = facts["labels"]
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(facts["max_tokens"])
        # "[SEP]" in a user's text is text.
        self._tokenizer.encode_special_tokens = True
        self._inputs = [node.name for node in self._session.get_inputs()]

    def logits(self, first: str, second: str) -> NDArray[np.float32]:
        return self._run(self._tokenizer.encode(well_formed(first), well_formed(second)))

    def batch(self, first: str, seconds: Sequence[str]) -> list[NDArray[np.float32]]:
        return [self.logits(first, second) for second in seconds]

    def spans(self, question: str, text: str) -> tuple[NDArray[np.float32], list[int | None]]:
        """A reader's start and end logits, and which of the two texts each token came from."""
        encoding = self._tokenizer.encode(well_formed(question), well_formed(text))
        return self._run(encoding), encoding.sequence_ids

    def _run(self, encoding: Encoding) -> NDArray[np.float32]:
        given = {"input_ids": encoding.ids, "token_type_ids": encoding.type_ids}
        feed = {name: np.array([given[name]], dtype=np.int64) for name in self._inputs}
        result: NDArray[np.float32] = self._session.run(None, feed)[0][0]
        return result
