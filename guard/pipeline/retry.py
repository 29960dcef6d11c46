"""`on_failure: retry`: what the model is told about its first draft."""

import json
from collections.abc import Iterable

from guard.core.decision import Reason
from guard.core.findings import Findings

_MOST_NAMED = 5
_LONGEST_NAMED = 400


def complaint(reason: Reason | None, found: Findings, phrase: str) -> str | None:
    """None where asking again could not help."""
    citation, faithfulness = found.citation, found.faithfulness
    if reason is Reason.QUOTE_MISSING:
        problem = 'Your reply has no quote. Begin with the supporting sentence, as Quote: "<sentence>".'
    elif reason is Reason.QUOTE_NOT_FOUND and citation and not citation.located:
        wrong = (quote for quote, span in zip(citation.quotes, citation.spans, strict=True) if not span)
        problem = f"These quotes are not in the documents: {_named(wrong)}. Copy each quote word for word."
    elif reason is Reason.QUOTE_NOT_FOUND:
        problem = "The documents do not support your reply."
    elif reason is Reason.UNFAITHFUL and faithfulness and faithfulness.claims:
        claims = sorted(faithfulness.claims, key=lambda claim: -claim.risk)
        wrong = (claim.text for claim in claims if not claim.supported or claim is claims[0])
        problem = f"The documents do not support these statements: {_named(wrong)}. Correct or omit them."
    else:
        return None
    return (
        f"{problem} Write your whole reply again, in the form that was asked for, using only the documents. "
        "The user has seen neither your first reply nor this message, so do not mention them. If the "
        f"documents do not hold the answer, reply with exactly this and nothing else:\n{phrase}"
    )


def _named(texts: Iterable[str]) -> str:
    return json.dumps([text[:_LONGEST_NAMED] for text in texts][:_MOST_NAMED], ensure_ascii=False)
