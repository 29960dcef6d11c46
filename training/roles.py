"""Trains the two classifiers over the embedder: `python -m training.roles`."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report

from guard.core.roles import Act, Move
from guard.scoring.embedder import BUCKETS, CLASSIFIERS, LocalEmbedder, buckets, logits
from guard.text.markdown import Form, pieces
from training import turns

FOLDER = Path(__file__).parent / "examples" / "roles"
Examples = dict[str, str]

_TAGS = {"f": Act.FACT, "c": Act.COURTESY, "q": Act.QUESTION, "d": Act.DECLINING}
# The turns hold far more facts and questions than the classifiers need.
_FROM_TURNS = {Act.FACT: 2500, Act.COURTESY: 900, Act.QUESTION: 400, Act.DECLINING: 600, "messages": 1000}
_HIDDEN, _EPOCHS, _BATCH = 192, 25, 64
# The two models are fitted apart, and their logits are added with these weights.
_BY_MEANING, _BY_WORDS = 0.7, 0.6


def listed(prefix: str, language: str | None = None) -> Iterator[tuple[str, str]]:
    for file in sorted(FOLDER.glob(f"{prefix}-*.tsv")):
        rows = (line.split("\t", 2) for line in file.read_text("utf-8").splitlines() if line)
        yield from ((text, label) for label, code, text in rows if language in (None, code))


def kept_out(text: str) -> bool:
    return zlib.crc32(text.encode()) % 10 == 0


def messages() -> Examples:
    """A turn's message may ask for a summary or a draft, so only plain questions are taken.

    Some files ask for trivia too.
    """
    asked = [
        exchange.question
        for each in turns.sets()
        if not (each.held_out or each.file.startswith(("shapes", "brief", "generic")))
        for exchange in each.exchanges
        if len(exchange.lines) <= 3 and any(len(line.sources) == 1 for line in exchange.lines)
    ]
    return dict.fromkeys(_some(asked, _FROM_TURNS["messages"]), Move.QUESTION.value) | dict(
        listed("messages")
    )


def sentences() -> Examples:
    found: dict[Act, list[str]] = {act: [] for act in Act}
    tucked = []
    for line in (line for each in turns.sets() for exchange in each.exchanges for line in exchange.lines):
        found[_TAGS.get(line.tag, Act.FACT)] += _prose(line.good or line.faulty[0].text)
        tucked += [text for faulty in line.faulty if line.tag in "cq" for text in _prose(faulty.text)]
    examples = {text: act.value for act in Act for text in _some(found[act], _FROM_TURNS[act])}
    own = {each: label for text, label in listed("sentences") for each in _prose(text)}
    return examples | dict.fromkeys(tucked, Act.FACT.value) | own


def _prose(text: str) -> list[str]:
    """The label of a line of two sentences need not hold for each."""
    found = list(pieces(text))
    return [found[0].text] if len(found) == 1 and found[0].form is not Form.CODE else []


def _some(texts: list[str], count: int) -> list[str]:
    return sorted(set(texts), key=lambda text: zlib.crc32(text.encode()[::-1]))[:count]


def fit(views: NDArray[np.float32], labels: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    mean, spread = views.mean(axis=0), views.std(axis=0) + 1e-3
    inputs, targets = torch.from_numpy((views - mean) / spread), torch.from_numpy(labels)
    hidden, out = torch.nn.Linear(views.shape[1], _HIDDEN), torch.nn.Linear(_HIDDEN, int(labels.max()) + 1)
    network = torch.nn.Sequential(torch.nn.Dropout(0.3), hidden, torch.nn.ReLU(), torch.nn.Dropout(0.4), out)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.2, fused=True)
    steps = _EPOCHS * len(inputs) // _BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=steps)
    for batch in torch.randint(len(inputs), (steps, _BATCH)):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(
            network(inputs[batch]), targets[batch], label_smoothing=0.02
        ).backward()
        optimiser.step()
        schedule.step()
    # The scaling is folded into the first layer.
    weights = hidden.weight.detach().numpy().T / spread[:, None]
    return {
        "hidden": weights.astype(np.float16),
        "hidden_bias": hidden.bias.detach().numpy() - mean @ weights.astype(np.float16),
        "out": _BY_MEANING * out.weight.detach().numpy().T,
        "out_bias": _BY_MEANING * out.bias.detach().numpy(),
    }


def fit_words(grams: Sequence[list[int]], labels: NDArray[np.int64]) -> NDArray[np.float16]:
    cells = [(row, bucket, len(each) ** -0.5) for row, each in enumerate(grams) for bucket in each]
    rows, columns, values = zip(*cells, strict=True)
    table = csr_array((values, (np.int32(rows), np.int32(columns))), (len(grams), BUCKETS))
    model = LogisticRegression(C=30, fit_intercept=False, class_weight="balanced", max_iter=300)
    return np.asarray(_BY_WORDS * model.fit(table, labels).coef_.T, np.float16)


def trained(name: str, examples: Examples, classes: Sequence[str], embedder: LocalEmbedder) -> dict[str, Any]:
    """The report is on the examples that were kept out."""
    views = np.array([embedder.views(text).ravel() for text in examples])
    labels = np.array([classes.index(label) for label in examples.values()])
    out = np.array(list(map(kept_out, examples)))
    words = fit_words([buckets(text) for text in compress(examples, ~out)], labels[~out])
    parts = fit(views[~out], labels[~out]) | {"words": words}
    weights: dict[str, Any] = {f"{name}_{part}": value for part, value in parts.items()}
    held = compress(zip(views, examples, strict=True), out)
    guesses = [logits(weights, name, view, buckets(text)).argmax() for view, text in held]
    print(name, len(examples), classification_report(labels[out], guesses, target_names=classes), sep="\n")
    return weights


def main(embedder: LocalEmbedder) -> None:
    torch.manual_seed(0)
    moves = trained("moves", messages(), list(Move), embedder)
    np.savez_compressed(CLASSIFIERS, **moves, **trained("acts", sentences(), list(Act), embedder))


if __name__ == "__main__":
    main(LocalEmbedder())
