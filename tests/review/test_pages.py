import re
from dataclasses import replace

import pytest

from guard.core.decision import Decision, Reason, Remedy
from guard.core.findings import Citation, Findings, Mend, Span
from guard.core.turn import Passage, Turn
from guard.review.marks import marked
from guard.review.stories import story
from tests.support.handbook_log import answered, refused
from tests.support.pages import on_both

PAGES = [
    "/",
    "/queue",
    "/search",
    "/search?q=cake&reason=&until=",
    "/worst",
    "/topics",
    "/topics/a",
    "/access",
]


def test_an_empty_log_and_one_without_text_still_render(client, log):
    assert {client.get(path).status_code for path in PAGES} == {200}
    record, _ = log(answered(risk=0.95), refused(), text=False)
    assert {client.get(path).status_code for path in PAGES} == {200}
    assert "holds no text" in client.get(f"/decisions/{record.id}").text
    assert "Nothing is waiting" in client.get("/queue").text


def _mended(kind, **fields):
    record = answered(risk=0.99, decision=Decision(None, kind), **fields)
    return replace(record, findings=replace(record.findings, mend=Mend(kind, ())))


def _in_doubt(record):
    relevance = replace(record.findings.relevance, score=-8, plausible=True)
    return replace(record, findings=replace(record.findings, relevance=relevance))


def _declined(record):
    return replace(record, findings=replace(record.findings, declined=True))


@pytest.mark.parametrize(
    ("record", "says"),
    [
        (answered(), "got this answer, because no check stopped it"),
        (answered(risk=0.99), "got this answer although .*risk 0.99.* only monitored"),
        (refused(), r"got a refusal, because the passages are not about the question \(score -10.80"),
        (answered(risk=0.99, decision=Decision(Reason.UNFAITHFUL)), "refusal and never saw the draft"),
        (answered(decision=Decision(Reason.QUOTE_MISSING), delivered="Keep"), "got the start of this answer"),
        (_mended(Remedy.TRIM, delivered="Keep"), "unsupported words left out"),
        (_mended(Remedy.FLAG, mode="shadow"), "unchanged.* marked as unverified"),
        (_in_doubt(answered()), r"got this answer, .*; the gate was in doubt \(score -8.00"),
        (_in_doubt(answered(decision=Decision(Reason.QUOTE_MISSING))), "refusal .* no quote .* in doubt"),
        (refused(mode="shadow", answer="By the oak."), "got this answer, as the mode is shadow"),
        (_declined(refused(mode="shadow")), "got the model's own refusal"),
        (
            refused(decision=Decision(Reason.UPSTREAM_ERROR), upstream_status=429),
            "got an error, .* status 429",
        ),
    ],
)
def test_a_decision_opens_with_what_the_user_got_and_why(client, log, record, says):
    log(record)
    heading = re.search(r"<h1>(.*)</h1>", client.get(f"/decisions/{record.id}").text)[1]
    assert re.search(says, heading.replace("&#39;", "'"))


@on_both
def test_a_list_says_which_answers_were_mended(client, log):
    log(answered(), _mended(Remedy.TRIM, delivered="Keep"), _mended(Remedy.FLAG))
    log(_mended(Remedy.TRIM, mode="shadow"))
    tags = re.findall(r'tag withheld">(.*?)<', client.get("/search").text)
    assert sorted(tags) == ["marked as unverified", "trimmed"]


def test_every_reason_has_words_of_its_own():
    for mode in ("enforce", "shadow"):
        stories = {story(answered(mode=mode, decision=Decision(reason))) for reason in Reason}
        assert len(stories) == len(Reason)


def test_a_quote_from_the_prompt_is_marked_there(client, log):
    turn = Turn("Open?", (Passage("Nothing."),), facts=("🍰 We open at nine.",))
    log(answered(id="a", turn=turn, findings=Findings(citation=Citation(("x", "y"), (Span(1, 2, 9), None)))))
    assert re.findall(r"<mark[^>]*>([^<]*)", client.get("/decisions/a").text) == ["We open"]


def test_overlapping_marks_repeat_no_text():
    assert marked("abcdef", [(2, 5), (1, 3), (2, 3)]) == [
        ("a", False),
        ("bc", True),
        ("de", True),
        ("f", False),
    ]
