"""Turns a Hugging Face model into an int8 ONNX folder. A subprocess, so that torch never stays loaded."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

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


def export(source: str, target: Path) -> None:
    import torch
    from transformers import AutoTokenizer

    model, labels = pretrained(source)
    config = model.config
    tokenizer = AutoTokenizer.from_pretrained(source)
    sample = tokenizer("A question?", "A passage that answers it.", return_tensors="pt")
    names = [name for name in ("input_ids", "token_type_ids") if name in sample]

    class Logits(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> Any:
            output = self.model(**dict(zip(names, inputs, strict=True)))
            if labels == SPAN_LABELS:
                return torch.stack([output.start_logits, output.end_logits], dim=1)
            return output.logits

    full = target / "fp32" / "model.onnx"
    full.parent.mkdir()
    torch.onnx.export(
        Logits().eval(),
        tuple(sample[name] for name in names),
        str(full),
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {1: "tokens"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    is_minilm = config.model_type == "bert" and config.hidden_size <= 384
    (_quantise_whole if is_minilm else _quantise_in_blocks)(full, target / "model.onnx")
    for file in full.parent.iterdir():
        file.unlink()
    full.parent.rmdir()
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    facts = {"labels": labels, "max_tokens": min(tokenizer.model_max_length, 512)}
    (target / "model.json").write_text(json.dumps(facts))


def _quantise_whole(full: Path, small: Path) -> None:
    """The fastest form, with one scale for each activation. Small BERTs bear it."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # Seven-bit weights keep the sums from saturating on CPUs without VNNI.
    quantize_dynamic(full, small, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)


def _quantise_in_blocks(full: Path, small: Path) -> None:
    """A scale for every 32 values. Under one scale, DeBERTa's few huge activations flip its verdicts."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantize_dynamic(full, small, op_types_to_quantize=["Gather"])
    # Accuracy level 4 computes in int8 too.
    quantiser = MatMulNBitsQuantizer(
        onnx.load(small), bits=8, block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantiser.process()
    onnx.save(quantiser.model.model, small)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    export(sys.argv[1], Path(sys.argv[2]))
