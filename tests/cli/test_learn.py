"""The requests here are model-written."""

import json
import random

import pytest

from guard.core.errors import InputError
from guard.files.settings import load_settings
from guard.wire.prompts.inference import Sample, infer
from tests.support.replies import ANSWER

ENGLISH = (
    "The {} room is open until {} in the evening.",
    "How late is the {} room open?",
    "blue|north|music|staff|reading|engine|garden|map|tea|board|plant|drawing|games|boot",
)
FINNISH = (
    "Tila {} on auki kello {} asti illalla.",
    "Milloin {} menee kiinni?",
    "sauna|kirjasto|keittiö|aula|paja|varasto|sali|piha|kellari|ullakko|talli|terassi|vaja|uimala",
)
CHINESE = (
    "{}每天开放到晚上{}点，节假日除外。",
    "{}几点关门？",
    "图书馆|食堂|健身房|游泳池|车库|前台|仓库|花园|礼堂|医务室|茶室|机房|画室|球场",
)


def turns(language, count=12):
    """Passages that read alike are the hard case, so half are drawn from sentences that do not."""
    fact, question, names = language
    names, pick = names.split("|"), random.Random(1)
    for name in names[:count]:
        own = [fact.format(each, pick.randint(5, 11)) for each in (name, *pick.sample(names, 2))]
        other = [" ".join(pick.sample(names, 6)).capitalize() + "." for _ in own]
        yield (
            question.format(name),
            pick.sample([own[0], *other[: pick.randint(1, 3)]], 2) + own[1:2] * pick.randint(0, 1),
        )


def joined(form, docs, joint):
    return joint.join(form.format(n=n, text=text) for n, text in enumerate(docs, 1))


@pytest.mark.parametrize("language", [ENGLISH, FINNISH, CHINESE], ids=["en", "fi", "zh"])
@pytest.mark.parametrize(
    ("template", "form", "joint"),
    [
        ("KB>> {context}\nASK>> {question}", "{text}", "\n\n"),
        (
            "Vastaa lyhyesti.\n\nAineisto =>\n{context}\n\nKysymys => {question}\nVastaus =>",
            "[{n}] {text}",
            "\n",
        ),
        ("【问】{question}\n【资料】\n{context}\n请只根据上面的资料回答问题。", "{text}", "\n\n"),
        ('Reply as {{"a": 1}}.\n~~ notes ~~\n{context}\n~~ end ~~\n{question}', "<doc>{text}</doc>", "\n"),
        ("Aineisto\n{context}\n\nAsia\n{question}", "{text}", "\n\n"),
        ("Notes >>> {context}\n\nAsk >>> {question}", "[{n}] {text}", "\n"),
        ("Day: {other}\nFiles:\n{context}\n\nNeed: {question}", "Document {n}: {text}", "\n\n"),
    ],
)
def test_the_template_is_found_and_reads_each_request(language, template, form, joint):
    asked = list(turns(language))
    samples = [
        Sample(
            "Be kind.",
            template.format(context=joined(form, docs, joint), question=question, other=f"{n} May"),
        )
        for n, (question, docs) in enumerate(asked)
    ]
    learnt = infer([Sample("", "Name this chat."), *samples, Sample("", "Hello")])
    assert [(each.question, [p.text for p in each.passages]) for each in learnt.readings] == asked
    assert learnt.template.replace("{other} May", "{other}") == template


def test_a_template_may_be_the_system_message():
    samples = [
        Sample("Ole lyhyt.\n\n%% tiedot\n" + "\n\n".join(docs), question) for question, docs in turns(FINNISH)
    ]
    assert infer(samples)[:2] == ("Ole lyhyt.\n\n%% tiedot\n{context}", True)


ASKED = list(turns(ENGLISH))


@pytest.mark.parametrize(
    ("texts", "why"),
    [
        ([f"KB>> {docs} ASK>> {question}" for question, docs in ASKED[:3]], "too few"),
        ([f"KB>> {ASKED[0][1]} ASK>> {ASKED[0][0]}"] * 12, "too alike"),
        ([f"KB>> {ASKED[0][1]} ASK>> {question}" for question, _ in ASKED], "same in all"),
        ([f"KB>> {' '.join(docs)}\n\n{question}" for question, docs in ASKED], "needs a label"),
        ([docs[0] + "!" * n for n, (_, docs) in enumerate(ASKED)], "no fixed text"),
    ],
)
def test_requests_that_show_no_template_are_refused_with_the_reason(texts, why):
    with pytest.raises(InputError, match=why):
        infer([Sample("", text) for text in texts])


def bodies():
    for question, docs in ASKED:
        content = "KB>> {}\nASK>> {}".format("\n\n".join(docs), question)
        yield {"model": "m", "messages": [{"role": "user", "content": content}]}


def test_it_shows_what_it_found_in_a_file_and_writes_only_when_told(guard, tmp_path):
    (tmp_path / "guard.yaml").write_text("# Ours\nprompts: {context_start: Old}\n")
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, bodies())))
    status, out, _ = guard("learn", "r.jsonl")
    assert (status, "12 of 12" in out, ASKED[0][0] in out, load_settings().prompts.template) == (
        0,
        True,
        True,
        None,
    )
    assert guard("learn", "r.jsonl", "--write")[0] == 0
    assert load_settings().prompts.template == "KB>> {context}\nASK>> {question}"
    assert (tmp_path / "guard.yaml").read_text().startswith("# Ours")
    (tmp_path / "r.jsonl").write_text('{"messages": []}\n{"prompt": 1}')
    status, _, err = guard("learn", "r.jsonl")
    assert (status, "r.jsonl, line 2" in err) == (2, True)


def test_doctor_points_to_it_and_it_learns_from_the_log(guard, scripted, start, upstream, tmp_path):
    upstream.says(ANSWER)
    running = start()
    assert {running.record(running.post(json=body)).decision.reason for body in bodies()} == {"unrecognised"}
    settings = {
        "store": {"url": running.settings.store.url},
        "gate": {"enabled": False},
        "faithfulness": {"mode": "off"},
    }
    (tmp_path / "guard.yaml").write_text(json.dumps(settings))
    assert "run `guard learn`" in guard("doctor")[1]
    assert guard("learn", "--write")[0] == 0
    taught = start(prompts={"template": load_settings().prompts.template})
    assert taught.post(json=next(bodies())).headers["x-guard-reason"] == "quote_missing"
