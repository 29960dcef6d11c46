"""Where every request is labelled, nothing is left to estimate."""

import random

import pytest
from pytest import approx

from guard.core.decision import REASONS, Outcome, Reason
from guard.core.labels import Source
from guard.rates.report import RATES

both = pytest.mark.parametrize("log", ["sqlite", "postgresql"], indirect=True)
by_queue_and_script = pytest.mark.parametrize("queued", [True, False])


@both
@by_queue_and_script
def test_in_shadow_a_gated_question_that_the_model_declined_is_no_delivered_answer(log, queued):
    log.label(log.add(66, mode="shadow", risk=0), queued=queued, answerable=True, faithful=True)
    log.label(
        log.add(22, Reason.MODEL_ABSTAINED, mode="shadow", declined=True), queued=queued, answerable=False
    )
    log.label(
        log.add(13, Reason.LOW_RELEVANCE, mode="shadow", declined=True), queued=queued, answerable=False
    )
    log.label(
        log.add(3, Reason.LOW_RELEVANCE, mode="shadow"), queued=queued, answerable=False, faithful=False
    )
    rate = log.rates().hallucination
    assert (rate.estimate, rate.labels) == (approx(3 / 69), 69)
    assert rate.low < rate.estimate < rate.high


@by_queue_and_script
def test_in_shadow_gated_refusals_need_no_word_on_their_faithfulness(log, queued):
    log.label(log.add(40, mode="shadow", risk=0), queued=queued, answerable=True, faithful=True)
    for refusals in (5, 5, 7):
        gated = log.add(refusals, Reason.LOW_RELEVANCE, mode="shadow", declined=True)
        log.label(gated, queued=queued, answerable=False)
        invented = log.add(1, Reason.LOW_RELEVANCE, mode="shadow", risk=1)
        log.label(invented, queued=queued, answerable=False, faithful=False)
    rates = log.rates()
    assert (rates.hallucination.estimate, rates.hallucination.labels_needed) == (approx(3 / 43), 0)
    assert rates.hallucination_if_enforced.estimate == 0


@by_queue_and_script
def test_passages_that_hold_the_answer_imply_documents_that_do(log, queued):
    log.label(log.add(46), queued=queued, answerable=True)
    refused = log.add(25, Reason.LOW_RELEVANCE)
    log.label(refused[:2], queued=queued, answerable=True)
    log.label(refused[2:3], queued=queued, answerable=False, in_documents=True)
    log.label(refused[3:], queued=queued, answerable=False, in_documents=False)
    assert log.rates().false_abstention_in_documents.estimate == approx(3 / 49)


def test_implied_yeses_alone_say_nothing_of_the_documents(log):
    log.label(log.add(40), answerable=True)
    log.label(log.add(5, Reason.LOW_RELEVANCE), answerable=True)
    log.label(refused := log.add(20, Reason.LOW_RELEVANCE), answerable=False)
    rate = log.rates().false_abstention_in_documents
    assert (rate.estimate, rate.labels_needed) == (None, 3)
    log.label(refused[:1], in_documents=True)
    log.label(refused[1:4], in_documents=False)
    # The four that were asked speak for the twenty.
    assert log.rates().false_abstention_in_documents.estimate == approx((5 + 5) / 50)


def test_small_talk_reaches_users_but_is_no_question(log):
    log.label(log.add(20), answerable=True, faithful=True)
    log.label(log.add(5, Reason.SMALL_TALK), answerable=False, faithful=False)
    rates = log.rates()
    assert rates.hallucination.estimate == approx(5 / 25)
    assert rates.table.missed_abstention == 0


def test_small_talk_that_was_never_drawn_asks_for_no_labels(log):
    log.label(log.add(20), faithful=False)
    log.add(50, Reason.SMALL_TALK, audited=False, chance=0)
    rate = log.rates().hallucination
    assert (rate.estimate, rate.low > 0.8) == (1, True)


def _request(dice, mode):
    reason = dice.choice(
        [None, None, None, Reason.SMALL_TALK, Reason.UPSTREAM_ERROR, *REASONS[Outcome.ABSTAIN]]
    )
    refused = reason in REASONS[Outcome.ABSTAIN]
    gated = reason in (Reason.NO_CONTEXT, Reason.LOW_RELEVANCE)
    declined = reason is Reason.MODEL_ABSTAINED or (gated and mode == "shadow" and dice.random() < 0.6)
    let_out = mode == "enforce" and (
        reason is Reason.UPSTREAM_ERROR or (reason is Reason.UNFAITHFUL and dice.random() < 0.5)
    )
    answerable = dice.random() < (0.3 if refused else 0.8)
    return {
        "reason": reason,
        "declined": declined,
        "let_out": let_out,
        "refused": refused,
        "question": refused or reason is None,
        "got": reason in (None, Reason.SMALL_TALK)
        or let_out
        or (refused and mode == "shadow" and not declined),
        "answerable": answerable,
        "in_documents": answerable or dice.random() < 0.3,
        "faithful": dice.random() < 0.8,
    }


def _share(requests, of):
    return approx(sum(map(of, requests)) / len(requests)) if requests else None


@pytest.mark.parametrize("seed", range(12))
def test_on_any_fully_labelled_log_every_rate_is_the_plain_count(log, seed):
    dice = random.Random(seed)
    mode, queued = ("enforce", "shadow")[seed % 2], seed % 3 > 0
    requests = [_request(dice, mode) for _ in range(dice.choice([4, 12, 60]))]
    for one in (requests := [one for one in requests if one["question"] or one["got"]]):
        how = {
            "risk": dice.choice([None, 0, 1]),
            "age": dice.randrange(5) * 3600,
            "declined": one["declined"],
        }
        ids = log.add(1, one["reason"], mode=mode, delivered="The start" if one["let_out"] else None, **how)
        # People say only what they are asked, and the judge sees some and is often wrong.
        said = {"faithful": one["faithful"]} if one["got"] else {}
        if one["question"]:
            said |= {
                "answerable": one["answerable"],
                "in_documents": None if one["answerable"] else one["in_documents"],
            }
        log.label(ids, queued=queued, **said)
        if dice.random() < 0.5:
            log.label(ids, Source.JUDGE, answerable=dice.random() < 0.5, faithful=dice.random() < 0.5)

    got, questions = ([one for one in requests if one[key]] for key in ("got", "question"))
    counted = {
        "hallucination": _share(got, lambda one: not one["faithful"]),
        "hallucination_if_enforced": _share(
            [one for one in got if mode == "enforce" or not one["refused"]], lambda one: not one["faithful"]
        ),
    }
    for suffix, verdict in (("", "answerable"), ("_in_documents", "in_documents")):
        for name, truth in (("false", True), ("correct", False)):
            among = [one for one in questions if one[verdict] is truth]
            counted[f"{name}_abstention{suffix}"] = _share(among, lambda one: one["refused"])
    rates = {name: getattr(log.rates().by_source[Source.PERSON], name) for name in RATES}
    assert {name: rate.estimate for name, rate in rates.items()} == counted
    assert {rate.labels_needed for rate in rates.values()} == {0}
