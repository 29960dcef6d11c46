"""What words alone show about a claim and the sentences chosen for it."""

import re
from itertools import pairwise
from typing import NamedTuple

from guard.checks.conversation.wording import without_references
from guard.checks.faithfulness import clashes
from guard.checks.faithfulness.sources import Sources, Unit
from guard.text.quantities import Amounts, quantities
from guard.text.tokens import content_words, stem

# Words that report or connect, and so need no source.
_FRAMING = frozenset(
    content_words("""
        passage article mention state note according based provide include including however
        additionally overall
        well other several various many both while although despite such like offer known said says describe
        report discuss highlight summary information following follow steps use using make way need not no yes
        t don doesn didn isn aren wasn won cannot
    """)
)
_IDIOM = re.compile(r"\bout of (?:5|five)\b|\b(?:7|seven) days a week|\b24/7")
_HYPHENATED = re.compile(r"\b(\w{1,20})-(\w{1,20})\b")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w-]+|\b[A-Z]+[a-z]*[A-Z]\w*")


class Signals(NamedTuple):
    """Each is 0 for a claim copied from its source, and grows with the difference."""

    # Shares of the claim's words, by rarity, that the closest sentence and the whole premise lack.
    off_sentence: float
    off_premise: float
    # Words, and pairs of words, that no passage has.
    new_share: float
    new_pairs: float
    new_number: float
    # A small number in words, which an answer may have counted for itself.
    new_count: float
    # The premise gives another value for the same kind of quantity.
    other_number: float
    # The closest sentence has a quantity that the claim has replaced with another of its kind.
    swapped_number: float
    new_name: float
    swapped_name: float
    # A name from elsewhere in the passages.
    other_name: float
    negation: float
    modal: float
    force: float
    opposite: float
    reversed_flag: float
    filled_flag: float
    # Either, where the record's prose speaks of the same thing and may bear the claim out.
    disputed_flag: float
    hours: float

    @property
    def clashes(self) -> bool:
        return any((self.other_number, self.negation, self.modal, self.force, self.opposite))


def signals(claim: str, closest: Unit, premise: str, sources: Sources) -> tuple[Signals, frozenset[str]]:
    """With the claim's words that no passage has."""
    sequence = list(content_words(claim))
    words, given = frozenset(sequence), frozenset(content_words(premise))
    whole = sources.weight(words) or 1
    off_sentence = sources.weight(words - closest.words) / whole

    def is_new(word: str) -> bool:
        return not sources.resembles(word) and word not in given and word not in sources.asked

    claim = _IDIOM.sub(" ", without_references(claim))
    # "Wi-Fi" may be "wifi" in the passages.
    joined = _HYPHENATED.sub(lambda m: m[1] + m[2] if stem((m[1] + m[2]).lower()) in sources else m[0], claim)
    new = frozenset(
        word for word in set(content_words(joined)) - _FRAMING if is_new(word) and not word.isdigit()
    )
    pairs = list(pairwise(sequence))
    amounts = Amounts(quantities(premise))
    unmatched = [each for each in quantities(claim) if not each.vague and each not in amounts]
    unseen = [each for each in unmatched if each not in sources.amounts and each not in sources.asked_amounts]
    counts = [each for each in unseen if not each.kind and claim[each.start].isalpha()]
    said = Amounts(quantities(claim))
    dropped = {
        each.kind for each in quantities(closest.text) if not (closest.key or each.vague or each in said)
    }
    names = _names(joined) - given
    reversed_flags, filled_flags = clashes.misread_flags(claim, sources)
    is_close = off_sentence <= 0.5
    found = Signals(
        off_sentence=off_sentence,
        off_premise=sources.weight(words - given) / whole,
        new_share=len(new) / (len(words) or 1),
        new_pairs=sum(pair not in sources.pairs for pair in pairs) / (len(pairs) or 1),
        new_number=len(unseen) > len(counts),
        new_count=bool(counts),
        other_number=not closest.key
        and any(each.kind in amounts.kinds for each in unmatched if is_close or each.kind),
        swapped_number=any(
            each.kind in dropped and each not in sources.asked_amounts for each in unmatched if each.kind
        ),
        new_name=any(map(is_new, names)),
        swapped_name=is_close and bool(names - sources.asked) and bool(_names(closest.text) - words),
        other_name=is_close and any(name in sources for name in names),
        negation=is_close and not closest.key and clashes.negates(claim) != clashes.negates(closest.text),
        modal=clashes.swaps_modal(claim, premise),
        force=(is_close or closest.quoted) and clashes.shifts_force(claim, closest.text),
        opposite=clashes.says_opposite(claim, premise),
        reversed_flag=bool(reversed_flags - sources.prose),
        filled_flag=bool(filled_flags - sources.prose),
        disputed_flag=bool((reversed_flags | filled_flags) & sources.prose),
        hours=clashes.misreads_hours(claim, sources),
    )
    return found, new


def _names(text: str) -> set[str]:
    return {word for name in _NAME.findall(text) for word in content_words(name)} - _FRAMING
