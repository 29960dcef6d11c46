"""Finds where an answer says that it cannot answer, so that the rest can be scored alone."""

import re
from collections.abc import Callable, Iterator

from guard.text.lexicon import NEW_CLAUSE
from guard.text.sentences import Edit, edited, sentences

_JOINT = re.compile(rf"(?:;|,(?= (?:{'|'.join(sorted(NEW_CLAUSE))})\b)) ")


def split_partial(answer: str, declines: Callable[[str], bool]) -> tuple[str, list[str]]:
    """What the answer claims, and the clauses in which it declines. One that only declines is left whole."""
    clauses = list(_clauses(answer))
    cuts = [Edit(start, end) for start, end in clauses if len(clauses) > 1 and declines(answer[start:end])]
    if not cuts or len(cuts) == len(clauses):
        return answer, []
    return edited(answer, cuts).strip(), [answer[cut.start : cut.end].strip() for cut in cuts]


def _clauses(answer: str) -> Iterator[tuple[int, int]]:
    for start, end in sentences(answer):
        joints = [joint.end() for joint in _JOINT.finditer(answer, start, end)]
        yield from zip([start, *joints], [*joints, end], strict=True)
