"""Turns the words that a judge finds unsupported into claims, alone or after the local checker."""

from collections.abc import Sequence
from dataclasses import replace

from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.locating import Place, locate
from guard.core.findings import Claim, Faithfulness, answer_risk
from guard.text.markdown import Piece

# Between these risks the local checker is often wrong, so a judge is worth its cost.
DOUBTFUL = (0.15, 0.95)


def is_doubtful(local: Faithfulness) -> bool:
    return any(DOUBTFUL[0] <= claim.risk <= DOUBTFUL[1] for claim in local.claims)


def cascade_name(local: str, judge: str) -> str:
    return f"{local}, then {judge}"


def by_judge(answer: str, statements: Sequence[Piece], words: Sequence[str], name: str) -> Faithfulness:
    places = dict.fromkeys((each.start, each.end) for each in statements)
    return overruled(Faithfulness(tuple(_claim(answer, each) for each in places), 0, name), answer, words)


def overruled(local: Faithfulness, answer: str, words: Sequence[str]) -> Faithfulness:
    """The judge has read the whole answer, so it decides all but what the local checker is sure is wrong."""
    claims = {
        (each.start, each.end): each if each.risk > DOUBTFUL[1] else replace(each, supported=True, risk=0.0)
        for each in local.claims
    }
    for place in _at_fault(answer, list(claims), words):
        claims[place] = replace(claims.get(place) or _claim(answer, place), supported=False, risk=1.0)
    ordered = tuple(claims[place] for place in sorted(claims))
    return replace(local, claims=ordered, risk=answer_risk([claim.risk for claim in ordered]))


def _at_fault(answer: str, claims: list[Place], words: Sequence[str]) -> set[Place]:
    """Words that cannot be found may be about any claim, so none of them is safe to keep."""
    if not words:
        return set()
    # The words may stand in a sentence that was taken for no claim.
    sentences = [(each.start, each.end) for each in split_answer(answer)]
    faulty: set[Place] = set()
    for places in locate(words, answer):
        hit = {each for place in places for each in _touched(claims, place) or _touched(sentences, place)}
        faulty.update(hit or claims or [(0, len(answer))])
    return faulty


def _touched(among: list[Place], place: Place) -> list[Place]:
    return [(start, end) for start, end in among if start < place[1] and place[0] < end]


def _claim(answer: str, place: Place) -> Claim:
    return Claim(answer[slice(*place)], *place, supported=True, risk=0.0)
