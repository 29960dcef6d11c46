"""Prepares each claim for the model: its evidence, where its words come from, and whether its sums hold."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from guard.checks.faithfulness import cues
from guard.checks.faithfulness.figures import MOST_EARLIER, Figures, figures, is_recast
from guard.checks.faithfulness.selection import Selection, Vectors, choose
from guard.checks.faithfulness.windows import Window, Word, placed_words
from guard.core.weighing import Brief, Mark, Marked
from guard.text.markdown import Form, Piece, code_spans
from guard.text.quantities import Amounts, Quantity, quantities

_QUESTION_CHARS, _EARLIER_CHARS, _TYPED_CHARS = 300, 120, 4000
_CLAIM_WORDS, _MOST_REMEMBERED = 120, 100


def code_in(answer: str, piece: Piece) -> list[str]:
    """The parts of a piece that the answer writes as code."""
    raw = answer[piece.start : piece.end]
    return [piece.text] if piece.form is Form.CODE else [raw[a:b].strip("`") for a, b in code_spans(raw)]


class Briefs:
    def __init__(self, evidence: Sequence[str], messages: Sequence[str], vectors: Vectors) -> None:
        """`messages` are the user's own, ending with the question."""
        earlier = [_shortened(text, _EARLIER_CHARS) for text in messages[-2:-1]]
        self.question = " ".join([*earlier, _shortened(messages[-1], _QUESTION_CHARS)])
        self.selection = Selection(evidence, vectors)
        self._asked = placed_words(self.question)
        typed = "\n".join(messages)[-_TYPED_CHARS:]
        self._typed_stems = frozenset(word.stem for word in placed_words(typed))
        self._typed = Amounts(quantities(typed))
        self._made: dict[tuple[object, ...], Brief] = {}

    def of(self, claim: str, earlier: Sequence[str], code: Sequence[str] = ()) -> Brief:
        """`earlier` holds the answer's claims before this one, and `code` the parts of it that are code."""
        key = claim, tuple(earlier[-MOST_EARLIER:]), tuple(code)
        brief = self._made.get(key) or self._make(claim, earlier, code)
        if len(self._made) < _MOST_REMEMBERED:
            self._made[key] = brief
        return brief

    def _make(self, claim: str, earlier: Sequence[str], code: Sequence[str]) -> Brief:
        said = placed_words(claim)[:_CLAIM_WORDS]
        if not said or not self.selection.windows:
            return Brief(claim, (), tuple(self._word_marks(said, [])))
        compared = self.selection.compare(said, self._asked)
        chosen = choose(compared)
        aligned, pool = cues.align(compared, chosen), compared.pool
        windows = [pool.windows[index] for index in chosen]
        evidence = tuple(window.text for window in windows)
        spans = [found.span() for each in code[:20] for found in re.finditer(re.escape(each), claim)]
        found, of_figures = Figures(), []
        if stated := quantities(claim):
            given = {"evidence": self._given, "typed": self._typed}
            found = figures(claim, near=(near := " ".join(evidence)), earlier=earlier, code=spans, **given)
            source = pool.windows[pool.window[aligned.source]].lines[pool.number[aligned.source]]
            of_figures = list(self._figure_marks(stated, found, source, near))
        return Brief(
            claim,
            evidence,
            (*self._word_marks(said, windows), *of_figures),
            found.workings,
            (cues.claim_cues(compared, aligned), *cues.window_cues(compared, aligned, chosen)),
        )

    @cached_property
    def _given(self) -> Amounts:
        return Amounts.of(window.text for window in self.selection.windows)

    def _word_marks(self, said: list[Word], windows: list[Window]) -> Iterator[Marked]:
        for word in said:
            if any(word.stem in window.stems for window in windows):
                mark = Mark.IN_SIGHT
            elif word.stem in self.selection:
                mark = Mark.IN_OTHER_EVIDENCE
            else:
                mark = Mark.TYPED if word.stem in self._typed_stems else Mark.NEW
            yield Marked(word.start, word.end, mark)

    def _figure_marks(
        self, stated: list[Quantity], found: Figures, source: str, near: str
    ) -> Iterator[Marked]:
        beside = Amounts(quantities(source))
        kinds = {each.kind for each in beside.found}
        for figure in stated:
            typed = self._typed.states(figure)
            if figure.text in found.unexplained:
                refuted = figure.text in found.miscounted or is_recast(figure, beside.found)
                yield Marked(
                    figure.start, figure.end, Mark.REFUTED if refuted else _unexplained(figure, near)
                )
            elif any(figure.text in working for working in found.workings) and not (
                typed or self._given.states(figure)
            ):
                yield Marked(figure.start, figure.end, Mark.WORKED_OUT)
            elif figure.kind in kinds and not (figure.vague or typed or beside.states(figure)):
                yield Marked(figure.start, figure.end, Mark.CLASHING)


def _unexplained(figure: Quantity, near: str) -> Mark:
    shares_unit = any((each.kind, each.size) == (figure.kind, figure.size) for each in quantities(near))
    return Mark.MISCALCULATED if shares_unit else Mark.UNEXPLAINED


def _shortened(text: str, most: int) -> str:
    """People put the question before or after a long story, seldom inside it."""
    text = text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
    return re.sub(r"\s+", " ", text)
