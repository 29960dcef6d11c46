"""What words alone show about a claim and the sentences chosen for it."""

import math
import re
from itertools import pairwise
from typing import NamedTuple

from guard.checks.support import clashes
from guard.checks.support.quantities import Amounts, quantities
from guard.checks.support.sources import Sources, Unit
from guard.checks.tokens import content_words

# Words that report or connect, and so need no source.
_FRAMING = frozenset(
    content_words("""
        passage article mention state note according based provide include including however additionally overall
        well other several various many both while although despite such like offer known said says describe
        report discuss highlight summary information following follow steps use using make way need not no yes
    """)
)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w-]+|\b[A-Z]+[a-z]*[A-Z]\w*")


class Signals(NamedTuple):
    """Each is 0 for a claim copied from its source, and grows with the difference."""

    # Shares of the claim's words, by rarity, that the closest sentence and the whole premise lack.
    off_sentence: float
    off_premise: float
    # Words, and pairs of words, that no passage has.
    new_share: float
    new_words: float
    new_pairs: float
    new_number: float
    # The premise gives another value for the same kind of quantity.
    other_number: float
    new_name: float
    # A name from elsewhere in the passages.
    other_name: float
    negation: float
    modal: float
    opposite: float
    reversed_flag: float
    filled_flag: float
    hours: float

    @property
    def clashes(self) -> bool:
        return any((self.other_number, self.negation, self.modal, self.opposite))


def signals(claim: str, closest: Unit, premise: str, sources: Sources) -> Signals:
    sequence = list(content_words(claim))
    words, given = frozenset(sequence), frozenset(content_words(premise))
    whole = sources.weight(words) or 1
    off_sentence = sources.weight(words - closest.words) / whole

    def is_new(word: str) -> bool:
        return word not in sources and word not in given and word not in sources.asked

    new = [word for word in words - _FRAMING if is_new(word) and not word.isdigit()]
    pairs = list(pairwise(sequence))
    amounts = Amounts(quantities(premise))
    unmatched = [each for each in quantities(claim) if not each.vague and each not in amounts]
    names = {word for name in _NAME.findall(claim) for word in content_words(name)} - _FRAMING - given
    reversed_flags, filled_flags = clashes.misread_flags(claim, sources)
    is_close = off_sentence <= 0.5
    return Signals(
        off_sentence=off_sentence,
        off_premise=sources.weight(words - given) / whole,
        new_share=len(new) / (len(words) or 1),
        new_words=math.log1p(len(new)),
        new_pairs=sum(pair not in sources.pairs for pair in pairs) / (len(pairs) or 1),
        new_number=any(each not in sources.amounts and each not in sources.asked_amounts for each in unmatched),
        other_number=not closest.key and any(each.kind in amounts.kinds for each in unmatched),
        new_name=any(map(is_new, names)),
        other_name=is_close and any(name in sources for name in names),
        negation=is_close and not closest.key and clashes.negates(claim) != clashes.negates(closest.text),
        modal=clashes.swaps_modal(claim, premise),
        opposite=clashes.says_opposite(claim, premise),
        reversed_flag=min(reversed_flags, 1),
        filled_flag=min(filled_flags, 1),
        hours=clashes.misreads_hours(claim, sources),
    )
