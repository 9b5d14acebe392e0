"""The dashboard in real Chromium."""

import json
import re

from playwright.sync_api import expect

from tests.pizarra.ui.web import scene
from tests.support.needs import needs

pytestmark = needs("chromium")
DETAIL = "total() in shop/cart.py must count quantities: three teas at 250 cost 750, in under 5 ms"


def test_a_vague_task_is_submitted_answered_delivered_and_its_trail_opened(world, page):
    scene.set_up(world)
    world.start()
    url = scene.serve(world)
    page.goto(url)
    page.get_by_role("link", name="Write the first task").click()
    page.get_by_label("What should change?").fill(scene.VAGUE)
    page.get_by_role("button", name="Submit task").click()

    # Nothing here reloads the page: each state has to arrive by itself.
    expect(page.locator("#head")).to_contain_text("Needs an answer")
    assert not world.api.seen
    page.get_by_label("shop/cart.py", exact=True).check()
    page.get_by_label("Your answer to question 1").fill(DETAIL)
    page.get_by_role("button", name="Send answer").click()
    expect(page.locator("#decision")).to_contain_text("Delivered on")

    task_id = re.search(r"/tasks/([\w-]+)", page.url)[1]
    assert b'item["quantity"]' in world.delivered(scene.CART, task_id)
    assert DETAIL in world.api.of("planner")[0].prompt
    expect(page.locator(".diff .added")).to_contain_text('item["quantity"]')
    expect(page.locator(".scores dd")).to_have_count(5)
    entry = page.locator("#trail details", has=page.get_by_text("Answered", exact=True))
    entry.locator("summary").click()
    shown = json.loads(entry.locator("pre").inner_text())
    assert shown in world.trail(task_id)
    assert shown["event"]["text"] == f"1. {DETAIL}\n2. shop/cart.py"

    page.goto(url)
    world.submit("later", scene.BUNDLE, skip_gates=None)
    page.locator("#task-later", has_text="Needs an order").click()
    page.get_by_role("combobox").first.focus()
    page.keyboard.press("s")
    # It is answered elsewhere meanwhile. The card goes, and the page says that nothing was sent.
    world.cli("cancel", "later")
    expect(page.locator("#head")).to_contain_text("Cancelled")
    expect(page.locator(".unsent")).to_contain_text("the task moved on")
    expect(page.get_by_role("combobox")).to_have_count(0)


def test_the_keyboard_alone_answers_a_question(filled, client, page):
    page.goto(filled.url)

    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"Tab never reaches {selector}")

    tab_to("#task-improve-the-shop")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    tab_to("[value='shop/cart.py']")
    page.keyboard.press("Space")
    tab_to("textarea")
    page.keyboard.type("the sum")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#decision")).to_contain_text("Your decision is in the inbox")
    (answer,) = scene.posted(filled)
    assert answer["text"].endswith("shop/cart.py; the sum")
    assert answer["seq"] == len(filled.trail("improve-the-shop"))


def test_a_refused_form_keeps_its_words_through_live_updates(filled, client, page):
    page.goto(filled.url.replace("/?", "/tasks/over-budget?"))
    page.get_by_label("New budget").fill("a lot")
    page.get_by_role("button", name="Raise the budget").click()
    expect(page.get_by_role("alert")).to_contain_text("is not an amount")
    page.locator("#entry-1 summary").click()
    for _ in range(2):
        page.wait_for_event("response", lambda response: response.request.resource_type == "fetch")
    assert page.get_by_label("New budget").input_value() == "a lot"
    assert page.locator("#entry-1 pre").is_visible()


def test_markup_from_users_and_models_is_shown_as_text_in_light_and_dark(filled, page):
    backgrounds = set()
    for scheme, path in (("light", "/?"), ("dark", "/tasks/nasty?")):
        page.emulate_media(color_scheme=scheme)
        page.goto(filled.url.replace("/?", path))
        text = page.locator("main").text_content()
        assert "<img src=x onerror=alert(1)><script>" in text
        assert not re.search("[\x1b\x07\u202e]", text)
        assert page.locator("main img, main script").count() == 0
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
