"""Makes a faulty twin of a good sentence by rule: another figure, another name, or the opposite."""

import random
import re
from collections.abc import Iterator

_FIGURE = re.compile(r"(?<![\w.])\d+(?:[.,]\d+)*\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_OPPOSITES = (
    ("can", "can't"), ("is", "isn't"), ("are", "aren't"), ("will", "won't"), ("should", "shouldn't"),
    ("must", "need not"), ("does", "doesn't"), ("can", "cannot"), ("is", "is not"), ("are", "are not"),
    ("before", "after"), ("at least", "at most"), ("more than", "less than"), ("with", "without"),
    ("required", "optional"), ("paid", "unpaid"), ("always", "never"), ("Yes,", "No,"), ("Yes.", "No."),
)  # fmt: skip


def slip(sentence: str, evidence: str, question: str, chance: random.Random) -> str | None:
    kinds = [
        list(kind)
        for kind in (
            _figures(sentence, evidence, question, chance),
            _names(sentence, evidence),
            _opposites(sentence),
        )
    ]
    return chance.choice(chance.choice(kinds)) if (kinds := list(filter(None, kinds))) else None


def _figures(sentence: str, evidence: str, question: str, chance: random.Random) -> Iterator[str]:
    """Only a figure that the evidence gives, since one of the answer's own may be an example."""
    given = _FIGURE.findall(evidence)
    for found in _FIGURE.finditer(sentence):
        if found[0] in given:
            scaled = str(int(re.split(r"\D", found[0])[0]) * chance.choice((2, 3, 10)) or 5)
            others = [each for each in given if each not in sentence and abs(len(each) - len(found[0])) < 2]
            typed = [each for each in _FIGURE.findall(question) if each not in sentence]
            yield _put(found, chance.choice(chance.choice([[scaled], *filter(None, (others, typed))])))


def _names(sentence: str, evidence: str) -> Iterator[str]:
    given = dict.fromkeys(_NAME.findall(evidence))
    for found in _NAME.finditer(sentence):
        yield from (_put(found, name) for name in given if found[0] in given and name not in sentence)


def _opposites(sentence: str) -> Iterator[str]:
    """Only in the first clause, where it changes what is claimed."""
    end = re.search(r".{6}[,;:]|$", sentence, re.S)
    for pair in _OPPOSITES:
        for old, new in (pair, pair[::-1]):
            found = re.search(rf"(?<![\w'-]){re.escape(old)}(?![\w'’-]| not| no| never)", sentence)
            if found and end and found.start() < end.end():
                yield _put(found, new)


def _put(found: re.Match[str], text: str) -> str:
    return found.string[: found.start()] + text + found.string[found.end() :]
