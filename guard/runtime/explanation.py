"""What the guard reads in one request, and what it would do before calling the upstream."""

from typing import Any

from starlette.datastructures import Headers

from guard.checks.case import Case
from guard.core.decide import is_doubtful
from guard.core.decision import Decision, Outcome, Reason
from guard.core.settings import Settings
from guard.pipeline.reading import Request, read_body, read_call
from guard.pipeline.telling import instruction_for, needs_quote, terms_of
from guard.runtime.library import Guard
from guard.wire.app import AppDialect
from guard.wire.bodies import Json
from guard.wire.dialect import Call, Dialect
from guard.wire.dialects import DIALECTS
from guard.wire.paths import values
from guard.wire.presets import with_preset

_ANTHROPIC_BLOCKS = ("document", "search_result", "tool_use", "tool_result", "image", "thinking")


def explanation(body: bytes, settings: Settings) -> dict[str, Any]:
    request = Request(Headers(), body)
    dialect = dialect_of(read_body(request, settings), settings)
    call = read_call(request, dialect, settings)
    case = Case(call.turn, terms_of(call, settings))
    decision: Decision | None = Decision(call.passes)
    if not call.passages_follow and not call.passes:
        with Guard(settings) as guard:
            record = guard.record(case).result()
        case, decision = Case(record.turn or call.turn, case.terms, findings=record.findings), record.decision
    turn, relevance = case.turn, case.findings.relevance
    scores = dict(enumerate(relevance.scores if relevance else ()))
    if decision and not call.passes and (decision.delivers or call.offers_tools):
        # It rests on the reply.
        decision = None
    return {
        "dialect": dialect.name,
        "recognised": call.passes is not Reason.UNRECOGNISED,
        "question": turn.question,
        "passages": [passage.text for passage in turn.passages],
        "scores": [scores.get(index) for index in range(len(turn.passages))],
        "facts": list(turn.facts),
        "min_score": settings.policy.min_score,
        "doubtful": is_doubtful(case.findings, settings.policy),
        "decision": decision.outcome if decision else None,
        "reason": decision.reason if decision else None,
        "would": _would(decision, call, case, settings),
    }


def dialect_of(body: Json, settings: Settings) -> Dialect:
    """A saved body has no path, so its shape has to tell."""
    if not settings.sees_prompts:
        return AppDialect(settings.app)
    if "input" in body and "messages" not in body:
        return DIALECTS["/responses"]
    blocks = values("$.messages[*].content[*].type", body)
    anthropic = "system" in body or any(kind in _ANTHROPIC_BLOCKS for kind in blocks)
    return DIALECTS["/messages" if anthropic else "/chat/completions"]


def _would(decision: Decision | None, call: Call, case: Case, settings: Settings) -> str:
    if decision and decision.outcome is Outcome.PASS:
        hint = " Give the passages in a guard object, or run `guard learn`."
        return f"pass it on unchecked ({decision.reason})." + hint * (decision.reason is Reason.UNRECOGNISED)
    if settings.mode == "off":
        return "forward it unchecked (mode: off)."
    if settings.mode == "shadow":
        noted = f"{decision.outcome} ({decision.reason})" if decision else "what the checks make of the reply"
        return f"change nothing (shadow mode), and record {noted}."
    if decision and decision.outcome is Outcome.ERROR:
        return f"reply with an error ({decision.reason})."
    if decision:
        return f'abstain ({decision.reason}) without calling the model: "{case.terms.phrase}"'
    if call.sealed:
        path = with_preset(settings.app).passages
        return f"call the app, and check its answer against its passages at {path}."
    if call.retrieves:
        return "call the model, and check its reply against what the provider retrieves."
    instructs = instruction_for(call, case, settings) and needs_quote(call, case)
    proof = " The gate is in doubt, so every statement must rest on the passages."
    asking = f"call the model{', asking for a quote,' * bool(instructs)} and check its reply."
    return asking + proof * is_doubtful(case.findings, settings.policy)
