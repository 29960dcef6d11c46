"""DeBERTa's layers, arranged so that a block of text can read blocks that were encoded before it.

A cross-encoder reads the evidence again for each claim. Here the evidence never looks at the claim, so its
keys and values serve every claim, in training and in use. Only training and the export import this module.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification

from guard.core.weighing import Cue, Mark
from guard.scoring.checker.blocks import CUE_SUMS, EVIDENCE, FURTHEST, tokenizer_in
from guard.scoring.unigram import Unigram

# The queries, keys and values of every token, to what each token read. The index is the layer's.
Attention = Callable[[int, Tensor, Tensor, Tensor], Tensor]
RANK = 16


class Adapted(nn.Module):  # type: ignore[misc]
    """A frozen linear layer, and the low-rank change that training makes to it."""

    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.linear = linear
        self.down = nn.Parameter(torch.randn(RANK, linear.in_features) / linear.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(linear.out_features, RANK))

    def forward(self, states: Tensor) -> Tensor:
        return self.linear(states).addmm_(states @ self.down.T, self.up.T.to(states.dtype))


class Merged(nn.Module):  # type: ignore[misc]
    """The same as one product, in the form that the quantiser recognises."""

    def __init__(self, adapted: Adapted) -> None:
        super().__init__()
        self.weight = nn.Parameter((adapted.linear.weight + adapted.up @ adapted.down).T.contiguous())
        self.bias = adapted.linear.bias

    def forward(self, states: Tensor) -> Tensor:
        """The quantiser has one scale for all tokens, which DeBERTa's few huge ones would take over."""
        scale = states.abs().amax(-1, keepdim=True)
        return (states / scale) @ self.weight * scale + self.bias


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, base: Any) -> None:
        """`base` is a DeBERTa-v3 classifier whose first label is entailment. It is frozen, and taken over."""
        super().__init__()
        base.requires_grad_(False)
        encoder, size = base.deberta.encoder, base.config.hidden_size
        self.heads = base.config.num_attention_heads
        self.words, self.norm = base.deberta.embeddings.word_embeddings, base.deberta.embeddings.LayerNorm
        self.layers, self.pooler = encoder.layer, base.pooler.dense.requires_grad_(False)
        self._scale = (3 * size // self.heads) ** -0.5
        table = encoder.get_rel_embedding()
        rows = [*range(-FURTHEST, FURTHEST + 1), *[EVIDENCE] * CUE_SUMS]
        distances = table[torch.tensor(rows) + len(table) // 2]
        attentions = [layer.attention.self for layer in self.layers]
        # Layer, key or query, head, distance, feature.
        self._distances = torch.stack(
            [
                torch.stack([self.split(own(distances)) for own in (each.key_proj, each.query_proj)])
                for each in attentions
            ]
        )
        for owner, name in self._linears():
            setattr(owner, name, Adapted(getattr(owner, name)))
        self.marks = nn.Parameter(torch.zeros(len(Mark), size))
        # What each cue adds to a claim's token, and to the distance of a token of the evidence.
        self.claim_cues = nn.Parameter(torch.zeros(len(Cue), size))
        self.evidence_cues = nn.Parameter(torch.zeros_like(self._distances[..., : len(Cue), :]))
        # What a claim's worst mark adds to "unsupported". The rare marks are learnt too slowly without it.
        self.alarms = nn.Parameter(torch.tensor([1.5 * (each >= Mark.UNEXPLAINED) for each in Mark]))
        # Supported, unsupported and no claim. The first two start as the NLI model's own.
        self.verdict = nn.Linear(size, 3)
        self.verdict.weight.data = torch.cat([base.classifier.weight[:2], torch.zeros(1, size)])
        self.verdict.bias.data = torch.cat([base.classifier.bias[:2], torch.tensor([-2.0])])
        # Whether each word is at fault.
        self.fault = nn.Linear(size, 1)
        nn.init.zeros_(self.fault.weight)
        nn.init.constant_(self.fault.bias, -2)

    def adapter(self) -> dict[str, Tensor]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def tabulate(self) -> None:
        """Makes the tables that depend on the adapter. It must follow each change to that."""
        sums = (torch.arange(CUE_SUMS)[:, None] >> torch.arange(len(Cue)) & 1).float()
        self._marks = (self.marks + (sums @ self.claim_cues)[:, None]).flatten(0, 1)
        self._alarms = self.alarms.repeat(CUE_SUMS)
        added = functional.pad(sums @ self.evidence_cues, (0, 0, 2 * FURTHEST + 1, 0))
        self._tables = [(keys, queries * self._scale) for keys, queries in self._distances + added]

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def merge(self) -> None:
        self.tabulate()
        for owner, name in self._linears():
            setattr(owner, name, Merged(getattr(owner, name)))

    def encode(
        self, vectors: Tensor, marks: Tensor, attention: Attention, judged: Tensor | None = None
    ) -> Tensor:
        """With `judged`, only those tokens finish the last layer."""
        states = (self.norm(vectors) + self._marks[marks]).to(vectors.dtype)
        for index, layer in enumerate(self.layers):
            own, after = layer.attention.self, layer.attention.output
            keys, values = self.split(own.key_proj(states)), self.split(own.value_proj(states))
            if judged is not None and layer is self.layers[-1]:
                states = states[judged]
            read = attention(index, self.split(own.query_proj(states) * self._scale), keys, values)
            states = after.LayerNorm(states + after.dense(read.transpose(0, 1).flatten(1)))
            wide = functional.gelu(layer.intermediate.dense(states))
            states = layer.output.LayerNorm(states + layer.output.dense(wide))
        return states

    def attend(
        self, layer: int, queries: Tensor, keys: Tensor, values: Tensor, distances: Tensor, which: Tensor,
        hidden: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        """`which[query, key]` indexes `distances`. `hidden` is minus infinity where a key is out of sight."""
        as_keys, as_queries = (table.index_select(1, distances) for table in self._tables[layer])
        by_query, by_key = queries @ as_keys.transpose(1, 2), as_queries @ keys.transpose(1, 2)
        which = which.expand(self.heads, -1, -1)
        scores = queries @ keys.transpose(1, 2)
        scores += by_query.gather(2, which)
        scores += by_key.gather(1, which)
        if hidden is not None:
            scores += hidden
        return scores.softmax(-1) @ values

    def step(
        self, vectors: Tensor, marks: Tensor, seen: Tensor, distances: Tensor, which: Tensor, judged: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One block, as it is exported: its logits, and its keys and values for later blocks to see."""
        memory = []

        def attention(layer: int, queries: Tensor, *own: Tensor) -> Tensor:
            memory.append(torch.stack(own))
            keys, values = (torch.cat([seen[layer, side], own[side]], dim=1) for side in (0, 1))
            rows = which[judged] if layer == len(self.layers) - 1 else which
            return self.attend(layer, queries, keys, values, distances, rows)

        states = self.encode(vectors, marks, attention, judged)
        return self.judge(states, marks)[0], torch.stack(memory)

    def judge(self, states: Tensor, marks: Tensor) -> tuple[Tensor, Tensor]:
        """The three logits of one sentence, and one for each of its tokens."""
        faults = self.fault(states)[:, 0]
        logits = self.verdict(functional.gelu(self.pooler(states[:1])))[0]
        worst = 0.5 * (faults[1:].max() + 2) + self._alarms[marks].max()
        return logits + torch.tensor([0.0, 1.0, 0.0]) * worst, faults

    def split(self, states: Tensor) -> Tensor:
        return states.reshape(-1, self.heads, self.words.embedding_dim // self.heads).transpose(0, 1)

    def _linears(self) -> list[tuple[Any, str]]:
        return [
            place
            for layer in self.layers
            for place in (
                *((layer.attention.self, name) for name in ("query_proj", "key_proj", "value_proj")),
                *((part, "dense") for part in (layer.attention.output, layer.intermediate, layer.output)),
            )
        ]


def pretrained(source: Path) -> tuple[Network, Unigram]:
    """The base model, with an adapter that changes nothing yet."""
    base = AutoModelForSequenceClassification.from_pretrained(source, dtype=torch.float32)
    return Network(base.eval()), tokenizer_in(source)
