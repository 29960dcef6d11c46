import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guard.checks.citation.quote_match import find_quote
from guard.text.sentences import sentences

SHARED = Path(__file__).parents[3] / "shared"
PASSAGES = [
    "Visitors must sign the register before entering the workshop. "
    "Apprentices are not allowed to operate the lathe, but may watch from behind the yellow line. "
    "The deposit is 15% of the total price. "
    "Claims over £2,400.75 go to Harbour Insurance. "
    "Repairs take 5-10 working days in summer. "
    "The hall seats two hundred guests at most. "
    "Tools may be borrowed for three days. "
    "Staff agree that the organisation owns the designs.",
    "### Ofﬁce rules\n\n"
    "- Keep the **ﬁre door** closed — it’s alarmed.\n"
    "- The super-\n"
    "visor checks the [first-aid kit](https://example.com/kit) every\xa0week.\n"
    "- Keep vaccines at -8 °C in a 1.5 litre flask.\n"
    "- Do not eat, drink or smoke near the paint store.\n"
    "- Staff must not, under any circumstances, share door codes with guests.\n"
    "- If you are not sure, call the site office first.\n"
    "- The canteen bread is gluten-free.\n"
    "- Members can't book rooms on public holidays.\n"
    "- Parking permits for contractors are never renewed.",
    "Die Kündigung ist mit einer Frist von 14 Tagen möglich. "
    "Wir erstatten die Versandkosten leider nicht. "
    "会議室の予約は3日前までに行ってください。"
    "駐車場での喫煙は認めておりません。"
    "员工每年可以享受十五天带薪年假。"
    "实习生不可以使用公司车辆出差。",
]
FORGIVEN = {
    "case": "VISITORS MUST SIGN THE REGISTER",
    "whitespace": " Visitors  must\tsign the\r\nregister ",
    "punctuation": "Apprentices are not allowed to operate the lathe; but may watch",
    "quotation marks": "„Visitors must sign the register before entering the workshop.“",
    "source after": '"The deposit is 15% of the total price." (Source: terms.pdf)',
    "source before": "Passage 1: The deposit is 15% of the total price.",
    "source after a dash": "The deposit is 15% of the total price. — Source: terms",
    "ligature, Markdown and dash": "Keep the fire door closed - it's alarmed.",
    "Markdown added": "Visitors **must** sign the _register_",
    "line-break hyphen and link": "The supervisor checks the first aid kit every week.",
    "ellipsis": "Apprentices are not allowed to operate the lathe … may watch from behind",
    "bracketed ellipsis": "Visitors must sign [...] before entering the workshop",
    "ellipsis at the ends": "... may watch from behind the yellow line ...",
    "whole sentences left out": "The deposit is 15% of the total price. ... Tools may be borrowed",
    "article dropped": "Visitors must sign register before entering the workshop.",
    "that dropped": "Staff agree the organisation owns the designs.",
    "letters swapped": "Visitors must sign the regsiter before entering the workshop.",
    "letter dropped": "Visitors must sign the register before entering the workshp.",
    "spelling": "Staff agree that the organization owns the designs.",
    "plural": "Visitors must sign the registers before entering the workshop.",
    "contraction": "Apprentices aren't allowed to operate the lathe",
    "contraction undone": "Members cannot book rooms on public holidays.",
    "apostrophe dropped": "Members cant book rooms on public holidays.",
    "pronoun contracted": "If you're not sure, call the site office first.",
    "pronoun spelled out": "Keep the fire door closed, it is alarmed.",
    "thousands separator": "Claims over £2400.75 go to Harbour Insurance.",
    "same number in digits": "Tools may be borrowed for 3 days.",
    "percent": "The deposit is 15 percent of the total price.",
    "dash in a range": "Repairs take 5–10 working days",
    "minus": "Keep vaccines at −8°C in a 1.5 litre flask.",
    "after a negated condition": "call the site office first",
    "German": unicodedata.normalize("NFD", "Die Kündigung ist mit einer Frist von 14 Tagen möglich"),
    "Japanese": "「会議室の予約は３日前までに行ってください」",
    "Chinese": "员工每年可以享受十五天带薪年假",
}
REFUSED = {
    "empty": "",
    "marks only": '"…"',
    "too short": "the register",
    "stop words": "is 15% of the",
    "invented": "Visitors get a free lunch in the workshop.",
    "invented ending": "Tools may be borrowed for three days or kept for good.",
    "invented ending after a dash": "Tools may be borrowed for three days - from May for a year",
    "number": "The deposit is 50% of the total price.",
    "number word": "Tools may be borrowed for thirty days.",
    "number word for other digits": "Tools may be borrowed for 4 days.",
    "decimal point": "Keep vaccines at -8 °C in a 15 litre flask.",
    "sign": "Keep vaccines at 8 °C in a 1.5 litre flask.",
    "scale": "Keep vaccines at -8 °F in a 1.5 litre flask.",
    "currency": "Claims over $2,400.75 go to Harbour Insurance.",
    "unit": "Tools may be borrowed for three weeks.",
    "range joined": "Repairs take 510 working days in summer.",
    "starts inside a number": "400.75 go to Harbour Insurance.",
    "starts inside a range": "10 working days in summer.",
    "stops inside a number": "The hall seats two",
    "stops before the unit": "Tools may be borrowed for three",
    "stops inside a word": "The canteen bread is gluten",
    "name": "Claims over £2,400.75 go to Arbour Insurance.",
    "name by one letter": "Claims over £2,400.75 go to Harbor Insurance.",
    "negation dropped": "Apprentices are allowed to operate the lathe",
    "negation added": "Tools may not be borrowed for three days.",
    "contracted negation dropped": "Members can book rooms on public holidays.",
    "prefix added": "Apprentices are not disallowed to operate the lathe",
    "starts after a negation": "allowed to operate the lathe",
    "starts inside a negated list": "drink or smoke near the paint store",
    "starts after a negation and an aside": "share door codes with guests",
    "stops before a negation": "Parking permits for contractors are",
    "modal": "Visitors should sign the register before entering the workshop.",
    "modal dropped": "Visitors sign the register before entering the workshop.",
    "opposite": "Visitors must sign the register after entering the workshop.",
    "words swapped": "Visitors must sign the workshop before entering the register.",
    "ellipsis hides a negation": "Parking permits for contractors are ... renewed.",
    "ellipsis hides a modal": "Visitors ... sign the register before entering",
    "ellipsis hides a number": "The deposit is ... the total price.",
    "ellipsis hides a name": "Claims over £2,400.75 go to ... Insurance.",
    "ellipsis joins two sentences": "Visitors must sign ... the yellow line",
    "ellipsis runs backwards": "entering the workshop ... Visitors must sign",
    "two passages": "Tools may be borrowed for three days. ... Keep the fire door closed",
    "German number": "Die Kündigung ist mit einer Frist von 41 Tagen möglich.",
    "German negation added": "Die Kündigung ist mit einer Frist von 14 Tagen nicht möglich.",
    "German prefix": "Die Kündigung ist mit einer Frist von 14 Tagen unmöglich.",
    "German stops before a negation": "Wir erstatten die Versandkosten",
    "Japanese number": "会議室の予約は5日前までに行ってください",
    "Japanese negation dropped": "駐車場での喫煙は認めております",
    "Japanese stops before a negation": "駐車場での喫煙は認め",
    "Chinese number": "员工每年可以享受十天带薪年假",
    "Chinese stops inside a number": "员工每年可以享受十",
    "Chinese negation dropped": "实习生可以使用公司车辆出差",
    "Chinese starts after a negation": "可以使用公司车辆出差",
}


@pytest.mark.parametrize("kind", FORGIVEN)
def test_a_change_of_form_is_forgiven(kind):
    assert find_quote(FORGIVEN[kind], PASSAGES)


@pytest.mark.parametrize("kind", REFUSED)
def test_a_change_of_meaning_is_never_forgiven(kind):
    assert find_quote(REFUSED[kind], PASSAGES) is None


TABLE = "| Tier | Seats | Fee |\n|---|---|---|\n| Solo | 1 | €5 |\n| Team | 10 | €40 |\n| Firm | 50 | €150 |"
HTML_TABLE = "<table><tr><td>Zone A</td><td>3</td></tr><tr><td>Zone B</td><td>8</td></tr></table>"
FENCED = (
    "Then prune:\n\n```sh\n# Remove every stale\n# branch first\ngit branch -d old; ls *.log | wc -l\n```"
)
SEAL = "Check the seal on the pump {}before each long shift."
SAME = {
    "named entity": ("Cr&egrave;me costs &euro;3 in the caf&eacute;.", "Crème costs €3 in the café."),
    "numbered entity": ("The owner&#8217;s key opens R&amp;D rooms.", "The owner's key opens R&D rooms."),
    "entity in the quote": ("Loads < 5 kg ride free.", "Loads &lt; 5 kg ride free."),
    "formula": (r"We require $\alpha \leq 0.05$ in 90% of runs.", "We require α ≤ 0.05 in 90% of runs."),
    "formula in the quote": (
        "We require α ≤ 0.05 throughout.",
        r"We require \(\alpha \le 0.05\) throughout.",
    ),
    "exponent": (r"The step is $2 \times 10^{-3}$ at first.", "The step is 2 × 10⁻³ at first."),
    "subscript": (r"Plants take in $\mathrm{CO}_2$ by day.", "Plants take in CO₂ by day."),
    "macros": (
        r"The \emph{Schr\"odinger} model gains 4\%~\cite{a}, at most.",
        "The Schrödinger model gains 4%, at most.",
    ),
    "prices": ("Tea is $2 and cake is $4 &ndash; cash only.", "Tea is $2 and cake is $4 – cash only."),
    "page number": (SEAL.format("\n\n31\n\n"), SEAL.format("")),
    "footer": (SEAL.format("\nPump Manual, 3rd edition\nPage 4 of 12\nMaintenance\n"), SEAL.format("")),
    "form feed": (SEAL.format("\n© 2021 Brill Pumps Ltd.\n\fService Guide\n"), SEAL.format("")),
    "footer with a bar": (SEAL.format("\nService Guide | 18\n"), SEAL.format("")),
    "word across pages": (
        "Check the cool-\n- 9 -\nant level every day.",
        "Check the coolant level every day.",
    ),
    "line numbers": (
        "7 The buyer bears\n8 every cost of\n9 the survey.",
        "The buyer bears every cost of the survey.",
    ),
    "row": (TABLE, "| Team | 10 | €40 |"),
    "last row without bars": (TABLE, "Firm 50 €150"),
    "head and row": (TABLE, "| Tier | Seats | Fee |\n|---|---|---|\n| Firm | 50 | €150 |"),
    "HTML row": (HTML_TABLE, "Zone A | 3"),
    "code": (FENCED, "git branch -d old;  ls *.log | wc -l"),
    "comment": (FENCED, "Remove every stale branch first"),
    "backticks": ("Set `max_age=0` to turn caching off.", "set max_age = 0 to turn caching off"),
    "quotation marks in code": ('Call open("a.txt") before reading.', "Call open('a.txt') before reading."),
    "escaped Markdown": (r"Raise max\_age to cache longer.", "Raise max_age to cache longer."),
    "footnote dropped": ("The bridge[4] opened to traffic late.", "The bridge opened to traffic late[1]"),
    "British spelling": ("Each crate is labelled by hand.", "Each crate is labeled by hand."),
    "German typo": (
        "Die Rechnung wird am Monatsende verschickt.",
        "Die Rechnung wird am Monatsende verschikt.",
    ),
}
DIFFERENT = {
    "entity": ("Loads &lt; 5 kg ride free.", "Loads > 5 kg ride free."),
    "formula": (r"We require $\alpha \leq 0.05$ in all runs.", "We require α ≥ 0.05 in all runs."),
    "unknown macro": (r"The rule holds when $\lnotx p$ is given.", "The rule holds when p is given."),
    "exponent's sign": ("The step is 10⁻³ at first here.", "The step is 10³ at first here."),
    "number with a unit": (
        "Wait for\n\n12\n\nhours before painting walls.",
        "Wait for hours before painting walls.",
    ),
    "number in a wrapped line": (
        "Each table seats\n8\nguests at dinner.",
        "Each table seats guests at dinner.",
    ),
    "condition by a page's end": (SEAL.format("\nOnly When Cold\n- 4 -\n"), SEAL.format("")),
    "body by a page's end": (SEAL.format("\nof the spare engine\n- 4 -\n"), SEAL.format("")),
    "one cell": (TABLE, "| Team |"),
    "cells of two rows": (TABLE, "€5 | Team | 10 | €40"),
    "rows joined by an ellipsis": (TABLE, "| Solo | 1 | ... | €150 |"),
    "operator": ("Retry while code != 200 holds.", "Retry while code == 200 holds."),
    "operator shortened": ("Stop once count >= limit holds.", "Stop once count > limit holds."),
    "operator hidden": ("Retry while code != ready holds.", "Retry while code ... ready holds."),
    "arithmetic": ("Here total = price * count always.", "Here total = price / count always."),
    "flag's case": ("Run git branch -d to tidy up.", "Run git branch -D to tidy up."),
    "flag's dashes": ("Pass --force to skip prompts.", "Pass -force to skip prompts."),
    "subscript": ("The name is in parts[1] after splitting.", "The name is in parts[2] after splitting."),
    "last subscript": (
        "After splitting, read the name from parts[1]",
        "After splitting, read the name from parts[2]",
    ),
    "subscript cut off": ("Take the name = parts[1] here.", "Take the name = parts"),
    "identifier": ("Raise max_age to cache longer.", "Raise max-age to cache longer."),
    "typo in code": ("Call `client.connect` to begin a session.", "Call `client.conect` to begin a session."),
    "mark in a fence": (FENCED, "git branch -d old; ls *.log; wc -l"),
    "mark added in a fence": (FENCED, "git branch -d old*; ls *.log | wc -l"),
    "another word": ("Trainers must bring safety boots.", "Trainees must bring safety boots."),
    "a rare word": ("The lessor repairs the roof.", "The lesser repairs the roof."),
    "letters swapped into a word": ("We found a causal link there.", "We found a casual link there."),
    "another German word": (
        "Wir werden die Ware morgen liefern und prüfen.",
        "Wir werben die Ware morgen liefern und prüfen.",
    ),
}


@pytest.mark.parametrize("kind", SAME)
def test_a_quote_is_true_however_its_passage_is_written(kind):
    passage, quote = SAME[kind]
    assert find_quote(quote, [passage])


@pytest.mark.parametrize("kind", DIFFERENT)
def test_a_quote_is_false_where_a_mark_or_a_letter_carries_meaning(kind):
    passage, quote = DIFFERENT[kind]
    assert find_quote(quote, [passage]) is None


def test_offsets_take_in_whole_entities_and_formulas():
    quoted = r"&Eacute;tude B found\n\n12\n\nthat $\mu = 3$".replace(r"\n", "\n")
    passage = rf"See &sect; $\pi$. {quoted}. More follows."
    span = find_quote("Étude B found that μ = 3", [passage])
    assert passage[span.start : span.end] == quoted


def test_offsets_point_into_the_passage_as_it_was_given():
    span = find_quote("keep the fire door closed - it's alarmed.", PASSAGES)
    assert PASSAGES[span.passage][span.start : span.end] == "Keep the **ﬁre door** closed — it’s alarmed."


def test_an_honest_place_is_found_after_a_negated_one():
    passage = "Guests may not use the roof terrace. Tenants use the roof terrace."
    assert find_quote("use the roof terrace", [passage]).start == passage.rindex("use")


def shared_rows(name):
    if not (SHARED / name).exists():
        pytest.skip(f"{name} is not beside this checkout")
    return [json.loads(line) for line in (SHARED / name).read_bytes().splitlines()]


def test_every_listed_case_gets_its_result():
    rows = shared_rows("cases/quotes.jsonl")
    assert [
        row["why"] for row in rows if bool(find_quote(row["quote"], row["contexts"])) != row["found"]
    ] == []


def test_every_sentence_copied_from_a_real_handbook_is_found():
    passages = {text for row in shared_rows("data/handbook_golden.jsonl") for text in row["contexts"]}
    copies = [
        (text[start:end], text) for text in passages for start, end in sentences(text) if end - start > 50
    ]
    assert [copy for copy, text in copies if not find_quote(copy, [text])] == []


quick = settings(derandomize=True, max_examples=150, deadline=None)
MODALS = ["must", "may", "should", "can", "will"]
rules = st.tuples(
    st.sampled_from(["Drivers", "Café owners", "Night porters"]),
    st.sampled_from(MODALS),
    st.sampled_from(["", "not", "never"]),
    st.sampled_from(["file the final report within", "keep office keys for", "défer payment by"]),
    st.integers(0, 99999).map(str),
    st.sampled_from(["days.", "hours of notice.", "weeks in winter."]),
)
neighbours = st.sampled_from(["", "Nothing is free. ", "## ﬁne print 🙂\n\n", "料金は無料です。"])
forms = st.sampled_from(
    [
        str.upper,
        str.lower,
        "“{}”".format,
        "**{}** [2]".format,
        lambda text: text.replace(" ", " \n"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("fi", "ﬁ"),
        lambda text: unicodedata.normalize("NFD", text),
    ]
)


def written(rule):
    return " ".join(filter(None, rule))


@quick
@given(rules, neighbours, neighbours, st.lists(forms, max_size=3, unique=True))
def test_any_mix_of_forms_leads_back_to_the_original_sentence(rule, before, after, changes):
    quote, passage = written(rule), f"{before}{written(rule)} {after}"
    for change in changes:
        quote = change(quote)
    span = find_quote(quote, ["Another page entirely.", passage])
    assert span.passage == 1
    assert passage[span.start : span.end].rstrip(".") == written(rule).rstrip(".")


@quick
@given(rules, rules, st.sampled_from([1, 2, 4]), neighbours, forms)
def test_no_form_hides_a_changed_modal_negation_or_number(rule, other, part, before, form):
    changed = (*rule[:part], other[part], *rule[part + 1 :])
    assert bool(find_quote(form(written(changed)), [before + written(rule)])) == (changed == rule)


@quick
@given(st.text() | st.text("ab 1.-,\n…[]ﬁ'不$"), st.integers(0, 20), st.integers(0, 60))
def test_any_text_gives_no_span_or_one_inside_the_passage(text, start, length):
    passage = text * 3
    span = find_quote(passage[start : start + length], [passage])
    assert span is None or 0 <= span.start < span.end <= len(passage)


def test_dots_in_the_passages_code_are_no_ellipsis():
    passage = "When no host is given, `connect(...)` will raise an error."
    assert find_quote(passage, [passage])
    assert not find_quote(passage.replace("raise", "log"), [passage])
