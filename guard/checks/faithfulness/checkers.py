"""Turns the words that a judge finds unsupported, and missing literals, into claims."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.locating import locate
from guard.core.findings import Claim, Faithfulness, Literal, Place, answer_risk
from guard.core.weighing import BY_RULE
from guard.text.markdown import Piece

# Between these risks the local checker is often wrong, so a judge is worth its cost.
DOUBTFUL = (0.15, 0.95)


def is_doubtful(local: Faithfulness) -> bool:
    return any(DOUBTFUL[0] <= claim.risk <= DOUBTFUL[1] for claim in local.claims)


def cascade_name(local: str, judge: str) -> str:
    return f"{local}, then {judge}"


def by_judge(answer: str, statements: Sequence[Piece], words: Sequence[str], name: str) -> Faithfulness:
    places = dict.fromkeys(map(_place, statements))
    return overruled(Faithfulness(tuple(_claim(answer, each) for each in places), 0, name), answer, words)


def overruled(local: Faithfulness, answer: str, words: Sequence[str]) -> Faithfulness:
    """The judge has read the whole answer, so it decides all but what the local checker is sure is wrong."""
    claims = [
        each if each.risk > DOUBTFUL[1] else replace(each, supported=True, risk=0.0) for each in local.claims
    ]
    return _blamed(replace(local, claims=tuple(claims)), answer, locate(words, answer) if words else (), 1.0)


def with_literals(local: Faithfulness, answer: str, missing: Sequence[Literal]) -> Faithfulness:
    """The model never sees a link's address, and takes an invented flag for any other new word."""
    return _blamed(local, answer, ([_place(each)] for each in missing), BY_RULE)


def _blamed(found: Faithfulness, answer: str, faults: Iterable[list[Place]], risk: float) -> Faithfulness:
    """Each fault is the places where it may stand. One with none may be about any claim, so none is kept."""
    claims = {_place(each): each for each in found.claims}
    known, faults = list(claims), list(faults)
    # A fault may stand in a sentence that was taken for no claim.
    sentences = list(map(_place, split_answer(answer))) if faults else []
    for places in faults:
        hit = {each for place in places for each in _touched(known, place) or _touched(sentences, place)}
        for place in hit or known or [Place(0, len(answer))]:
            claims[place] = replace(claims.get(place) or _claim(answer, place), supported=False, risk=risk)
    ordered = tuple(claims[place] for place in sorted(claims))
    return replace(found, claims=ordered, risk=answer_risk([claim.risk for claim in ordered]))


def _touched(among: list[Place], place: Place) -> list[Place]:
    return [each for each in among if each.start < place.end and place.start < each.end]


def _place(found: Piece | Claim | Literal) -> Place:
    return Place(found.start, found.end)


def _claim(answer: str, place: Place) -> Claim:
    return Claim(answer[place.start : place.end], place.start, place.end, supported=True, risk=0.0)
