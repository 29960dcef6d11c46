from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from guard.core.findings import Faithfulness, Findings, Relevance
from guard.core.settings import Settings
from guard.tuning.proposal import propose
from guard.tuning.sample import Case, Sample
from guard.tuning.search import Goal, choose
from guard.tuning.wording import describe

POLICY = Settings(faithfulness={"mode": "enforce"}).policy


def case(score, risk, faithful=True, plausible=False, **found):
    findings = Findings(
        relevance=Relevance(score, "s", plausible=plausible),
        faithfulness=Faithfulness((), risk, "c"),
        **found,
    )
    return Case("id", "q", findings, True, faithful, frozenset({"answerable", "faithful"}))


def test_the_joint_policy_keeps_within_one_budget():
    draw, rates = np.random.default_rng(0), []
    for _ in range(100):
        cases = list(map(case, draw.normal(size=200), draw.random(200)))
        min_score, max_risk = choose(Sample("", cases), Goal("joint", 0.1), POLICY).thresholds
        rates.append(1 - norm.sf(min_score) * max_risk)
    assert sum(rate > 0.1 for rate in rates) <= 9
    assert np.mean(rates) > 0.05


def test_the_hallucination_budget_is_kept():
    draw, rates = np.random.default_rng(0), []
    for _ in range(100):
        risks = draw.random(500)
        cases = list(map(case, draw.normal(size=500), risks, draw.random(500) > risks**4))
        if (choice := choose(Sample("", cases), Goal("hallucination", 0.1), POLICY)).certified:
            rates.append(choice.thresholds[1] ** 4 / 5)
    assert len(rates) > 90
    assert sum(rate > 0.1 for rate in rates) <= 9
    assert np.mean(rates) > 0.03


@pytest.mark.parametrize("plausible", [True, None])
def test_a_threshold_that_doubt_gets_past_certifies_nothing_about_the_answers_below_it(plausible):
    """Only the score tells the unfaithful answers from the others."""
    cases = [case(n, 0.1, faithful=n >= 100, plausible=plausible) for n in range(400)]
    sample, goal = Sample("", cases), Goal("hallucination", 0.1)
    assert choose(sample, goal, replace(POLICY, verifies=False)).certified
    assert not choose(sample, goal, POLICY).certified


def test_in_doubt_the_gates_bound_is_the_hard_gates_and_the_joint_one_counts_what_is_refused():
    draw = np.random.default_rng(0)
    cases = [case(draw.normal(), draw.random(), plausible=draw.random() < 0.7) for _ in range(400)]
    sample, hard = Sample("", cases), replace(POLICY, verifies=False)
    assert choose(sample, Goal("gate", 0.05), POLICY) == choose(sample, Goal("gate", 0.05), hard)
    doubting, strict = (propose(sample, Goal("joint", 0.1), policy) for policy in (POLICY, hard))
    assert doubting.tables["proposed"].yes_abstained == doubting.choice.errors
    assert doubting.proposed.min_score > strict.proposed.min_score


def test_a_result_that_switches_a_check_off_says_so():
    def off(cases, goal):
        proposal = propose(Sample("", cases), goal, POLICY)
        assert describe(proposal).count("switch") == len(proposal.switched_off)
        return proposal.as_json()["switched_off"]

    fair = [case(n, 0.0) for n in range(100)]
    unfair = replace(case(50, 0.0), answerable=False)
    assert off([*fair, unfair], Goal("gate", 0.05)) == ["gate"]
    assert off([*fair, unfair, replace(case(-5, 0.0), answerable=False)], Goal("gate", 0.05)) == []
    assert off(fair, Goal("gate", 0.05)) == []
    # A judge's risks are 0 or 1, and it faults more good answers than the budget allows.
    assert off(fair + [case(50, 1.0)] * 20, Goal("joint", 0.05)) == ["faithfulness"]


def test_labels_on_delivered_answers_never_loosen_the_policy_that_delivered_them():
    sample = Sample("", [case(n, n / 1000) for n in range(100)], loosest=(10, 0.09))
    assert choose(sample, Goal("hallucination", 0.1), POLICY).thresholds == (10, 0.09)


def test_the_models_refusals_and_unknown_drafts_spend_the_joint_budget_but_not_the_gates():
    fine = [case(n, 0.1) for n in range(100)]
    for lost in (case(50, 0.1, declined=True), replace(case(50, 0.1), drafted=False)):
        sample = Sample("", fine + [lost] * 10)
        assert choose(sample, Goal("gate", 0.05), POLICY).certified
        joint = propose(sample, Goal("joint", 0.05), POLICY)
        assert (joint.choice.certified, joint.choice.errors, joint.proposed) == (False, 10, None)
        assert any("over the budget" in note for note in joint.notes)


def test_the_replay_makes_the_errors_that_the_search_counted():
    draw = np.random.default_rng(0)
    cases = list(map(case, np.round(draw.normal(size=400), 1), np.round(draw.random(400), 2)))
    proposal = propose(Sample("", cases), Goal("joint", 0.1), POLICY)
    assert proposal.tables["proposed"].yes_abstained == proposal.choice.errors > 0
