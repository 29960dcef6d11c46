"""Runs a model through sentence-transformers, which is the way to a GPU."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guard.core.errors import ModelError
from guard.scoring.export import SPAN_LABELS, pretrained
from guard.scoring.hub import download, require_torch, revision_name
from guard.text.sentences import well_formed

_MAX_TOKENS = 512


def _require_torch() -> None:
    require_torch("device: cuda", "Set it to cpu, or install the guard with `pip install .`.")


def torch_name(model: str) -> str:
    _require_torch()
    return f"{revision_name(model, download(model))} torch-fp32"


class TorchModel:
    def __init__(self, model: str, device: str) -> None:
        _require_torch()
        import torch
        from sentence_transformers import CrossEncoder
        from transformers import AutoTokenizer

        if device == "cuda" and not torch.cuda.is_available():
            raise ModelError(
                'device is "cuda", but PyTorch finds no GPU. Check the driver, or set it to cpu.'
            )
        source = str(download(model))
        self.name, self._device = torch_name(model), device
        try:
            network, self.labels = pretrained(source)
        except (ValueError, OSError) as error:
            raise ModelError(f'Cannot load the model "{model}": {error}') from error
        # A tokenizer cannot be shared between threads while its truncation is being set.
        self._lock = threading.Lock()
        self._tokenizer = AutoTokenizer.from_pretrained(source, split_special_tokens=True)
        self._max_tokens = min(self._tokenizer.model_max_length, _MAX_TOKENS)
        # sentence-transformers has no class for a reader.
        if self.labels == SPAN_LABELS:
            self._network = network.to(device).eval()
        else:
            self._network = CrossEncoder(
                source,
                device=device,
                max_length=self._max_tokens,
                model_kwargs={"dtype": torch.float32},
                activation_fn=torch.nn.Identity(),
            )
            # "[SEP]" in a user's text is text.
            self._network.tokenizer.split_special_tokens = True

    def batch(self, first: str, seconds: Sequence[str]) -> list[NDArray[np.float32]]:
        pairs = [(well_formed(first), well_formed(second)) for second in seconds]
        with self._lock:
            logits = self._network.predict(pairs, show_progress_bar=False)
        return list(np.asarray(logits).reshape(len(pairs), -1))

    def spans(self, question: str, text: str) -> tuple[NDArray[np.float32], list[int | None]]:
        import torch

        with self._lock, torch.inference_mode():
            inputs: Any = self._tokenizer(
                well_formed(question),
                well_formed(text),
                truncation=True,
                max_length=self._max_tokens,
                return_tensors="pt",
            )
            output = self._network(**inputs.to(self._device))
            return torch.cat([output.start_logits, output.end_logits]).cpu().numpy(), inputs.sequence_ids()
