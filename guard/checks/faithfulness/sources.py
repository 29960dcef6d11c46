"""Chooses the few sentences that a claim should be read against."""

import math
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from guard.core.turn import Turn
from guard.text.lexicon import LIMITERS, MODALS, NEGATIONS
from guard.text.quantities import Amounts, quantities
from guard.text.records import Fact, facts
from guard.text.tokens import content_words, tokenise

_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()\s]{0,500}\)")
_MARKUP = re.compile(r"^(?:[-*•+>#]+ )+|[*`]|__")
# Japanese denies with a kana at the end of the verb.
_LIMITS = NEGATIONS | LIMITERS | MODALS | {*"なんず"} | {"if", "when", "whether", "false", "myth", "avoid"}
_LEANS_BACK = re.compile(r"(?:it|they|he|she|this|these|that|those|otherwise|then|if so|if not)\b", re.I)
_CODE = re.compile(r": [A-Z]{2}\.$")
_OPENING, _AROUND_CHARS = 5, 640
_UNIT_CHARS, _PREMISE_CHARS, _PREMISE_UNITS, _CANDIDATES = 450, 480, 3, 12
# A word in more sentences than this tells little, and following it would make the work quadratic.
_HOLDERS = 200
# Shares of a claim's weight: what another sentence must add, and what a quote or the question is worth.
_GAIN, _QUOTE_BONUS, _QUESTION_BONUS = 0.1, 0.2, 0.15


@dataclass(frozen=True, slots=True)
class Unit:
    """A sentence, a table row or a field."""

    text: str
    passage: int
    sequence: tuple[str, ...]
    words: frozenset[str]
    quoted: bool
    key: str
    state: str

    def holds(self, claim: str) -> bool:
        """The claim is here word for word, and nothing in the rest of the sentence limits or denies it."""
        said, own = (" ".join(token.word for token in tokenise(text)) for text in (claim, self.text))
        before, found, after = f" {own} ".partition(f" {said} ")
        return bool(said and found) and not self.key and _LIMITS.isdisjoint(f"{before} {after}".split())


class Sources:
    def __init__(self, turn: Turn) -> None:
        self.units = [
            _unit(text, index, fact, turn)
            for index, passage in enumerate(turn.evidence)
            for fact in facts(passage)
            for text in _pieces(fact.text)
        ]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, unit in enumerate(self.units):
            for word in unit.words:
                self._holders[word].append(index)
        self.pairs = {pair for unit in self.units for pair in pairwise(unit.sequence)}
        self.amounts = Amounts([each for unit in self.units for each in quantities(unit.text)])
        self.asked = frozenset(content_words(turn.question))
        self.asked_amounts = Amounts(quantities(turn.question))
        self.flags = {_cue(unit.key): unit.state for unit in self.units if unit.state and unit.key.strip()}
        self.hours = {
            unit.key: times
            for unit in self.units
            if unit.key and (times := {each.value for each in quantities(unit.text) if each.kind == "clock"})
        }
        self._openings = {word[:_OPENING] for word in self._holders}
        self.prose = {word for unit in self.units if not unit.key for word in unit.words}
        self._codes = {
            unit.text[-3:-1].lower() for unit in self.units if unit.key and _CODE.search(unit.text)
        }
        self.has_records = any(unit.key for unit in self.units)
        self._relevance = self._shares(self.asked)
        quoted = [index for index, unit in enumerate(self.units) if unit.quoted][:_CANDIDATES]
        self._likely = [*quoted, *(index for index, _ in self._relevance.most_common(3))]

    def __contains__(self, word: str) -> bool:
        return word in self._holders

    def resembles(self, word: str) -> bool:
        """Some word begins alike, or is its code in a record: "CA" for California."""
        return word[:_OPENING] in self._openings or (
            self.has_records and len(word) > 4 and word[:2] in self._codes
        )

    def weight(self, words: frozenset[str]) -> float:
        """Rare words weigh more."""
        return math.fsum(1 / math.sqrt(len(self._holders.get(word, ())) or 1) for word in words)

    def choose(self, words: frozenset[str]) -> list[int]:
        """The closest sentence first, then those that supply what it lacks."""
        if not self.units:
            return []
        shares, whole = self._shares(words), self.weight(words) or 1
        pool = sorted({*(index for index, _ in shares.most_common(_CANDIDATES)), *self._likely}) or [0]

        def merit(index: int, wanted: frozenset[str]) -> float:
            unit = self.units[index]
            bonus = _QUOTE_BONUS * unit.quoted + _QUESTION_BONUS * self._relevance[index]
            return self.weight(wanted & unit.words) / whole + bonus - len(unit.words) / 1000

        chosen = [max(pool, key=lambda index: merit(index, words))]
        while len(chosen) < _PREMISE_UNITS:
            missing = words.difference(*(self.units[index].words for index in chosen))
            useful = [
                index
                for index in pool
                if self._fits(index, chosen)
                and (
                    self.units[index].quoted
                    or self.weight(missing & self.units[index].words) >= _GAIN * whole
                )
            ]
            if not useful:
                break
            chosen.append(
                max(useful, key=lambda index: merit(index, missing) - abs(index - chosen[0]) / 1000)
            )
        return chosen + self._context(chosen)

    def premise(self, chosen: list[int]) -> str:
        return " ".join(self.units[index].text for index in sorted(chosen))

    def around(self, chosen: list[int]) -> str:
        """The chosen sentences, and as many of the closest one's neighbours as fit."""
        wider, best = set(chosen), chosen[0]
        room = _AROUND_CHARS - len(self.premise(chosen))
        for index in (best + step for step in (1, -1, 2, -2, 3, -3, 4, -4)):
            near = 0 <= index < len(self.units) and self.units[index].passage == self.units[best].passage
            if near and index not in wider and len(self.units[index].text) < room:
                wider.add(index)
                room -= len(self.units[index].text) + 1
        return self.premise(list(wider))

    def _context(self, chosen: list[int]) -> list[int]:
        """What "it" means, or what a heading introduces."""
        best = self.units[chosen[0]]
        if _LEANS_BACK.match(best.text):
            beside = chosen[0] - 1
        elif not best.key and (len(best.words) < 4 or best.text.endswith((":", "?"))):
            beside = chosen[0] + 1
        else:
            return []
        near = 0 <= beside < len(self.units) and self.units[beside].passage == best.passage
        return [beside] if near and self._fits(beside, chosen) else []

    def _fits(self, index: int, chosen: list[int]) -> bool:
        return (
            index not in chosen and sum(len(self.units[i].text) for i in (*chosen, index)) <= _PREMISE_CHARS
        )

    def _shares(self, words: frozenset[str]) -> Counter[int]:
        shares: Counter[int] = Counter()
        whole = self.weight(words)
        for word in sorted(words):
            holders = self._holders.get(word, [])
            share = 1 / math.sqrt(len(holders) or 1) / whole
            for index in holders[:_HOLDERS]:
                shares[index] += share  # type: ignore[assignment]
        return shares


def undecorated(text: str) -> str:
    return " ".join(_MARKUP.sub("", _LINK.sub(r"\1", text)).split())


def _pieces(sentence: str) -> Iterator[str]:
    text = undecorated(sentence)
    if len(text) <= _UNIT_CHARS:
        yield text
        return
    # Pieces overlap by half, so that no fact is cut in every piece that holds it.
    size = _UNIT_CHARS // 2
    halves = [
        half
        for at in range(0, len(text), 20 * size)
        for half in textwrap.wrap(text[at : at + 20 * size], size)
    ]
    yield from map(" ".join, pairwise(halves))


def _unit(text: str, passage: int, fact: Fact, turn: Turn) -> Unit:
    quoted = any(
        span.passage == passage and span.start < fact.end and fact.start < span.end for span in turn.cited
    )
    sequence = tuple(content_words(text))
    return Unit(text, passage, sequence, frozenset(sequence), quoted, fact.key, fact.state)


def _cue(key: str) -> str:
    """The word by which prose would mention a field: "seating" for "outdoor seating"."""
    words = key.split()
    return next(content_words(words[-1] if len(words[-1]) > 3 else "".join(words[-2:])), "")
