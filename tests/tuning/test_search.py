from dataclasses import replace

import numpy as np
from scipy.stats import norm

from guard.core.findings import Faithfulness, Findings, Relevance
from guard.core.settings import Settings
from guard.tuning.proposal import propose
from guard.tuning.sample import Case, Sample
from guard.tuning.search import Goal, choose

POLICY = Settings(faithfulness={"mode": "enforce"}).policy


def case(score, risk, faithful=True, **found):
    findings = Findings(relevance=Relevance(score, "s"), faithfulness=Faithfulness((), risk, "c"), **found)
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
