"""The pages in real Chromium, by keyboard alone."""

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
from guard.store.labels import read_labels, write_labels
from tests.support.handbook_log import INVENTED, QUOTE, answered, refused
from tests.support.servers import Served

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
    def visit(path, token=None, **options):
        url = serve(create_admin(Settings(admin={"token": token}), engine, lambda: True))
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
    expect(rate).to_contain_text("unknown at least 2 more labels needed")

    press(page, "q")
    expect(page.locator("[name=faithful]")).to_have_count(0)
    press(page, "2", "4", "Enter")
    for _ in range(2):
        press(page, "1", "3", "5", "Enter")
    press(page, "r")
    expect(rate.locator(".estimate")).to_have_text("0.0%")

    press(page, "q")
    press(page, "1", "6", "n", "q", "5", "Control+Enter")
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
        answered(id="a", turn=turn, risk=1, invented=MARKUP, user=MARKUP, model=MARKUP),
    )
    page = visit("/decisions/a", bypass_csp=True)
    page.fill("#note", MARKUP)
    press(page, "Control+Enter")
    expect(page.locator("#note")).to_have_value(MARKUP)
    for path in ("/decisions/a", "/queue", "/worst", "/topics", f"/search?q={MARKUP}"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("body script, body img").count() == 0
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
