"""The pages in real Chromium."""

import shutil
import time
from pathlib import Path

import pytest
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect, sync_playwright

from guard.core.labels import Label, Source
from guard.core.settings import Settings
from guard.core.turn import Message, Passage, Turn
from guard.rates.estimates import ENOUGH
from guard.review.admin import create_admin
from guard.store.labels import read_history, read_labels, write_labels
from tests.support.handbook_log import INVENTED, QUOTE, answered, refused
from tests.support.pages import on_both
from tests.support.servers import Served

PHONE = {"width": 390, "height": 844}
MARKUP = '</textarea>"><script>window.ran = 1</script><img src=x onerror="window.ran = 1">{{ 7*7 }}'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists():
            pytest.skip("no browser; run: playwright install chromium")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def serve():
    running = []
    yield lambda app: running.append(Served(app)) or running[-1].url
    for served in running:
        served.stop()


@pytest.fixture
def visit(browser, engine, serve):
    def visit(path, token=None, person=None, **options):
        admin = {"token": token}
        if person:
            admin = {"user_header": "X-User", "trusted_proxies": ["127.0.0.1"]}
            options["extra_http_headers"] = {"X-User": person}
        url = serve(create_admin(Settings(admin=admin), engine, lambda: True))
        page = browser.new_page(base_url=url, **options)
        page.goto(path)
        return page

    yield visit
    for context in browser.contexts:
        context.close()


def press(page, *keys):
    """The last key leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def test_labelling_the_queue_by_keyboard_moves_a_rate(visit, log, engine):
    now = time.time()
    records = log(refused(time=now), *(answered(time=now - 10 - age) for age in range(ENOUGH + 1)))
    write_labels(
        engine, [Label(each.id, Source.PERSON, True, True, True, queued=True) for each in records[4:]]
    )
    page = visit("/")
    rate = page.locator("[data-rate=hallucination]")
    expect(page.locator("main")).to_contain_text("1 of 22 refused")
    expect(page.locator(".invite")).to_be_visible()

    press(page, "q")
    expect(page.locator("[name=faithful]")).to_have_count(0)
    press(page, "2", "4", "Enter")
    for _ in range(2):
        press(page, "1", "Enter")
        press(page, "5", "Enter")
    press(page, "r")
    expect(rate.locator(".estimate")).to_have_text("0.0%")

    press(page, "q")
    press(page, "1", "Enter")
    press(page, "6", "n", "q", "5", "Control+Enter")
    expect(page.locator("main")).to_contain_text("Nothing is waiting")
    press(page, "r")
    expect(rate.locator(".estimate")).to_have_text(f"{1 / (ENOUGH + 1):.1%}")


def test_the_worst_answer_shows_its_quote_and_its_unsupported_claim(visit, log):
    log(answered(risk=0.97), answered())
    page = visit("/worst")
    press(page, "j", "Enter")
    expect(page.locator("mark.quote")).to_have_text(QUOTE)
    expect(page.locator("mark.unsupported")).to_have_text(INVENTED)


def test_users_text_stays_text_even_without_the_content_policy(visit, log):
    turn = Turn(MARKUP, (Passage(MARKUP, MARKUP),), (Message(MARKUP, MARKUP),), (MARKUP,))
    log(
        refused(MARKUP),
        refused(MARKUP),
        answered(
            id="a", turn=turn, risk=1, invented=MARKUP, user=MARKUP, model=MARKUP, corpus_version=MARKUP
        ),
    )
    page = visit("/decisions/a", bypass_csp=True)
    page.fill("#note", MARKUP)
    press(page, "Control+Enter")
    expect(page.locator("#note")).to_have_value(MARKUP)
    for path in ("/decisions/a", "/queue", "/worst", "/topics", "/", f"/search?q={MARKUP}"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("window.ran") is None


def test_a_browser_signs_in_and_lands_where_it_was_going(visit):
    page = visit("/worst", token="sesame")
    page.keyboard.type("sesame")
    press(page, "Enter")
    expect(page.locator("h1")).to_have_text("Worst answers")


def test_a_form_on_another_port_cannot_label_for_someone_signed_in(visit, serve, log, engine):
    log(answered(id="a"))
    page = visit("/decisions/a", token="sesame")
    page.keyboard.type("sesame")
    press(page, "Enter")
    form = f'<form method=post action="{page.url}"><input name=faithful value=yes autofocus></form>'
    page.goto(serve(HTMLResponse(form)))
    page.focus("input")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("another site")
    assert read_labels(engine, ["a"]) == {"a": {}}


@on_both
def test_two_people_label_at_once_and_neither_loses_a_word(visit, log, engine):
    log(refused("Is there a gym?", id="a"), refused("Is there a crèche?", id="b"))
    ann, bo = visit("/queue", person="ann"), visit("/queue", person="bo", viewport=PHONE)
    assert ann.inner_text(".question") != bo.inner_text(".question")
    for page in (ann, bo):
        page.goto("/decisions/a")
    for page, verdict in ((ann, "yes"), (bo, "no")):
        page.check(f"[name=answerable][value={verdict}]")
        page.fill("#note", f"I say {verdict}.")
        page.get_by_role("button", name="Save").click()
        page.wait_for_selector(".notice")
    expect(bo.get_by_role("alert")).to_contain_text("labelled this first")
    expect(bo.locator("#history")).to_contain_text("I say yes.")
    assert read_labels(engine, ["a"])["a"][Source.PERSON].answerable is True
    press(bo, "Enter")
    assert read_labels(engine, ["a"])["a"][Source.PERSON].answerable is False


def test_a_label_outlives_the_end_of_a_sign_in(visit, log, engine):
    log(refused(id="a"))
    page = visit("/queue", token="sesame")
    page.keyboard.type("sesame")
    press(page, "Enter")
    # A sign-in proxy answers the save itself, and sends the browser back without it.
    page.route("**/queue/a", lambda route: route.fulfill(body="Sign in"), times=1)
    press(page, "2", "n", "o", "k", "Control+Enter")
    page.goto("/queue")
    page.context.clear_cookies()
    press(page, "Enter")
    page.keyboard.type("sesame")
    press(page, "Enter")
    assert [(entry.answerable, entry.note) for entry in read_history(engine, "a")] == [(False, "ok")]
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")


def test_on_a_phone_no_page_is_too_wide_and_a_bar_opens_its_day(visit, log, engine):
    records = log(*(answered(time=time.time() - at % 2 * 8 * 86400, risk=0.97) for at in range(2 * ENOUGH)))
    write_labels(engine, [Label(one.id, Source.PERSON, True, True, True, queued=True) for one in records])
    log(refused("x" * 300), refused("x" * 300))
    page, errors = visit("/search", viewport=PHONE), []
    page.on("console", errors.append)
    page.on("pageerror", errors.append)
    for path in ("/search", "/queue", "/worst", "/topics", "/access", f"/decisions/{records[0].id}", "/"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
    expect(page.locator("canvas")).to_have_count(2)
    bars = page.locator(".u-over").first
    bars.click(position={"x": bars.bounding_box()["width"] - 3, "y": 50})
    expect(page.locator("[data-total]")).to_have_text(f"{ENOUGH + 2} decisions")
    expect(page.locator("[name=mode]")).to_be_hidden()
    page.get_by_role("button", name="Filters (4)").click()
    expect(page.locator("[name=mode]")).to_have_value("enforce")
    assert errors == []
