from dataclasses import replace

import pytest

from guard.core.decide import Policy, choose, decide, faulty_places, remedy, withholds_aside
from guard.core.decision import Decision, Outcome, Reason, Remedy
from guard.core.findings import (
    Check,
    Citation,
    Claim,
    Faithfulness,
    Findings,
    Mend,
    Place,
    Relevance,
    Span,
    answer_risk,
)

POLICY = Policy(min_score=0, max_risk=0.5, enforced=tuple(Check))
LOW, RISKY = Relevance(-0.1, "scorer"), Faithfulness((), 0.6, "checker")
FAULTS = [
    (Findings(no_context=True), Check.GATE, Reason.NO_CONTEXT),
    (Findings(relevance=LOW), Check.GATE, Reason.LOW_RELEVANCE),
    (Findings(citation=Citation((), ())), Check.CITATION, Reason.QUOTE_MISSING),
    (Findings(citation=Citation(("a", "b"), (Span(0, 0, 1), None))), Check.CITATION, Reason.QUOTE_NOT_FOUND),
    (Findings(faithfulness=RISKY), Check.FAITHFULNESS, Reason.UNFAITHFUL),
]


@pytest.mark.parametrize(("found", "check", "reason"), FAULTS)
def test_a_fault_abstains_only_while_its_check_is_enforced(found, check, reason):
    assert (decide(found, POLICY).outcome, decide(found, POLICY).reason) == (Outcome.ABSTAIN, reason)
    assert decide(found, replace(POLICY, enforced=tuple(set(Check) - {check}))).outcome is Outcome.ANSWER


def test_a_score_on_the_threshold_passes():
    found = Findings(relevance=Relevance(0, "scorer"), faithfulness=Faithfulness((), 0.5, "checker"))
    assert decide(found, POLICY).outcome is Outcome.ANSWER


def test_the_earliest_check_gives_the_reason():
    found = Findings(relevance=LOW, declined=True, citation=Citation((), ()), faithfulness=RISKY)
    assert decide(found, POLICY).reason is Reason.LOW_RELEVANCE
    assert decide(replace(found, relevance=None), POLICY).reason is Reason.MODEL_ABSTAINED


@pytest.mark.parametrize("check", Check)
def test_a_broken_check_is_an_error_unless_it_fails_open_or_only_monitors(check):
    found = Findings(failed=(check,))
    assert (decide(found, POLICY).outcome, decide(found, POLICY).delivers) == (Outcome.ERROR, False)
    assert decide(found, replace(POLICY, fail_open=(check,))).delivers
    assert decide(found, replace(POLICY, enforced=())).delivers


def test_tool_calls_and_small_talk_pass():
    assert decide(Findings(calls_tool=True), POLICY).reason is Reason.TOOL_CALL
    assert decide(Findings(small_talk=True), POLICY).reason is Reason.SMALL_TALK


def test_what_a_later_check_finds_never_turns_an_error_into_an_abstention():
    found = Findings(failed=(Check.GATE,), declined=True, citation=Citation((), ()), faithfulness=RISKY)
    assert decide(found, POLICY).reason is Reason.CHECK_FAILED


def test_a_fault_in_the_draft_is_retried_once_where_the_policy_says_so():
    retrying, risky = replace(POLICY, on_failure="retry"), Findings(faithfulness=RISKY)
    assert (remedy(risky, retrying), remedy(risky, POLICY)) == (Remedy.RETRY, None)
    hopeless = (replace(risky, retried=True), replace(risky, relevance=LOW), Findings(declined=True))
    assert [remedy(found, retrying) for found in hopeless] == [None] * 3


def claims(*risks):
    made = tuple(Claim("a", 10 * at, 10 * at + 5, risk < 0.5, risk) for at, risk in enumerate(risks))
    return Faithfulness(made, answer_risk(risks), "checker")


def test_as_few_claims_are_at_fault_as_will_bring_the_risk_within_the_limit():
    found = Findings(faithfulness=claims(0.45, 0.9, 0.45, 0.1))
    assert sorted(place.start for place in faulty_places(found, POLICY)) == [10, 20]
    assert faulty_places(found, replace(POLICY, enforced=(Check.LITERALS,))) == []


def test_a_mend_stands_only_if_it_reaches_every_fault_and_leaves_an_answer():
    trimming, mend = replace(POLICY, on_failure="trim"), Mend(Remedy.TRIM, (Place(10, 15),), answers=True)
    found = Findings(faithfulness=claims(0.4, 0.9), mend=mend)
    assert decide(found, trimming) == Decision(None, Remedy.TRIM)
    refused = [
        decide(found, POLICY),
        decide(found, replace(trimming, max_risk=0.3)),
        decide(replace(found, mend=replace(mend, answers=False)), trimming),
        decide(replace(found, mend=replace(mend, loses_step=True)), trimming),
    ]
    assert refused == [Decision(Reason.UNFAITHFUL)] * 4
    assert decide(replace(found, citation=Citation((), ())), trimming) == Decision(Reason.QUOTE_MISSING)
    assert trimming.version != POLICY.version


def test_among_drafts_a_broken_check_comes_first_and_then_the_first_to_pass():
    drafts = {0: Findings(faithfulness=RISKY), 1: Findings(), 2: Findings()}
    assert choose(drafts, POLICY) == 1
    assert choose(drafts | {3: Findings(failed=(Check.CITATION,))}, POLICY) == 3


def test_text_beside_a_tool_call_answers_to_every_check_but_the_gate():
    call = Findings(calls_tool=True, relevance=LOW, failed=(Check.GATE,))
    assert not withholds_aside(call, POLICY)
    assert withholds_aside(replace(call, faithfulness=RISKY), POLICY)


def test_text_beside_a_tool_call_must_prove_itself_in_doubt():
    policy = replace(POLICY, enforced=(Check.GATE, Check.CITATION), verifies=True)
    call = Findings(calls_tool=True, relevance=replace(LOW, plausible=True))
    assert not withholds_aside(call, policy)
    assert withholds_aside(replace(call, faithfulness=RISKY), policy)
