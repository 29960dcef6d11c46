"""`streaming.release: sentence`: lets a stream's text go as soon as all of it so far has passed."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace

from guard.checks.case import Case
from guard.checks.citation.check import quote_edits
from guard.core.turn import Draft
from guard.pipeline.assess import Assessor
from guard.text.sentences import Edit, well_formed
from guard.wire.reply import Reply

# Each looks one character ahead and no further, so the ends do not depend on how the stream is cut.
_END = re.compile(r"""[.!?]["”’)\]*]{0,4}(?=\s)|[。！？](?=.)|\S(?=[\r\n])""", re.S)
_LONGEST_END = 6
# All the text so far is checked at each end. Waiting for it to grow by this share keeps the total linear.
_GROWTH = 0.1


class Release:
    def __init__(self, assessor: Assessor, case: Case) -> None:
        # The text up to here has passed, and cannot be taken back.
        self.end = 0
        # The case of the text that has left.
        self.let_out: Case | None = None
        self._assessor, self._case, self._passed = assessor, case, case
        self._edits: list[Edit] = []
        self._scanned = self._tried = 0

    async def advance(self, reply: Reply) -> bytes:
        """What may leave now. Text that fails only waits: the whole answer gets the decision."""
        if set(reply.choices) != {0}:
            return b""
        text = reply.choices[0].text
        for found in _END.finditer(text, self._scanned):
            end = self._scanned = found.end()
            if end - self._tried >= end * _GROWTH:
                self._tried = end
                await self._try(well_formed(text[:end]))
        self._scanned = max(self._scanned, len(text) - _LONGEST_END)
        if data := reply.release(self.end, self._edits):
            self.let_out = self._passed
        return data

    def then(self, edits: Sequence[Edit]) -> list[Edit]:
        """The edits made so far, and those of `edits` that touch the rest."""
        rest = [edit._replace(start=max(edit.start, self.end)) for edit in edits if edit.end > self.end]
        return self._edits + rest

    def cut_short(self, notice: str) -> list[Edit]:
        self.let_out = self._passed
        return self.then([Edit(self.end, sys.maxsize, f"\n\n{notice}")])

    async def _try(self, text: str) -> None:
        if _inside_quotation(text):
            return
        case = await self._assessor.assess(replace(self._case, draft=Draft(text)))
        edits = quote_edits(case)
        in_quote_line = any(edit.end == len(text) for edit in edits)
        if case.states_fact and not in_quote_line and self._assessor.delivers(case):
            self._edits, self.end, self._passed = self.then(edits), len(text), case


def _inside_quotation(text: str) -> bool:
    pairs = zip("“«「", "”»」", strict=True)
    return bool(text.count('"') % 2 or text.count("```") % 2) or any(
        text.count(opens) > text.count(closes) for opens, closes in pairs
    )
