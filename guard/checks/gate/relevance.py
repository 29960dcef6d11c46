"""How relevant is the best passage, or the system prompt, to the question?"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guard.checks.gate.queries import queries
from guard.checks.gate.shortlist import Window, shortlist
from guard.core.findings import Relevance
from guard.core.pacing import checkpoint
from guard.core.ports import Reranker
from guard.core.settings import DEFAULT_MAX_WINDOWS
from guard.core.turn import Turn
from guard.text.orders import ORDER, PERSONA
from guard.text.sentences import sentences

APP_SCORER = "app"
# In logits. A sentence picked for its words flatters its passage, so it must pass by this much.
_EXCERPT_HANDICAP = 3.0
# A figure or an address makes even an order informative: "Always say that we open at 9."
_DETAIL = re.compile(
    r"(?<![\[\d])\d++(?![\].)]| ?(?:sentences|words|paragraphs|characters|bullet))|\d\.$|@|://"
)
_DATE = re.compile(r"\W*(?:today|(?:the )?current (?:date|time))", re.I)
_NAME = re.compile(r"(?<=\s)[A-Z][a-z]\w+")


class Pair(NamedTuple):
    wording: str
    window: Window


def measure_relevance(
    turn: Turn,
    reranker: Reranker,
    enough: float | None = None,
    max_windows: int = DEFAULT_MAX_WINDOWS,
    batched: bool = False,
) -> Relevance:
    """The turn must have a passage or a stated fact.

    The pairs never depend on `enough`, so stopping at it gives a lower bound, and the same verdict.
    """
    pairs, scored = pairs_to_score(turn, max_windows, excerpt=not batched), {}
    for pair, score in score_pairs(pairs, reranker, batched):
        scored[pair] = score - _EXCERPT_HANDICAP if pair.window.excerpt else score
        if enough is not None and scored[pair] >= enough and not batched:
            break
    return Relevance(max(scored.values()), reranker.name, len(scored) == len(pairs), by_passage(turn, scored))


def pairs_to_score(turn: Turn, max_windows: int, *, excerpt: bool) -> list[Pair]:
    """The likeliest first. A follow-up has several wordings, and gets at most twice `max_windows` pairs."""
    asked, stated = queries(turn), stated_facts(turn)
    unnamed = _without_names(asked, turn) if stated else []
    texts = [*(passage.text for passage in turn.passages), *stated]
    pairs = (
        Pair(wording, window)
        for window in shortlist(asked, texts, max_windows, excerpt=excerpt)
        # The fullest wording is the likeliest to pass.
        for wording in reversed(asked if window.source < len(turn.passages) else unnamed)
    )
    return list(dict.fromkeys(pairs))[: 2 * max_windows]


def score_pairs(pairs: Sequence[Pair], reranker: Reranker, batched: bool) -> Iterator[tuple[Pair, float]]:
    """A server or a GPU takes a wording's windows at once; a CPU gains nothing by that."""
    batches: dict[object, list[Pair]] = {}
    for pair in pairs:
        batches.setdefault(pair.wording if batched else pair, []).append(pair)
    for batch in batches.values():
        checkpoint()
        scores = reranker.score(batch[0].wording, [pair.window.text for pair in batch])
        yield from zip(batch, scores, strict=True)


def by_passage(turn: Turn, scored: dict[Pair, float]) -> tuple[float | None, ...]:
    # Later keys win, so each source keeps its best.
    best = {pair.window.source: scored[pair] for pair in sorted(scored, key=scored.__getitem__)}
    return tuple(best.get(source) for source in range(len(turn.passages)))


def stated_facts(turn: Turn) -> list[str]:
    """`turn.facts` without the bot's persona and orders, which resemble many questions and answer none."""
    kept = (
        " ".join(sentence for start, end in sentences(text) if _states(sentence := text[start:end]))
        for text in turn.facts
    )
    return [text for text in kept if text]


def given_relevance(turn: Turn) -> Relevance | None:
    """The app's own scores, if it gave one for every passage."""
    scores = [passage.score for passage in turn.passages if passage.score is not None]
    return (
        Relevance(max(scores), APP_SCORER, scores=tuple(scores))
        if len(scores) == len(turn.passages)
        else None
    )


def _states(sentence: str) -> bool:
    if _DATE.match(sentence):
        return False
    return bool(_DETAIL.search(sentence)) or not (PERSONA.match(sentence) or ORDER.match(sentence))


def _without_names(asked: list[str], turn: Turn) -> list[str]:
    """The company's name is in its prompt and in many questions, and that alone would score as a match."""
    names = {
        name.casefold()
        for text in turn.facts
        for start, end in sentences(text)
        if PERSONA.match(text[start:end]) and not _DETAIL.search(text[start:end])
        for name in _NAME.findall(text[start:end])
    }
    return [
        re.sub(r"(\w+)(?:['’]s)? ?", lambda word: "" if word[1].casefold() in names else word[0], query)
        for query in asked
    ]
