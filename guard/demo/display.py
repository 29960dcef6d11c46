"""Prints replies side by side, and the counts."""

from collections.abc import Mapping

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from guard.core.decision import Reason
from guard.demo.chat import Reply
from guard.text.terminal import one_line

WHY: dict[str, str] = {
    Reason.NO_CONTEXT: "there were no passages",
    Reason.LOW_RELEVANCE: "no passage is relevant, so the LLM was not called",
    Reason.MODEL_ABSTAINED: "the LLM declined",
    Reason.QUOTE_MISSING: "the LLM gave no quote",
    Reason.QUOTE_NOT_FOUND: "the passages hold no supporting sentence",
    Reason.LITERAL_NOT_FOUND: "the answer has a link, contact or name in code that the passages lack",
    Reason.UNFAITHFUL: "the passages do not support a claim in the answer",
}
_COLOURS = {"answer": "green", "abstain": "yellow", "error": "red"}


def side_by_side(question: str, unguarded: Reply, guarded: Reply) -> RenderableType:
    verdict = guarded.decision
    if guarded.reason:
        verdict += f": {guarded.reason}" + (f" ({WHY[guarded.reason]})" if guarded.reason in WHY else "")
    table = Table(
        Column("Unguarded", ratio=1, overflow="fold"),
        Column("Guarded", ratio=1, overflow="fold"),
        title=_literal(question, "bold"),
        title_justify="left",
        box=box.ROUNDED,
        expand=True,
    )
    outcome = _literal(f"→ {verdict}", _COLOURS.get(guarded.decision, ""))
    table.add_row(_literal(unguarded.text), Text("\n").join([_literal(guarded.text), outcome]))
    return table


def counts_table(counts: Mapping[tuple[str, str], int]) -> RenderableType:
    table = Table("decision", "reason", Column("requests", justify="right"), box=box.SIMPLE_HEAD)
    for (decision, reason), count in sorted(counts.items()):
        table.add_row(decision, reason, str(count))
    return table


def _literal(text: str, style: str = "") -> Text:
    """A document's or a model's words are neither markup nor terminal commands."""
    return Text("\n".join(map(one_line, text.split("\n"))), style)
