"""Does what remains of an answer still answer the question, or was the answer in what was cut?"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import compress, count
from typing import NamedTuple

from guard.checks.case import Bench, Case
from guard.checks.conversation.reply import Reader
from guard.checks.gate.queries import queries
from guard.checks.gate.relevance import APP_SCORER
from guard.core.roles import Embedder, Move
from guard.core.turn import Passage, Turn
from guard.text.evidence import Evidence
from guard.text.markdown import Form, Piece
from guard.text.outline import Outline
from guard.text.tokens import content_words

# How well the rest must fit the question, as a share of how well the whole did. Answers mostly lead with
# what was asked, so the bar is higher once the first fact has gone. Chosen by benchmarks/mending.py.
_SHARE, _SHARE_WITHOUT_LEAD = 0.5, 0.9
_BARE_WORDS, _RESTS_ON, _MOST_READ = 1, 0.5, 8


class _Parts(NamedTuple):
    # Texts that stand for the rest, and for the answer as it was. The best of each counts.
    rest: list[str]
    whole: list[str]
    # The first fact, where it is cut.
    lost_lead: Piece | None


async def still_answers(rest: Case, outline: Outline, cut: Collection[int], bench: Bench) -> bool:
    """`rest` is the case of what remains, with its draft read."""
    turn, found, gate = rest.turn, rest.findings.relevance, bench.settings.gate
    # An item of a word or two seldom reads as a fact by itself.
    if not (rest.states_fact or any(each.form is Form.ITEM for each in rest.statements)):
        return turn.small_talk and not turn.rewords
    embedder = await bench.run("text", bench.scorers.embedder)
    if embedder and turn.general and await bench.run("model", partial(_is_open_ended, turn, embedder)):
        return True
    parts = await bench.run("model", partial(_parts, turn, outline, cut, embedder))
    # "Yes, they do." resembles no question, and says nothing but the answer to one.
    if parts.lost_lead and len(set(content_words(parts.lost_lead.text))) <= _BARE_WORDS:
        return False
    if found and found.scorer != APP_SCORER and not found.note and found.score >= gate.threshold:
        left, had = await bench.run("remote" if gate.url else "model", partial(_reranked, turn, parts, bench))
    elif embedder:
        left, had = await bench.run("model", partial(_by_meaning, turn, parts, embedder))
    else:
        return not parts.lost_lead
    if parts.lost_lead:
        return left > 0 and left >= had * _SHARE_WITHOUT_LEAD
    return had <= 0 or left >= had * _SHARE


def _is_open_ended(turn: Turn, embedder: Embedder) -> bool:
    """No one sentence is the answer to a request for a summary or a rewording."""
    return embedder.moves(turn.question)[Move.QUESTION] < 0.5


def _parts(turn: Turn, outline: Outline, cut: Collection[int], embedder: Embedder | None) -> _Parts:
    pieces, reader, evidence = outline.pieces, Reader(turn, embedder), Evidence(turn.evidence)
    facts = (each.form is Form.ITEM or reader.states_fact(each) for each in pieces[:_MOST_READ])
    lead = next(compress(count(), facts), 0)
    kept = [piece for at, piece in enumerate(pieces) if at not in cut]
    # "You get 25 days" fits the question as well as the sentence that it rests on.
    said = (frozenset(content_words(piece.text)) for piece in kept[:_MOST_READ] if not piece.introduces)
    spans = [span for share, span in map(evidence.support, said) if span and share >= _RESTS_ON]
    sources = [turn.evidence[span.passage][span.start : span.end] for span in dict.fromkeys(spans)]
    # "It costs $12" fits only after the sentence that names what does.
    whole = [_joined(pieces), _joined(pieces[at] for at in sorted(cut))]
    return _Parts([_joined(kept), *sources], whole, pieces[lead] if lead in cut else None)


def _joined(pieces: Iterable[Piece]) -> str:
    return " ".join(piece.text for piece in pieces)


def _reranked(turn: Turn, parts: _Parts, bench: Bench) -> list[float]:
    """Counted from the gate's threshold, which is the zero of any scorer's scale."""
    turns = (replace(turn, passages=tuple(map(Passage, texts)), facts=()) for texts in parts[:2])
    return [bench.scorers.relevance(each, None).score - bench.settings.gate.threshold for each in turns]


def _by_meaning(turn: Turn, parts: _Parts, embedder: Embedder) -> list[float]:
    asked = embedder.embed(queries(turn)).T
    return [float((embedder.embed(texts) @ asked).max()) for texts in parts[:2]]
