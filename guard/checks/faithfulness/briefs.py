"""Prepares each claim for the model: its evidence, where its words come from, and whether its sums hold."""

import re
from collections.abc import Iterator, Sequence

from guard.checks.faithfulness.cues import align
from guard.checks.faithfulness.figures import Figures, figures
from guard.checks.faithfulness.selection import WORD, Selection, Vectors, Window, words_of
from guard.core.weighing import Brief, Mark, Marked
from guard.text.quantities import Amounts, quantities
from guard.text.tokens import stem

_QUESTION_CHARS, _EARLIER_CHARS, _TYPED_CHARS = 300, 120, 4000


class Briefs:
    def __init__(self, evidence: Sequence[str], messages: Sequence[str], vectors: Vectors) -> None:
        """`messages` are the user's own, ending with the question."""
        earlier = [_shortened(text, _EARLIER_CHARS) for text in messages[-2:-1]]
        self.question = " ".join([*earlier, _shortened(messages[-1], _QUESTION_CHARS)])
        self.selection = Selection(evidence, vectors)
        typed = "\n".join(messages)[-_TYPED_CHARS:]
        self._typed_stems = frozenset(map(stem, words_of(typed)))
        self._typed = Amounts(quantities(typed))
        self._given = Amounts([each for window in self.selection.windows for each in quantities(window.text)])

    def of(self, claim: str, earlier: Sequence[str]) -> Brief:
        """`earlier` holds the answer's claims before this one."""
        windows = self.selection.choose(claim, self.question)
        evidence = tuple(window.text for window in windows)
        found = figures(
            claim, near=" ".join(evidence), evidence=self._given, typed=self._typed, earlier=earlier
        )
        source, cues = align(claim, self.question, windows, self.selection)
        marks = (*self._word_marks(claim, windows), *self._figure_marks(claim, found, source))
        return Brief(claim, evidence, marks, found.workings, cues)

    def _word_marks(self, claim: str, windows: list[Window]) -> Iterator[Marked]:
        for word in WORD.finditer(claim):
            key = stem(word[0].casefold())
            if any(key in window.stems for window in windows):
                mark = Mark.IN_SIGHT
            elif key in self.selection:
                mark = Mark.IN_OTHER_EVIDENCE
            else:
                mark = Mark.TYPED if key in self._typed_stems else Mark.NEW
            yield Marked(*word.span(), mark)

    def _figure_marks(self, claim: str, found: Figures, source: str) -> Iterator[Marked]:
        beside = Amounts(quantities(source))
        kinds = {each.kind for each in beside.found}
        for figure in quantities(claim):
            if figure.text in found.unexplained:
                yield Marked(figure.start, figure.end, Mark.UNEXPLAINED)
            elif any(figure.text in working for working in found.workings) and not (
                self._given.states(figure) or self._typed.states(figure)
            ):
                yield Marked(figure.start, figure.end, Mark.WORKED_OUT)
            elif figure.kind in kinds and not (figure.vague or beside.states(figure)):
                yield Marked(figure.start, figure.end, Mark.CLASHING)


def _shortened(text: str, most: int) -> str:
    """People put the question before or after a long story, seldom inside it."""
    text = text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
    return re.sub(r"\s+", " ", text)
