"""What the sentences of a reply do, and so which of them need a source."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from guard.checks.conversation.statements import split_answer
from guard.core.roles import Act, Embedder
from guard.core.turn import Turn
from guard.text.evidence import Evidence
from guard.text.lexicon import NEGATIONS
from guard.text.markdown import Form, Piece
from guard.text.quantities import Amounts, quantities
from guard.text.tokens import content_words, words_in

# The model's probability of a fact: below the first a sentence is exempt, and from the second it is one.
_NO_FACT, _FACT = 0.1, 0.85
# The share of a sentence's topical words that the evidence must have in one place, to stand behind it.
_COPIED, _SUPPORTED, _FEWEST_WORDS = 0.8, 0.6, 3
_SAME_MEANING = 0.7
# Past this many sentences without a fact, the rest are taken for facts unread.
_MOST_READ = 40
_CLAUSE_END = re.compile(r"[,;:，；：—–] ?")
# Words with the marks of an address or of code, and those long enough to be a term.
_TERM = re.compile(r"\w+(?:[@_/]|\.(?=\w\w))[\w./@-]+|\b[a-z]{10,}\b")


@dataclass(frozen=True, slots=True)
class Reading:
    # With a fact among them, all the sentences. Without, those that may hide one.
    statements: tuple[Piece, ...]
    states_fact: bool
    # It says that it cannot answer: before its first fact, or in place of any.
    declines: bool


class Reader:
    """Without an embedder, every sentence but the abstention phrase is a fact."""

    def __init__(self, turn: Turn, embedder: Embedder | None) -> None:
        self._turn, self._embedder = turn, embedder

    def read(self, answer: str, phrase: str, *, quoted: bool = False) -> Reading:
        """It stops at the first fact, since the checks then treat the reply alike whatever else it does."""
        wanted = list(words_in(phrase))
        found = list(split_answer(answer))
        if not answer.strip() or (wanted and _opens_with(found, wanted)):
            return Reading((), states_fact=False, declines=True)
        pieces = tuple(piece for piece in found if not _says(piece, wanted))
        declines = len(pieces) < len(found)
        for index, piece in enumerate(pieces):
            act = Act.FACT if index >= _MOST_READ else self._act(piece, quoted)
            if act is Act.FACT:
                return Reading(pieces, states_fact=True, declines=declines)
            declines |= act is Act.DECLINING
        return Reading(tuple(filter(self.needs_source, pieces)), states_fact=False, declines=declines)

    def states_fact(self, piece: Piece) -> bool:
        return self._act(piece, quoted=False) is Act.FACT

    def needs_source(self, piece: Piece) -> bool:
        """Doubt about a sentence leads to checking it. A list item takes its sense from its list."""
        if not self._embedder or piece.form not in (Form.SENTENCE, Form.HEADING):
            return True
        if self._is_supported(piece.text, _SUPPORTED) or self._brings_detail(piece.text):
            return True
        return self._embedder.acts(piece.text)[Act.FACT] >= _NO_FACT

    def _act(self, piece: Piece, quoted: bool) -> Act:
        if not self._embedder or piece.form in (Form.CODE, Form.ROW):
            return Act.FACT
        if quoted and self._gives_a_part(piece.text):
            return Act.FACT
        acts = self._embedder.acts(piece.text)
        if acts[Act.FACT] >= _FACT or (acts[Act.FACT] >= 0.5 and self._is_supported(piece.text, _SUPPORTED)):
            return Act.FACT
        act = max((Act.COURTESY, Act.QUESTION, Act.DECLINING), key=acts.__getitem__)
        if act is Act.DECLINING and self._echoes_denial(piece.text, self._embedder):
            return Act.FACT
        return Act.FACT if quoted and acts[Act.FACT] >= _NO_FACT else act

    def _gives_a_part(self, text: str) -> bool:
        """Under a quote, a sentence that gives a part and says what is missing is an answer."""
        clauses = _CLAUSE_END.split(text)
        return self._is_supported(text, _COPIED) or any(self._is_supported(it, _SUPPORTED) for it in clauses)

    def _echoes_denial(self, text: str, embedder: Embedder) -> bool:
        """Where the passages say so, "We cannot confirm bookings by phone" is an answer."""
        share, span = self._evidence.support(frozenset(content_words(text)))
        if span is None:
            return False
        source = self._turn.evidence[span.passage][span.start : span.end]
        if NEGATIONS.isdisjoint(words_in(source)) and embedder.acts(source)[Act.DECLINING] < _NO_FACT:
            return False
        given = Amounts(quantities(source))
        if not all(each.vague or given.states(each) for each in quantities(text)):
            return False
        own, other = embedder.embed([text, source])
        return share >= _SUPPORTED or float(own @ other) >= _SAME_MEANING

    def _is_supported(self, text: str, share: float) -> bool:
        words = frozenset(content_words(text))
        return len(words) >= _FEWEST_WORDS and self._evidence.support(words)[0] >= share

    def _brings_detail(self, text: str) -> bool:
        """A figure, name, link or term that neither the evidence nor the user gave."""
        capitalised = (word for word in re.findall(r"\w+", text)[1:] if word[0].isupper() and len(word) > 1)
        names = content_words(" ".join([*capitalised, *_TERM.findall(text)]))
        if any(word not in self._evidence and word not in self._typed_words for word in names):
            return True
        return any(not each.vague and not self._amounts.states(each) for each in quantities(text))

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._turn.evidence)

    @cached_property
    def _typed_words(self) -> frozenset[str]:
        return frozenset(content_words(" ".join(self._turn.typed)))

    @cached_property
    def _amounts(self) -> Amounts:
        return Amounts.of((*self._turn.evidence, *self._turn.typed))


def _opens_with(pieces: list[Piece], phrase: list[str]) -> bool:
    """The phrase may be several sentences, but it ends where one does."""
    rest = phrase[::-1]
    for piece in pieces:
        if not all(rest and word == rest.pop() for word in words_in(piece.text)):
            return False
        if not rest:
            return True
    return False


def _says(piece: Piece, phrase: list[str]) -> bool:
    return all(ours == theirs for ours, theirs in zip_longest(words_in(piece.text), phrase))
