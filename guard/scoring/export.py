"""Turns a Hugging Face model into an int8 ONNX folder. A subprocess, so that torch never stays loaded."""

import json
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from guard.scoring.hub import ADAPTER, Kind

# In place of class labels, for a model that points at the answer's first and last tokens.
SPAN_LABELS = ["answer start", "answer end"]


def pretrained(source: str) -> tuple[Any, list[str]]:
    """The model in torch, and what its outputs mean."""
    import torch
    from transformers import AutoConfig, AutoModelForQuestionAnswering, AutoModelForSequenceClassification

    config = AutoConfig.from_pretrained(source)
    reads = any(name.endswith("ForQuestionAnswering") for name in config.architectures or ())
    kind = AutoModelForQuestionAnswering if reads else AutoModelForSequenceClassification
    model, loading = kind.from_pretrained(
        source, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    if loading["missing_keys"]:
        raise ValueError("it has no trained scoring head, so it is not a cross-encoder")
    return model, SPAN_LABELS if reads else [config.id2label[index] for index in range(config.num_labels)]


def export_cross_encoder(source: str, target: Path) -> None:
    import torch

    model, labels = pretrained(source)
    if model.config.model_type == "bert" and labels != SPAN_LABELS:
        # The score is read from the first token, so the others need not finish the last layer.
        after_attention = model.bert.encoder.layer[-1].attention.output
        after_attention.register_forward_pre_hook(lambda _, given: tuple(each[:, :1] for each in given))

    def logits(**inputs: Any) -> Any:
        output = model(**inputs)
        if labels == SPAN_LABELS:
            return torch.stack([output.start_logits, output.end_logits], dim=1)
        return output.logits

    _export_encoder(source, target, model, logits, labels, 512)


def export_embedder(source: str, target: Path) -> None:
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(source, dtype=torch.float32, attn_implementation="eager")

    def views(**inputs: Any) -> Any:
        layers = model(**inputs, output_hidden_states=True).hidden_states
        middle, last = layers[len(layers) // 2], layers[-1]
        return torch.stack([last.mean(1), last.amax(1), middle.mean(1), middle.amax(1), middle[:, 0]], dim=1)

    _export_encoder(source, target, model, views, [], 128)


def export_checker(source: str, target: Path) -> None:
    import numpy as np
    import torch
    from safetensors.torch import load_file

    from guard.scoring.checker import network as checker

    network, _ = checker.pretrained(Path(source))
    network.load_state_dict(load_file(ADAPTER), strict=False)
    network.merge()
    np.save(target / "words.npy", network.words.weight.half().numpy())
    shutil.copyfile(Path(source, "tokenizer.json"), target / "tokenizer.json")
    size = network.words.embedding_dim
    sample = {
        "vectors": torch.zeros(3, size),
        "marks": torch.zeros(3, dtype=torch.long),
        "seen": torch.zeros(len(network.layers), 2, network.heads, 4, size // network.heads),
        "distances": torch.arange(5),
        "which": torch.zeros(3, 7, dtype=torch.long),
        "judged": torch.arange(2),
    }
    axes = {name: {0: "tokens"} for name in ("vectors", "marks")}
    axes |= {"seen": {3: "seen"}, "distances": {0: "distances"}, "which": {0: "tokens", 1: "keys"}}
    axes["judged"] = {0: "judged"}
    with _traced(network, network.step, sample, axes, ["logits", "memory"]) as full:
        _quantise_whole(full, target / "model.onnx")


def _export_encoder(
    source: str, target: Path, model: Any, run: Callable[..., Any], labels: list[str], max_tokens: int
) -> None:
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(source)
    encoded = tokenizer("A question?", "A passage that answers it.", return_tensors="pt")
    sample = {name: encoded[name] for name in ("input_ids", "token_type_ids") if name in encoded}
    small = target / "model.onnx"
    with _traced(model, run, sample, {name: {1: "tokens"} for name in sample}, ["logits"]) as full:
        if model.config.model_type == "bert" and model.config.hidden_size <= 384:
            _quantise_whole(full, small)
        else:
            quantize_dynamic(full, small, op_types_to_quantize=["Gather"])
            _quantise_in_blocks(small, small)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    facts = {"labels": labels, "max_tokens": min(tokenizer.model_max_length, max_tokens)}
    (target / "model.json").write_text(json.dumps(facts))


@contextmanager
def _traced(
    model: Any,
    run: Callable[..., Any],
    sample: dict[str, Any],
    axes: dict[str, dict[int, str]],
    outputs: list[str],
) -> Iterator[Path]:
    """`run`, which uses `model`, as a file in full precision."""
    import torch

    class Traced(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> Any:
            return run(**dict(zip(sample, inputs, strict=True)))

    with tempfile.TemporaryDirectory() as folder:
        full = Path(folder) / "model.onnx"
        torch.onnx.export(
            Traced().eval(),
            tuple(sample.values()),
            str(full),
            input_names=list(sample),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
        yield full


def _quantise_whole(full: Path, small: Path) -> None:
    """The fastest form, with one scale for each activation. Small BERTs bear it, and so does the checker."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # Seven-bit weights keep the sums from saturating on CPUs without VNNI.
    quantize_dynamic(full, small, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)


def _quantise_in_blocks(full: Path, small: Path) -> None:
    """A scale for every 32 values. Under one scale, DeBERTa's few huge activations flip its verdicts."""
    import onnx
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # Accuracy level 4 computes in int8 too.
    quantiser = MatMulNBitsQuantizer(
        onnx.load(full), bits=8, block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantiser.process()
    onnx.save(quantiser.model.model, small)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    exports = {
        Kind.CROSS_ENCODER: export_cross_encoder,
        Kind.EMBEDDER: export_embedder,
        Kind.CHECKER: export_checker,
    }
    exports[Kind(sys.argv[1])](sys.argv[2], Path(sys.argv[3]))
