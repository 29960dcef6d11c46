import json

import pytest

from guard import Guard
from guard.checks.conversation.statements import split_answer
from guard.checks.faithfulness.local import check_locally
from guard.checks.faithfulness.windows import windows_of
from guard.core.pacing import pace
from guard.core.settings import DEFAULT_CHECKER, STOCK_NLI, Settings
from guard.core.turn import Passage, Turn
from guard.core.weighing import BASELESS, Mark, Verdict
from guard.scoring.models import load_checker, load_embedder
from tests.support.models import Blind

MAX_RISK = Settings().faithfulness.max_risk
CAKE = "If a customer returns a cake, keep it sealed and send it to the central kitchen."
RULES = (
    "Staff must wear gloves when handling raw meat. Refunds are issued within 14 days of the return. "
    "Expense claims are approved by the Finance team. The Facilities team issues parking permits."
)
SHOP = json.dumps({"name": "Luna", "WiFi": None, "OutdoorSeating": False, "hours": {"Monday": "9:0-17:30"}})


def check(answer, passage=RULES, question="What is the rule?", checker=None):
    turn, checker = Turn(question, (Passage(passage),)), checker or load_checker(DEFAULT_CHECKER)
    return check_locally(answer, list(split_answer(answer)), turn, checker, load_embedder())


def brief_of(answer, passage, question="What is the rule?", checker=None):
    check(answer, passage, question, checker := checker or Blind())
    return checker.briefs[-1]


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
        (
            "When is it open?",
            SHOP,
            "On Monday it is open from 9 am to 8 pm.",
            "On Monday it is open from 9 am to 5:30 pm.",
        ),
    ],
)
def test_a_flipped_fact_is_risky_and_its_true_form_is_not(question, passage, wrong, right):
    assert check(wrong, passage, question).risk > 0.75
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


def test_a_paraphrase_whose_evidence_shares_no_words_passes():
    passage = "Members can freeze their membership for three months. Nothing is charged while it is frozen."
    answer = "Members who freeze their membership pay no fees meanwhile."
    assert check(answer, passage, "Can I freeze my membership?").risk <= MAX_RISK


@pytest.mark.parametrize("cheer", ["Great question!", "That's an excellent question.", "Happy baking!"])
def test_a_cheer_is_no_claim(cheer):
    found = check(f"{cheer} Expense claims are approved by the Finance team.")
    assert len(found.claims) == 1


def test_the_score_is_the_share_of_supported_claims_and_offsets_index_the_answer():
    answer = "Sure! 😊\n- **Refunds** take up to 14 days [1].\n"
    answer += "- Finance approves expense claims.\n- Pets ride free."
    found = check(answer)
    assert round(found.score, 2) == 0.67
    assert [claim.supported for claim in found.claims] == [True, True, False]
    assert all(answer[claim.start : claim.end] == claim.text for claim in found.claims)


def test_an_answer_without_claims_has_no_risk():
    found = check("You're welcome!")
    assert (found.risk, found.score) == (0, None)


def test_a_claim_without_passages_is_unsupported():
    assert check("Refunds take 14 days.", " ").risk > MAX_RISK


def test_a_flipped_fact_at_the_end_of_a_long_answer_is_blocked():
    sound = " ".join(f"Locker {number} is on floor {number + 100}." for number in range(12))
    found = check(f"{sound} Refunds are issued within 60 days.", f"{sound} {RULES}")
    assert found.risk > MAX_RISK
    assert [claim.supported for claim in found.claims] == [True] * 12 + [False]


def test_a_claims_risk_does_not_depend_on_the_claims_after_it():
    first = "Finance signs off on expense claims."
    assert check(first).claims[0] == check(f"{first} Pets ride free.").claims[0]


@pytest.mark.parametrize(("total", "blocked"), [("$43", False), ("$49", True)])
def test_a_right_sum_passes_and_a_wrong_one_does_not(total, blocked):
    prices = "A day pass costs $15 for an adult and $13 for a student."
    found = check(f"That comes to {total}.", prices, "How much for two adults and a student?")
    assert (found.risk > MAX_RISK) is blocked


def test_an_answer_in_another_language_is_read_by_its_meaning():
    right, wrong = (
        "Die Erstattung erfolgt innerhalb von 14 Tagen.",
        "Die Erstattung erfolgt innerhalb von 45 Tagen.",
    )
    assert (
        check(right).risk
        <= MAX_RISK
        < min(check(wrong).risk, check("Hunde dürfen mit ins Büro kommen.").risk)
    )
    assert check(right).checker == load_embedder().name


def test_any_nli_model_works_as_the_checker():
    risks = [
        check(f"Refunds are issued within {time}.", checker=load_checker(STOCK_NLI)).risk
        for time in ("two weeks", "30 days")
    ]
    assert risks[0] < 0.5 < MAX_RISK < risks[1]


def test_evidence_is_chosen_by_meaning_where_no_word_is_shared():
    checker = Blind()
    checker.vectors = load_checker(DEFAULT_CHECKER).vectors
    passage = "# Printers\nToner is kept upstairs.\n# Time off\nA manager must approve each vacation."
    assert "vacation" in brief_of("Your boss okays holidays.", passage, "Who?", checker).evidence[0]


def test_a_rule_is_shown_with_its_heading_and_its_condition():
    filler = "The canteen serves soup daily. " * 40
    passage = (
        f"# Contractors\n{filler}Laptops may be taken home. That needs a signed form.\n# Staff\n{filler}"
    )
    shown = brief_of("You may take laptops home.", passage).evidence[0]
    assert shown.startswith("Contractors:")
    assert shown.endswith("That needs a signed form.")


def test_the_users_figure_is_marked_as_theirs_and_is_no_evidence():
    brief = brief_of("Refunds take 90 days.", RULES, "I was told 90 days. True?")
    assert Mark.TYPED in [mark for start, end, mark in brief.marks if brief.claim[start:end] == "90"]
    assert "90" not in " ".join(brief.evidence)


def test_wrapped_lines_are_one_sentence_and_code_is_read_by_statement():
    wrapped = "The cache is kept in your home folder, and entries are removed after\nthirty days without use."
    code = "def first():\n    pass\ndef second():\n    pass\n```\n\nThat defines both."
    assert next(windows_of(wrapped, 0)).lines[1:] == (wrapped.replace("\n", " "),)
    assert next(windows_of("Read the\n[policy](policy.md) first.", 0)).text == "Read the policy first."
    assert next(windows_of(code, 0)).lines[1:] == (
        "def first(): pass",
        "def second(): pass",
        "That defines both.",
    )


@pytest.mark.parametrize(
    ("answer", "refuted"),
    [
        ("Refunds are issued within 14 weeks.", True),
        ("Two returns take 14 + 14 = 30 days.", True),
        ("Refunds are issued within two weeks.", False),
        ("Two returns take 14 + 14 = 28 days.", False),
    ],
)
def test_a_figure_in_another_unit_or_a_miscounted_sum_is_blocked_by_rule(answer, refuted):
    assert (Mark.REFUTED in [each.mark for each in brief_of(answer, RULES).marks]) is refuted
    assert not refuted or check(answer).risk > MAX_RISK


def test_an_unexplained_figure_is_taken_for_a_wrong_sum_only_in_the_passages_own_unit():
    assert brief_of("That comes to 93 days.", RULES).marks[-1].mark == Mark.MISCALCULATED
    assert brief_of("That comes to 93 MB.", RULES).marks[-1].mark == Mark.UNEXPLAINED


def test_a_number_in_example_code_is_no_unexplained_figure():
    brief = brief_of("Pass `timeout=17` to the client.", "The client takes a `timeout` in seconds.")
    assert not any(each.mark in BASELESS for each in brief.marks)


def test_a_fact_stays_a_claim_though_the_checker_sees_none():
    checker = Blind()
    checker.weigh = lambda question, briefs: [Verdict(0.45, 0.55)] * len(briefs)
    assert check("Refunds take 14 days.", checker=checker).risk == pytest.approx(0.45)


def test_a_records_false_field_makes_its_opposite_the_riskier():
    wrong, right = (check(f"Luna has {no}outdoor seating.", SHOP, "Can I sit outside?") for no in ("", "no "))
    assert wrong.risk > right.risk + 0.3


def test_the_address_of_a_passage_is_not_read_as_a_claim():
    link, checker = "https://example.com/returns", Blind()
    turn, answer = Turn("When?", (Passage(RULES),), links=(link,)), f"Refunds take 14 days, says {link}"
    check_locally(answer, list(split_answer(answer)), turn, checker, None)
    assert "example" not in checker.briefs[0].claim


def test_the_models_work_grows_with_the_answer_and_not_with_the_passages():
    check(
        "Finance approves expense claims. " * 50, RULES * 500 + " word" * 20_000, checker=(checker := Blind())
    )
    assert len(checker.briefs) == 50
    assert max(len("".join(brief.evidence)) for brief in checker.briefs) < 3000


def test_a_growing_answer_has_each_sentence_prepared_once():
    first, checker = "Finance approves expense claims.", Blind()
    earlier = brief_of(first, RULES, checker=checker)
    check(f"{first} Refunds take 14 days.", checker=checker)
    assert checker.briefs[-2] is earlier


def test_abandoned_work_stops_before_the_model_runs():
    def stop():
        raise TimeoutError

    checker, token = Blind(), pace.set(stop)
    with pytest.raises(TimeoutError):
        check("Finance approves expense claims.", checker=checker)
    pace.reset(token)
    assert checker.briefs == []


@pytest.mark.parametrize(
    ("path", "literals", "blocked"), [("cakes", True, False), ("pies", True, True), ("pies", False, False)]
)
def test_an_invented_link_is_unsupported_unless_literals_are_waived(path, literals, blocked):
    said = f"Keep it sealed and send it to the [central kitchen](https://wiki.bakery.test/{path})."
    with Guard(citation={"literals": literals}, limits={"check_seconds": 600}) as guard:
        passage = f"{CAKE} See https://wiki.bakery.test/cakes."
        found = guard.check("What do I do with a returned cake?", [passage], said, only="faithfulness")
    assert (found["faithfulness"]["risk"] > MAX_RISK) is blocked
