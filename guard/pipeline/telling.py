"""What the guard tells the model, and what it tells the user in the model's place."""

import json
from collections.abc import Iterable

from guard.checks.case import Case
from guard.checks.citation.grounds import instruction
from guard.core.decide import Policy, decide
from guard.core.decision import Reason
from guard.core.settings import Settings
from guard.core.turn import Terms, Turn
from guard.text.language import phrase_for
from guard.wire.dialect import Call

_CITE_NATIVELY = (
    "Answer only from the documents provided, and cite them. If they do not hold the answer, reply with "
    "exactly this and nothing else:\n"
)
_POINT = "\nThere is one exception: if the documents say whom to ask, add that after it, in one sentence."
_MOST_NAMED = 5
_LONGEST_NAMED = 400


def terms_of(call: Call, settings: Settings) -> Terms:
    """As they stand before the guard adds its own instruction."""
    return Terms(
        phrase=call.phrase or phrase_for(call.turn, settings.abstain),
        asked=call.asks_for_quote and not call.structured,
        keep=settings.citation.keep_quote or call.asks_for_quote or call.sealed,
        rewrite=call.asks_for_quote,
        trusts_history=not call.sealed,
        may_mend=not call.structured,
    )


def instruction_for(call: Call, case: Case, settings: Settings) -> str | None:
    """`case` is the request, assessed."""
    wanted = settings.mode == "enforce" and settings.citation.enabled and settings.citation.source == "model"
    if not wanted or not (needs_quote(call, case) or (call.keeps_instruction and call.takes_instruction)):
        return None
    phrase = case.terms.phrase
    if call.keeps_instruction:
        phrase = phrase_for(Turn(call.turn.typed[0]), settings.abstain)
    return (
        _CITE_NATIVELY + phrase if call.cites else instruction(phrase)
    ) + _POINT * settings.abstain.keep_pointer


def needs_quote(call: Call, case: Case) -> bool:
    """Whether the guard's instruction, if it is given, binds this reply."""
    return call.may_instruct and not case.turn.small_talk


def abstention_text(call: Call, terms: Terms, settings: Settings, pointer: str | None = None) -> str:
    """An app with a phrase of its own compares the whole reply with it."""
    more = () if call.phrase else (pointer, settings.abstain.contact)
    return "\n".join((terms.phrase, *filter(None, more)))


def complaint(case: Case, policy: Policy) -> str:
    """For `on_failure: retry`: what was wrong with the first draft."""
    citation, faithfulness = case.findings.citation, case.findings.faithfulness
    reason = decide(case.findings, policy).reason
    if reason is Reason.QUOTE_MISSING:
        problem = 'Your reply has no quote. Begin with the supporting sentence, as Quote: "<sentence>".'
    elif reason is Reason.QUOTE_NOT_FOUND and citation and not citation.located:
        wrong = (quote for quote, span in zip(citation.quotes, citation.spans, strict=True) if not span)
        problem = f"These quotes are not in the documents: {_named(wrong)}. Copy each quote word for word."
    elif reason is Reason.LITERAL_NOT_FOUND and case.findings.literals:
        named = _named(dict.fromkeys(literal.text for literal in case.findings.literals))
        problem = f"These are not in the documents: {named}. Copy links and names exactly, or omit them."
    elif reason is Reason.UNFAITHFUL and faithfulness and faithfulness.claims:
        claims = sorted(faithfulness.claims, key=lambda claim: -claim.risk)
        wrong = (claim.text for claim in claims if not claim.supported or claim is claims[0])
        problem = f"The documents do not support these statements: {_named(wrong)}. Correct or omit them."
    else:
        problem = "The documents do not support your reply."
    return (
        f"{problem} Write your whole reply again, in the form that was asked for, using only the documents. "
        "The user has seen neither your first reply nor this message, so do not mention them. If the "
        f"documents do not hold the answer, reply with exactly this and nothing else:\n{case.terms.phrase}"
    )


def _named(texts: Iterable[str]) -> str:
    return json.dumps([text[:_LONGEST_NAMED] for text in texts][:_MOST_NAMED], ensure_ascii=False)
