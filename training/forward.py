"""Runs the network over a whole lesson at once. Each block sees exactly what it would see in use."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from guard.core.weighing import Mark
from guard.scoring.checker import blocks
from guard.scoring.checker.blocks import Block
from guard.scoring.checker.network import Network
from guard.scoring.unigram import Unigram
from training.lessons import Answer, Lesson


@dataclass(frozen=True, slots=True)
class Group:
    """Blocks whose attention is computed together: one window, or one answer with its question."""

    size: int
    # The groups whose keys stand before its own.
    seen: list[int]
    distances: Tensor
    which: Tensor
    hidden: Tensor | None = None


def forward(network: Network, tokenizer: Unigram, lesson: Lesson) -> list[tuple[Tensor, Tensor, Block]]:
    """For each example: its three logits, its tokens' logits, and its tokens."""
    with torch.autocast("cpu", enabled=False):
        network.tabulate()
    texts = list(dict.fromkeys(text for each in lesson for ex in each.examples for text in ex.brief.evidence))
    every = [blocks.block(tokenizer, text, Mark.EVIDENCE) for text in texts]
    groups = [Group(len(b.ids), [], *map(torch.from_numpy, blocks.distances([], len(b.ids)))) for b in every]
    claims: list[int] = []
    for answer in lesson:
        own = [blocks.block(tokenizer, answer.question, Mark.QUESTION)]
        own += [blocks.claim_block(tokenizer, example.brief) for example in answer.examples]
        groups.append(_group(answer, own, texts, every))
        claims += range(len(every) + 1, len(every) + len(own))
        every += own

    def attention(layer: int, *parts: Tensor) -> Tensor:
        sizes = [group.size for group in groups]
        queries, keys, values = (part.float().split(sizes, dim=1) for part in parts)
        read = []
        for index, group in enumerate(groups):
            known, said = (
                torch.cat([part[each] for each in (*group.seen, index)], dim=1) for part in (keys, values)
            )
            # In bfloat16, each new shape costs more to set up than these small products save.
            with torch.autocast("cpu", enabled=False):
                sights = group.distances, group.which, group.hidden
                read.append(network.attend(layer, queries[index], known, said, *sights))
        return torch.cat(read, dim=1).to(parts[0].dtype)

    ids, marks = (
        torch.from_numpy(np.concatenate([getattr(each, name) for each in every])) for name in ("ids", "marks")
    )
    vectors = network.words(ids).to(network.layers[0].output.LayerNorm.weight.dtype)
    parts = network.encode(vectors, marks, attention), marks
    by_block = list(zip(*(part.split([len(each.ids) for each in every]) for part in parts), strict=True))
    return [(*network.judge(*by_block[index]), every[index]) for index in claims]


def _group(answer: Answer, own: list[Block], texts: list[str], windows: list[Block]) -> Group:
    seen = sorted({texts.index(text) for example in answer.examples for text in example.brief.evidence})
    sizes = [*(len(windows[index].ids) for index in seen), *(len(each.ids) for each in own)]
    starts = [0, *accumulate(sizes)]
    first = starts[len(seen)]
    apart = np.zeros((starts[-1] - first, starts[-1]), np.int64)
    hidden = np.full(apart.shape, -np.inf, np.float32)
    for number, example in enumerate([answer.examples[0], *answer.examples]):
        me = len(seen) + number
        read = [texts.index(text) for text in example.brief.evidence]
        far = blocks.sights(example.brief, [windows[index] for index in read], of_question=not number)
        sights: list[tuple[int, Any]] = list(zip(map(seen.index, read), far, strict=True))
        if number:
            sights.append((len(seen), blocks.QUESTION))
        if number and example.previous is not None:
            sights.append((len(seen) + 1 + example.previous, blocks.PREVIOUS))
        mine = slice(starts[me] - first, starts[me + 1] - first)
        for other, distance in (*sights, (me, blocks.within(sizes[me]))):
            apart[mine, starts[other] : starts[other + 1]] = distance
            hidden[mine, starts[other] : starts[other + 1]] = 0
    return Group(len(apart), seen, *map(torch.from_numpy, (*blocks.indexed(apart), hidden)))
