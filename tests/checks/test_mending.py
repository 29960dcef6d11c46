"""What a trim and a flag make of Markdown. The marked word says which pieces are at fault."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard import Guard
from guard.checks.mending.edits import flags, trims, with_notice
from guard.checks.mending.steps import loses_step
from guard.core.findings import Literal
from guard.text.outline import Outline
from guard.text.sentences import edited

TABLE = "| Kind | Days |\n|---|---|\n"


def faulty(outline):
    return {at for at, each in enumerate(outline.pieces) if "BAD" in outline.source[each.start : each.end]}


def trimmed(answer):
    outline = Outline(answer)
    return edited(answer, trims(outline, outline.closed(faulty(outline))))


def flagged(answer, literals=()):
    outline = Outline(answer)
    return edited(answer, flags(outline, faulty(outline), literals, "[? {text}]"))


@pytest.mark.parametrize(
    ("answer", "rest"),
    [
        ("One is good. Two is BAD. Three is good.", "One is good. Three is good."),
        ("One is BAD. Two is good.", "Two is good."),
        ("One is good. Two is BAD.\n", "One is good."),
        ("One is good. Two is BAD.\n\nThree is good.", "One is good.\n\nThree is good."),
        ("One is good.\n\nTwo is BAD. Three is good.", "One is good.\n\nThree is good."),
        ("One is good.\r\n\r\nTwo is BAD.\r\n\r\nThree is good.", "One is good.\r\n\r\nThree is good."),
        ("员工有假期。员工有BAD。假期会过期。", "员工有假期。假期会过期。"),
        ("You get:\n\n- BAD\n- Leave\n\nThat is all.", "You get:\n\n- Leave\n\nThat is all."),
        ("- Leave\n- BAD. It is pink.\n  - With a horn\n- Pension", "- Leave\n- Pension"),
        ("- Leave. It is BAD.\n- Pension", "- Leave.\n- Pension"),
        ("- Leave\n  - Paid\n  - BAD\n- Pension", "- Leave\n  - Paid\n- Pension"),
        ("- Leave\n  - BAD\n  - Paid\n- Pension", "- Leave\n  - Paid\n- Pension"),
        ("1. Leave\n2. BAD\n3. Pension\n\nAlso:\n1. Tea", "1. Leave\n2. Pension\n\nAlso:\n1. Tea"),
        ("1. BAD\n1. Leave\n1. Pension", "1. Leave\n1. Pension"),
        (f"{TABLE}| BAD | 1 |\n| Leave | 25 |\n", f"{TABLE}| Leave | 25 |\n"),
    ],
)
def test_a_trim_takes_the_sentence_item_or_row_and_leaves_the_layout(answer, rest):
    assert trimmed(answer) == rest


@pytest.mark.parametrize(
    "part",
    [
        "You also get:\n- BAD\n- More BAD",
        "## Extras\nYou also get:\n\n- BAD",
        "**Extras**\n\nIt is BAD.",
        f"The rest:\n\n{TABLE}| BAD | 1 |",
        "Run:\n```\nls\nBAD\n```",
        "BAD people get:\n- Leave\n  - Paid\n- Pension",
        "## BAD people\nThey get leave.\n### Days\nThey get 25.",
        "| Kind | BAD |\n|---|---|\n| Leave | 25 |",
    ],
)
def test_what_introduces_and_what_is_introduced_go_together(part):
    assert (
        trimmed(f"One is good.\n\n{part}\n\n## Next\nTwo is good.") == "One is good.\n\n## Next\nTwo is good."
    )


def test_the_notice_never_lands_in_code():
    outline = Outline(answer := "It is BAD. Run this.\n```\nls")
    edits = with_notice(answer, trims(outline, {0}), "[Cut.]")
    assert edited(answer, edits) == "Run this.\n```\nls\n```\n\n[Cut.]"


@pytest.mark.parametrize(
    ("answer", "marked"),
    [
        ("One is good. Two is BAD. Three is good.", "One is good. [? Two is BAD.] Three is good."),
        ("## BAD\n> It is BAD.\n1. BAD\n   - BAD", "## [? BAD]\n> [? It is BAD.]\n1. [? BAD]\n   - [? BAD]"),
        (f"{TABLE}| BAD | 1 |\n", f"{TABLE}| [? BAD | 1] |\n"),
        ("<tr><td>BAD</td><td>1</td></tr>", "<tr><td>[? BAD</td><td>1]</td></tr>"),
        ("Run:\n```\nls\nBAD\n```\nDone.", "Run:\n```\nls\nBAD\n```\n[? `ls …`]\nDone."),
        ("Run:\n```\nBAD", "Run:\n```\nBAD\n```\n[? `BAD`]"),
    ],
)
def test_a_flag_stays_inside_the_layout_and_outside_code(answer, marked):
    assert flagged(answer) == marked


def test_below_code_a_flag_names_what_was_invented():
    assert (
        flagged("```\nls --BAD\n```", [Literal("flag", "--BAD", 7, 12)]) == "```\nls --BAD\n```\n[? `--BAD`]"
    )


LINES = [
    "It is good.",
    "It is BAD.",
    "- ",
    "1. ",
    "2. ",
    "  ",
    "\n",
    "\n\n",
    "> ",
    "## ",
    ":",
    "```",
    TABLE,
    "|",
]


@given(st.lists(st.sampled_from(LINES), max_size=14).map("".join))
def test_whatever_the_layout_a_trim_leaves_no_fault_and_a_flag_loses_no_word(answer):
    assert not faulty(Outline(trimmed(answer)))
    assert flagged(answer).count("It is") >= answer.count("It is")


@pytest.mark.parametrize(
    ("answer", "loses"),
    [
        ("1. Open it.\n2. Press BAD.\n3. Close it.", True),
        ("1. Open it.\n2. Press BAD.", True),
        ("a) Open it.\nb) Press BAD.", True),
        ("**1. Open it**\n\n**2. Press BAD**", True),
        ("1. Open it.\n   ```\n   BAD\n   ```\n2. Close it.", True),
        ("Run:\n```\nBAD\n```\nThen:\n```\nls\n```", True),
        ("1. Open it. It is BAD.\n2. Close it.", False),
        ("1. Open it.\n2. Close it.\n\nIt is BAD.", False),
        ("- Leave\n- BAD", False),
    ],
)
def test_without_a_model_numbers_and_code_mark_the_steps(answer, loses):
    outline = Outline(answer)
    assert loses_step(outline, outline.closed(faulty(outline)), "How?", None) is loses


@pytest.mark.parametrize(
    ("question", "draft", "mended"),
    [
        ("How long is the warranty?", "The warranty lasts two years. See {link} for more.", "trim"),
        ("How long is the warranty?", "Blenders are sold in pairs. The warranty lasts a year: {link}", None),
        (
            "Which extras come with it?",
            "It comes with these extras:\n1. A lid\n2. A case, {link}\n3. A jug",
            "trim",
        ),
        (
            "How do I clean the blender?",
            "Unplug the blender. Then enter its code at {link}. Rinse the jug.",
            None,
        ),
    ],
)
def test_the_models_tell_an_aside_from_the_answer_and_from_a_step(question, draft, mended):
    with Guard(on_failure="trim", faithfulness={"mode": "off"}) as guard:
        found = guard.check(question, [draft.format(link="")], draft.format(link="https://blendo.co.uk/x"))
    assert (found["mended"], found["literals"]["passed"]) == (mended, False)
