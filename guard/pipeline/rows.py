"""Checks a recorded question and answer, with no upstream."""

from dataclasses import replace

from guard.checks.citation.grounds import check_quotes, locate_support
from guard.checks.conversation.chat import as_conversation
from guard.checks.conversation.claims import Statement
from guard.core.decide import decide
from guard.core.findings import Check, Findings
from guard.core.record import Record
from guard.core.turn import Draft, Turn
from guard.pipeline.bot import Bot
from guard.pipeline.examine import Terms


async def check_row(bot: Bot, turn: Turn, draft: Draft | None) -> Record:
    """As the proxy would, except that monitored faithfulness is measured before returning."""
    record = Record(bot.policy, bot.settings.mode, "row", profile=bot.name)
    turn = record.turn = as_conversation(turn, trusts_history=True)
    found = await bot.gate(turn, exact=True)
    if draft is None:
        found = replace(found, small_talk=turn.small_talk)
    elif bot.would_deliver(found):
        terms = Terms(bot.settings.abstain.phrase, cite=bot.settings.citation.enabled)
        examined = await bot.examine(draft, turn, terms, found)
        if bot.settings.faithfulness.mode != "off" and bot.would_deliver(examined.findings):
            examined = await bot.verify(examined, turn)
        record.draft, record.answer, found = examined.draft, examined.answer, examined.findings
    record.findings, record.decision = found, decide(found, bot.policy)
    return record


async def check_only(bot: Bot, turn: Turn, draft: Draft | None, check: Check) -> Record:
    """One check, whatever the others would say. `bot` must enforce it."""
    record = Record(
        replace(bot.policy, enforced=(check,)), bot.settings.mode, "row", profile=bot.name, turn=turn
    )
    if check is Check.GATE:
        record.findings = await bot.gate(turn, exact=True)
    elif draft is not None:
        examined = await bot.examine(draft, turn, Terms(bot.settings.abstain.phrase), Findings())
        if check is Check.FAITHFULNESS:
            alone = replace(examined, findings=Findings())
            record.findings = (await bot.verify(alone, turn)).findings
        elif draft.quotes is not None:
            record.findings = Findings(
                citation=check_quotes([quote for quote in draft.quotes if quote], turn)
            )
        else:
            statements = examined.statements or (Statement(turn.question, 0, 0),)
            record.findings = Findings(
                citation=examined.findings.citation or locate_support(statements, turn)
            )
    record.decision = decide(record.findings, record.policy)
    return record
