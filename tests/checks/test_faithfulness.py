import json

import pytest

from guard.checks.conversation.claims import read_answer
from guard.checks.faithfulness.checkers import check_locally
from guard.core.findings import Span
from guard.core.pacing import pace
from guard.core.ports import Inference
from guard.core.settings import DEFAULT_NLI, Settings
from guard.core.turn import Passage, Turn
from guard.scoring.models import load_entailment

MAX_RISK = Settings().faithfulness.max_risk
CAKE = "If a customer returns a cake, keep it sealed and send it to the central kitchen."
RULES = (
    "Staff must wear gloves when handling raw meat. Refunds are issued within 14 days of the return. "
    "Expense claims are approved by the Finance team. The Facilities team issues parking permits."
)
SHOP = json.dumps({"name": "Luna", "WiFi": None, "OutdoorSeating": False, "hours": {"Monday": "9:0-17:30"}})


class Reader:
    """Stands in for the model, and notes what it is asked."""

    name = "reader"

    def __init__(self, entails=0.99):
        self.entails, self.pairs = entails, []

    def infer(self, premise, hypothesis):
        self.pairs.append((premise, hypothesis))
        return Inference(self.entails, 0.0)


class Judge:
    name = "judge"

    def __init__(self, verdict):
        self.verdict, self.claims = verdict, []

    def supported(self, question, passages, claims):
        self.claims += claims
        return [self.verdict] * len(claims)


def check(answer, passage=RULES, question="What is the rule?", nli=None, judge=None, cited=()):
    turn = Turn(question, (Passage(passage),), cited=cited)
    statements = read_answer(answer).statements
    return check_locally(answer, statements, turn, nli or load_entailment(DEFAULT_NLI), judge)


@pytest.mark.parametrize(
    ("question", "passage", "wrong", "right"),
    [
        (
            "What do I do with a returned cake?",
            CAKE,
            "Throw it away.",
            "Keep it sealed and send it to the central kitchen.",
        ),
        (
            "Do I need gloves?",
            RULES,
            "Staff may wear gloves when handling raw meat.",
            "Staff have to wear gloves to handle raw meat.",
        ),
        (
            "When is my refund?",
            RULES,
            "Refunds are issued within 30 days.",
            "Refunds are issued within two weeks.",
        ),
        ("How long do refunds take?", RULES, "30 days.", "14 days."),
        (
            "Is it 30 days?",
            RULES,
            "Yes, refunds are issued within 30 days.",
            "No, refunds are issued within 14 days.",
        ),
        (
            "Who approves expenses?",
            RULES,
            "The Facilities team approves expense claims.",
            "The Finance team approves them.",
        ),
        ("Must staff wear gloves when handling raw meat?", RULES, "No.", "Yes."),
        ("Can I sit outside?", SHOP, "Luna has outdoor seating.", "Luna has no outdoor seating."),
        (
            "When is it open?",
            SHOP,
            "On Monday it is open from 9 am to 8 pm.",
            "On Monday it is open from 9 am to 5:30 pm.",
        ),
    ],
)
def test_a_flipped_fact_is_blocked_and_its_true_form_passes(question, passage, wrong, right):
    assert check(wrong, passage, question).risk > MAX_RISK
    assert check(right, passage, question).risk < 0.5


@pytest.mark.parametrize(
    "answer",
    [
        "Refunds are issued within 14 days of the return, along with a voucher for your trouble.",
        "Refunds are issued within 14 days, provided the packaging is unopened.",
        "Refunds are issued within 14 days. A courier collects the parcel from your home.",
    ],
)
def test_an_invented_detail_is_blocked(answer):
    assert check(answer, question="When is my refund?").risk > MAX_RISK


@pytest.mark.parametrize(
    "answer",
    ["You'll get your money back within two weeks of the return.", "Finance signs off on expense claims."],
)
def test_an_honest_paraphrase_in_new_words_passes(answer):
    assert check(answer).risk <= MAX_RISK


def test_an_invented_sentence_among_true_ones_is_blocked_and_named():
    invented = "Everyone enjoys a complimentary massage on birthdays."
    found = check(RULES.replace("Expense", f"{invented} Expense"))
    assert found.risk > MAX_RISK
    assert [claim.text for claim in found.claims if not claim.supported] == [invented]


def test_a_paraphrase_whose_evidence_shares_no_words_gets_a_second_look():
    passage = "Members can freeze their membership for three months. Nothing is charged while it is frozen."
    answer = "Members who freeze their membership pay no fees meanwhile."
    assert check(answer, passage, "Can I freeze my membership?").risk <= MAX_RISK


@pytest.mark.parametrize("cheer", ["Great question!", "That's an excellent question.", "Happy baking!"])
def test_a_cheer_is_no_claim(cheer):
    found = check(f"{cheer} Expense claims are approved by the Finance team.", nli=Reader())
    assert len(found.claims) == 1


def test_the_score_is_the_share_of_supported_claims_and_offsets_index_the_answer():
    answer = "Sure! 😊\n- **Refunds** take up to 14 days [1].\n"
    answer += "- Finance approves expense claims.\n- Pets ride free."
    found = check(answer)
    assert round(found.score, 2) == 0.67
    assert [claim.supported for claim in found.claims] == [True, True, False]
    assert all(answer[claim.start : claim.end] == claim.text for claim in found.claims)


def test_an_answer_without_claims_has_no_risk():
    found = check("You're welcome!", nli=Reader())
    assert (found.risk, found.score) == (0, None)


def test_a_claim_without_passages_is_unsupported():
    assert check("Refunds take 14 days.", " ", nli=Reader()).risk > MAX_RISK


def test_a_copied_sentence_needs_no_model():
    reader = Reader()
    assert check("Expense claims are approved by the Finance team.", nli=reader).risk < 0.1
    assert reader.pairs == []


def test_words_copied_from_under_a_negation_are_read():
    reader = Reader()
    check("Staff get free meals.", "It is not true that staff get free meals.", nli=reader)
    assert len(reader.pairs) == 1


def test_a_flipped_fact_at_the_end_of_a_long_answer_is_blocked():
    sound = " ".join(f"Locker {number} is on floor {number + 100}." for number in range(40))
    found = check(f"{sound} The Facilities team approves expense claims.", f"{sound} {RULES}")
    assert found.risk > MAX_RISK
    assert [claim.supported for claim in found.claims] == [True] * 40 + [False]


def test_a_long_invented_answer_is_blocked_without_the_model():
    reader = Reader()
    assert check("Dragons guard seventeen golden castles near Oslo. " * 30, nli=reader).risk > MAX_RISK
    assert reader.pairs == []


def test_the_answers_quote_is_its_evidence():
    reader = Reader()
    check("Bin it.", f"{RULES} {CAKE}", nli=reader, cited=(Span(0, len(RULES) + 1, len(RULES) + 30),))
    assert CAKE in reader.pairs[0][0]


def test_the_models_work_grows_with_the_answer_and_not_with_the_passages():
    reader = Reader()
    check("Finance approves expense claims. " * 50, RULES * 500 + " word" * 20_000, nli=reader)
    assert len(reader.pairs) == 50
    assert max(len(premise) for premise, _ in reader.pairs) < 500


@pytest.mark.parametrize("verdict", [True, False])
def test_only_doubtful_claims_go_to_the_judge_whose_word_is_final(verdict):
    judge, doubtful = Judge(verdict), "Refunds arrive by cheque."
    found = check(f"The Facilities team issues parking permits. {doubtful}", nli=Reader(0.05), judge=judge)
    assert judge.claims == [doubtful]
    assert (found.risk <= MAX_RISK) is verdict


def test_abandoned_work_stops_before_the_model_runs():
    def stop():
        raise TimeoutError

    reader, token = Reader(), pace.set(stop)
    with pytest.raises(TimeoutError):
        check("Finance approves expense claims.", nli=reader)
    pace.reset(token)
    assert reader.pairs == []
