"""Checks each choice of a whole reply, and edits the reply to match."""

from dataclasses import dataclass

from guard.core.decide import decide
from guard.core.decision import Outcome
from guard.core.findings import Findings
from guard.core.turn import Draft, Turn
from guard.pipeline.bot import Bot
from guard.pipeline.examine import Examined, Terms
from guard.pipeline.release import Release
from guard.text.sentences import Edit
from guard.wire.reply import Reply

# Stands for unsupported text beside a tool call. Some APIs refuse an empty text when it is sent back.
_ELIDED = "…"


@dataclass(frozen=True, slots=True)
class Verdict:
    checked: dict[int, Examined]
    # The choices that may be delivered. None may, if a check broke on any.
    good: frozenset[int]
    # The choice that the decision describes.
    shown: Examined


async def judge(bot: Bot, drafts: dict[int, Draft], turn: Turn, terms: Terms, found: Findings) -> Verdict:
    checked = {index: await bot.enforce(draft, turn, terms, found) for index, draft in drafts.items()}
    for each in checked.values():
        if decide(each.findings, bot.policy).outcome is Outcome.ERROR:
            return Verdict(checked, frozenset(), each)
    good = frozenset(index for index, each in checked.items() if bot.would_deliver(each.findings))
    return Verdict(checked, good, checked[min(good or checked)])


def apply(
    bot: Bot, verdict: Verdict, reply: Reply, release: Release | None, abstention: str, *, structured: bool
) -> list[Examined]:
    """Returns the drafts that will reach the user."""
    delivered = []
    for index, each in verdict.checked.items():
        if index not in verdict.good:
            reply.withhold(index, abstention, structured=structured)
            continue
        edits = each.edits
        if _is_unsupported_aside(bot, each):
            edits = (Edit(0, len(each.draft), _ELIDED),)
        else:
            delivered.append(each)
        reply.edit(index, release.then(edits) if release and index == 0 else edits)
    return delivered


def _is_unsupported_aside(bot: Bot, examined: Examined) -> bool:
    """A tool call always goes through, but the text beside it must stand on its own."""
    found = examined.findings
    alone = Findings(citation=found.citation, faithfulness=found.faithfulness, failed=found.failed)
    return found.calls_tool and bool(examined.statements) and not bot.would_deliver(alone)
