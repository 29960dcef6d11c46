"""`streaming.release: sentence`: lets a stream's text go as soon as all of it so far has passed."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from guard.checks.case import Case
from guard.checks.citation.check import quote_edits
from guard.checks.mending.check import mended_edits
from guard.core.decide import required
from guard.core.findings import Check
from guard.core.turn import Draft
from guard.pipeline.assess import Assessor
from guard.text.markdown import Form, code_spans, open_fence
from guard.text.reasoning import CLOSE, without_reasoning
from guard.text.sentences import Edit, edited, well_formed
from guard.wire.reply import Reply

# Each looks one character ahead and no further, so the ends do not depend on how the stream is cut.
SENTENCE_END = re.compile(r"""[.!?]["”’)\]*]{0,4}(?=\s)|[。！？](?=.)|\S(?=[\r\n])""", re.S)
LONGEST_END = 6
# All the text so far is checked at each end. Waiting for it to grow by this share keeps the total linear.
_GROWTH = 0.1
# A judge is paid for each look, and the stream waits for it.
_JUDGED_GROWTH = 1 / 3


class Release:
    def __init__(self, assessor: Assessor, case: Case) -> None:
        # The text up to here has passed, and cannot be taken back.
        self.end = 0
        # The case of the text that has left.
        self.let_out: Case | None = None
        # A part is never mended: that takes the whole answer, which may yet turn out to hold nothing else.
        self._assessor, self._case, self._passed = assessor, _unmendable(case), case
        self._edits: list[Edit] = []
        self._scanned = self._last_end = self._tried = self._reasoned = 0
        checked_first = Check.FAITHFULNESS in required(case.findings, assessor.policy)
        self._growth = _JUDGED_GROWTH if checked_first and assessor.settings.checker != "local" else _GROWTH

    async def advance(self, reply: Reply) -> bytes:
        """What may leave now. Text that fails only waits: the whole answer gets the decision."""
        if set(reply.choices) != {0}:
            return b""
        text = reply.choices[0].text
        for found in SENTENCE_END.finditer(text, self._scanned):
            end = found.end()
            # However long the reasoning was, the answer's first sentence need not wait for more.
            if not self._reasoned and (at := text.find(CLOSE, self._last_end, end)) >= 0:
                self._tried = self._reasoned = at + 1
            self._scanned = self._last_end = end
            if end - self._tried >= (end - self._reasoned) * self._growth:
                self._tried = end
                await self._try(well_formed(text[:end]))
        self._scanned = max(self._scanned, len(text) - LONGEST_END)
        if data := reply.release(self.end, self._edits):
            self.let_out = self._passed
        return data

    def then(self, edits: Sequence[Edit]) -> list[Edit]:
        """The edits made so far, and those of `edits` that touch the rest."""
        rest = [edit._replace(start=max(edit.start, self.end)) for edit in edits if edit.end > self.end]
        return self._edits + rest

    def within_reach(self, whole: Case) -> Case:
        """The whole answer's case, less a mend that would have to change text that has left."""
        changes = set(mended_edits(whole)).difference(quote_edits(whole))
        return _unmendable(whole) if any(edit.start < self.end for edit in changes) else whole

    def cut_short(self, whole: Case, notice: str) -> list[Edit]:
        self.let_out = self._passed
        # Reasoning with no opening tag is known only at its end, and a sentence of it may have passed.
        close = f"\n{CLOSE}" * any(cut.start < self.end < cut.end for cut in whole.split.reasoning)
        return self.then([Edit(self.end, sys.maxsize, f"{close}\n\n{notice}")])

    async def _try(self, text: str) -> None:
        turn = self._case.turn
        if await self._assessor.lanes.read(len(text), partial(_is_open, text, (*turn.evidence, *turn.typed))):
            return
        case = await self._assessor.assess(replace(self._case, draft=Draft(text)))
        if Check.FAITHFULNESS in case.findings.failed:
            # A judge that is down would hold the stream up again at every sentence.
            self._tried = sys.maxsize
        edits = quote_edits(case)
        in_aside = any(edit.end == len(text) for edit in (*edits, *case.split.reasoning))
        if case.states_fact and not in_aside and not _leads_in(case) and self._assessor.delivers(case):
            self._edits, self.end, self._passed = self.then(edits), len(text), case


def _unmendable(case: Case) -> Case:
    found, terms = replace(case.findings, mend=None), replace(case.terms, may_mend=False)
    return replace(case, findings=found, terms=terms, mends=(), remainder=None)


def _is_open(text: str, sources: Sequence[str]) -> bool:
    """It ends within reasoning, code or a quotation."""
    said = without_reasoning(text, sources)
    if not said or open_fence(said):
        return True
    prose = _without_code(said)
    pairs = zip("“«「", "”»」", strict=True)
    return bool(prose.count('"') % 2 or "`" in prose.rpartition("\n")[2]) or any(
        prose.count(opens) > prose.count(closes) for opens, closes in pairs
    )


def _without_code(text: str) -> str:
    return edited(text, sorted(Edit(*span) for span in code_spans(text)))


def _leads_in(case: Case) -> bool:
    """A heading, a lead-in or an item's number leaves with what it introduces, which may yet fail."""
    last = case.statements[-1]
    # A table's head is known for one only by its next line.
    may_head = last.form is not Form.ROW and case.answer[last.start] == "|"
    return last.introduces or may_head or any(map(str.isdigit, case.answer[last.end :]))
