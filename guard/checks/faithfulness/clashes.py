"""The one-word differences that turn a claim against its evidence."""

# A pattern is one line, however long.
# ruff: noqa: E501

import re
from itertools import pairwise

from guard.checks.conversation.speech import plain
from guard.checks.faithfulness.sources import Sources
from guard.text.lexicon import NEGATIONS, NEGATIVE_ENDINGS
from guard.text.quantities import Amounts, Quantity, quantities
from guard.text.tokens import content_words, stem, tokenise

_MODAL = re.compile(
    r"\b(?:(?P<must>must|shall|(?<!\ba )(?<!the )(?:have|has|needs?|required|obliged) to)|(?P<may>may|(?:allowed|free|permitted|welcome) to)|(?P<can>can))"
    r" (?!not\b|never\b|only\b|(?:have|need) to\b)(?:(?:be|also|\w+ly) ){0,2}(?P<verb>[a-z]+)"
)
_OBLIGES = re.compile(r"\b(?:must|shall|required|mandatory|obliged)\b")
_PERMITS = re.compile(r"\b(?:may|can|optional\w*)\b")
_OPPOSITES = [
    (stem(one), stem(other))
    for pair in """
        before/after above/below more/less more/fewer most/least minimum/maximum increase/decrease increase/reduce
        higher/lower earlier/later first/last include/exclude required/optional mandatory/optional paid/unpaid
        allowed/prohibited allowed/forbidden public/private accept/reject open/closed always/never inside/outside
        win/lose won/lost buy/sell enable/disable add/remove internal/external weekday/weekend rise/fall
    """.split()  # noqa: SIM905
    for first, second in [pair.split("/")]
    for one, other in ((first, second), (second, first))
]
_SCOPE = re.compile(
    r"[;:]|\b(?:but|however|although|though|while|whereas)\b|, and (?:it|they|the|there|is|has|offers)\b"
)
_DENIES = re.compile(r"\b(?:not|no|nor|without|lacks?|lacking|unavailable|neither)\b")
_DENIES_ALL = re.compile(r"\b(?:not (?:available|offered|accepted|provided|allowed)|unavailable)")
_CONCESSION = re.compile(r"^((?:while|although|though|despite) [^,]{1,200}),")
# "State Street" says nothing of a field called street.
_PROPER = re.compile(r"(?<=\w )[A-Z][a-z]+(?= |[,.]|$)")
_UNSAID = re.compile(r"\b(?:information|specif|unknown|unclear|mention|listed)")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = "|".join(_DAYS)
_DAY_RANGE = re.compile(rf"({_DAY})s?(?:(?: (?:to|through|thru|until) | ?[-–] ?)({_DAY}))?")
_SHUT = re.compile(rf"\b(?:closed|except)(?: on| for)? ({_DAY})")
_EVERY_DAY = re.compile(r"\b(?:(?:seven|7) days a week|every day|daily)\b")


def negates(text: str) -> bool:
    return any(token.word in NEGATIONS for token in tokenise(text)) or any(
        e in text for e in NEGATIVE_ENDINGS
    )


def swaps_modal(claim: str, premise: str) -> bool:
    """A duty given as a choice, or a choice as a duty. Entailment models let "may" follow from "must"."""
    given = _modals(premise)
    return any(
        (force == "must" and given[verb] <= {"may", "can"}) or (force == "may" and given[verb] == {"must"})
        for verb, forces in _modals(claim).items()
        if verb in given
        for force in forces
    )


def shifts_force(claim: str, sentence: str) -> bool:
    """The same under other verbs: one text only obliges, and the other only permits."""
    said, given = (
        (bool(_OBLIGES.search(text)), bool(_PERMITS.search(text))) for text in map(plain, (claim, sentence))
    )
    return {said, given} == {(True, False), (False, True)} and not (negates(claim) or negates(sentence))


def _modals(text: str) -> dict[str, set[str]]:
    said = plain(text)
    found: dict[str, set[str]] = {}
    for match in _MODAL.finditer(said):
        if not _DENIES.search(said[max(match.start() - 16, 0) : match.start()]):
            force = next(name for name in ("must", "may", "can") if match[name])
            found.setdefault(stem(match["verb"]), set()).add(force)
    return found


def plants_figure(claim: str, sentence: str, user: str) -> bool:
    """It puts the user's own figure where the source has another: "within 90 days" for "within 30 days"."""
    said, given, own = quantities(claim), quantities(sentence), Amounts(quantities(user))
    kept, stated = Amounts(said), Amounts(given)
    slots = {_slot(sentence, each) for each in given if each.kind and each not in kept}
    return any(_slot(claim, each) in slots for each in said if each in own and each not in stated)


def _slot(text: str, quantity: Quantity) -> tuple[str, ...]:
    return quantity.kind, *plain(text[max(quantity.start - 20, 0) : quantity.start]).split()[-1:]


def says_opposite(claim: str, premise: str) -> bool:
    said, given = set(content_words(claim)), set(content_words(premise))
    return any(one in said - given and other in given - said for one, other in _OPPOSITES)


def misread_flags(claim: str, sources: Sources) -> tuple[set[str], set[str]]:
    """The yes-or-no fields of a record that the claim reverses, and the empty ones that it fills in."""
    reversed_, filled = set(), set()
    text = plain(_PROPER.sub("", claim)) if sources.flags else ""
    for clause in _SCOPE.split(_CONCESSION.sub(r"\1;", text)):
        words = re.findall(r"\w+", clause)
        denies, is_silent = bool(_DENIES_ALL.search(clause)), bool(_UNSAID.search(clause))
        for word, following in pairwise((*words, "")):
            denies = denies or bool(_DENIES.fullmatch(word))
            for cue in {stem(word), stem(word + following)} & sources.flags.keys():
                if sources.flags[cue] == "unknown":
                    if not is_silent:
                        filled.add(cue)
                elif denies == (sources.flags[cue] == "yes"):
                    reversed_.add(cue)
    return reversed_, filled


def misreads_hours(claim: str, sources: Sources) -> bool:
    """It gives a day other hours than the record's field for that day."""
    text = plain(claim)
    said = {each.value for each in quantities(text) if each.kind == "clock"}
    if not sources.hours.keys() & set(_DAYS):
        return False
    if shut := _SHUT.search(text):
        return shut[1] in sources.hours
    days = set(_DAYS) if _EVERY_DAY.search(text) and (said or "open" in text) else set()
    for first, last in _DAY_RANGE.findall(text) if said else ():
        start = _DAYS.index(first)
        days.update((_DAYS * 2)[start : start + (_DAYS.index(last or first) - start) % 7 + 1])
    return any(day not in sources.hours or (len(said) > 1 and not sources.hours[day] <= said) for day in days)
