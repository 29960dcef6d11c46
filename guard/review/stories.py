"""What the user got, and why, in one sentence."""

from guard.core.decide import is_doubtful
from guard.core.decision import Outcome, Reason, Remedy
from guard.core.findings import Check
from guard.core.record import Record

_BECAUSE = {
    Reason.NO_CONTEXT: "the request came with no passages",
    Reason.MODEL_ABSTAINED: "the model itself said that it did not know",
    Reason.QUOTE_MISSING: "the model gave no quote for its answer",
    Reason.QUOTE_NOT_FOUND: "what the answer rests on is not in the passages",
    Reason.LITERAL_NOT_FOUND: "a link, a contact or a name in code is not in the passages",
    Reason.UNRECOGNISED: "the guard found no question with passages in the request",
    Reason.SMALL_TALK: "the guard took it for small talk",
    Reason.TOOL_CALL: "it was a call to a tool",
    Reason.SIDE_CALL: "it was one of the app's side calls, such as for a title",
    Reason.CANNED_REPLY: "the app gave a reply that a person had written",
    Reason.DISABLED: "the guard was switched off",
    Reason.CHECK_FAILED: "a check could not run",
    Reason.OVERLOADED: "the guard was overloaded",
    Reason.TOO_LARGE: "the request or its reply was over a limit",
    Reason.BAD_REQUEST: "the request could not be read",
    Reason.CLIENT_LEFT: "the client left before the reply was ready",
}


def story(record: Record) -> str:
    said, found = _what_and_why(record), record.findings
    checked = record.decision.outcome in (Outcome.ANSWER, Outcome.ABSTAIN) and not found.declined
    if checked and found.relevance and is_doubtful(found, record.policy):
        score = f"score {found.relevance.score:.2f}, under {record.policy.min_score:.2f}"
        return f"{said.removesuffix('.')}; the gate was in doubt ({score}), so the reply had to prove itself."
    return said


def _what_and_why(record: Record) -> str:
    outcome, reason = record.decision.outcome, record.decision.reason
    if outcome is Outcome.ANSWER:
        return f"The user got {_answer(record)}."
    why = _why(record)
    if outcome is Outcome.PASS:
        how = "" if reason in (Reason.SMALL_TALK, Reason.TOOL_CALL) else " unchecked"
        return f"The user got the model's reply{how}, because {why}."
    if record.mode == "shadow" and reason is not Reason.UPSTREAM_ERROR:
        if outcome is Outcome.ERROR:
            return f"Shadow mode left the reply as it was, and could not judge it, because {why}."
        if record.findings.declined or reason is Reason.MODEL_ABSTAINED:
            also = "" if reason is Reason.MODEL_ABSTAINED else f"; the guard would have refused too, as {why}"
            return f"The user got the model's own refusal{also}."
        return (
            f"The user got this answer, as the mode is shadow; enforced, it would be refused, because {why}."
        )
    if record.delivered is not None:
        return f"The user got the start of this answer, and the rest was withheld, because {why}."
    if outcome is Outcome.ERROR:
        return f"The user got {'no reply' if reason is Reason.CLIENT_LEFT else 'an error'}, because {why}."
    if (mend := record.findings.mend) and mend.kind is Remedy.TRIM:
        why += f", and a trim would have {'lost a step' if mend.loses_step else 'left no answer'}"
    draft = " and never saw the draft" if record.answer and not record.findings.declined else ""
    return f"The user got a refusal{draft}, because {why}."


def _answer(record: Record) -> str:
    found, policy = record.findings, record.policy
    if mended := record.decision.mended:
        how = f"its unsupported words {'left out' if mended is Remedy.TRIM else 'marked as unverified'}"
        shadow = f"this answer unchanged, as the mode is shadow; enforced, it would have {how}"
        return shadow if record.mode == "shadow" else f"this answer with {how}"
    if found.faithfulness and found.faithfulness.risk > policy.max_risk:
        return f"this answer although {_risk(record)}, because faithfulness is only monitored"
    if found.failed:
        return f"this answer although the {' and '.join(found.failed)} check could not run"
    ran = {
        Check.GATE: found.relevance,
        Check.CITATION: found.citation,
        Check.FAITHFULNESS: found.faithfulness,
    }
    if not any(ran.values()):
        return "this answer, on which no check was run"
    second = ", at the model's second try" if found.retried else ""
    rest = "" if found.faithfulness else "; its claims were not checked"
    return f"this answer{second}, because no check stopped it{rest}"


def _why(record: Record) -> str:
    found, reason = record.findings, record.decision.reason
    if reason is Reason.LOW_RELEVANCE and found.relevance:
        score, least = found.relevance.score, record.policy.min_score
        return f"the passages are not about the question (score {score:.2f}, where {least:.2f} is needed)"
    if reason is Reason.UNFAITHFUL and found.faithfulness:
        return _risk(record)
    if reason is Reason.UPSTREAM_ERROR:
        status = record.upstream_status
        if status and status >= 300:
            return f"the upstream replied with status {status}"
        return (
            f"the upstream's reply (status {status}) was broken or held an error"
            if status
            else "the upstream failed"
        )
    if reason is Reason.CHECK_FAILED and found.failed:
        return f"the {' and '.join(found.failed)} check could not run"
    return _BECAUSE.get(reason or Reason.DISABLED, f"of {reason}".replace("_", " "))


def _risk(record: Record) -> str:
    assert record.findings.faithfulness
    risk, limit = record.findings.faithfulness.risk, record.policy.max_risk
    return f"a claim looks unsupported (risk {risk:.2f}, over the limit of {limit:.2f})"
