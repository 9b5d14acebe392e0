"""The board's money and its own state, on open pages, while a supervisor works and after it is killed."""

import json
import re
import threading
from decimal import Decimal

from playwright.sync_api import expect

from tests.pizarra.ui.web import scene
from tests.support import script
from tests.support.needs import needs
from tests.support.world import until

pytestmark = needs("chromium")


def test_every_view_agrees_on_the_money_and_on_whether_work_goes_on(world, page):
    world.configure(daily_budget_usd=0.6)
    may_reply = {"first": threading.Event(), "last": threading.Event()}
    answered = script.plan(files_to_modify=[], answer="Nothing needs to change.")
    world.roles["planner"] = lambda request: (
        (request.task not in may_reply or may_reply[request.task].wait(300)) and answered
    )
    supervisor, url = world.start(), scene.serve(world)
    trends, form = page.context.new_page(), page.context.new_page()
    trends.goto(url.replace("/?", "/trends?"))
    form.set_viewport_size({"width": 400, "height": 800})
    form.goto(url.replace("/?", "/new?"))
    form.get_by_label("What should change?").fill("Half a request")

    def agree(mark):
        costs = json.loads(world.cli("costs", "--json").stdout, parse_float=Decimal)
        total, first = costs["total_usd"], costs["task"]["first"]
        assert f"Total {mark}${total:.4f}" in world.cli("costs").stdout
        expect(page.locator("#tile-spent b")).to_have_text(f"{mark}${total:.2f} of $0.60")
        expect(page.locator("#task-first .figure").first).to_have_text(f"{mark}${first:.4f}")
        expect(trends.locator("h2 small").first).to_have_text(re.compile(rf"^{mark}\${total:.4f} in all"))

    world.submit("first", test=None)
    until(lambda: world.api.of("planner"))
    page.goto(url.replace("/?", "/tasks/first?"))
    page.get_by_label("Tell the agents").fill("Keep the old name")
    page.get_by_role("button", name="Tell them").click()
    expect(page.locator("#trail")).to_contain_text("Keep the old name")
    world.cli("cancel", "first")
    world.wait_for("cancelled", "first")
    held = [world.submit(f"held{number}", f"Question {number}", test=None) for number in range(3)]
    page.goto(url)
    expect(page.locator("#capped")).to_contain_text("holds 3 tasks")
    assert page.locator(".row").count() == 1 and page.locator("#tile-waiting b").inner_text() == "0"
    agree("≤ ")

    may_reply["first"].set()
    for task_id in held:
        world.wait_for("concluded", task_id)
    agree("")
    expect(page.locator("#capped")).to_have_count(0)

    world.submit("last", test=None)
    expect(page.locator("#task-last .pill")).to_have_text("Planning")
    expect(form.locator("#pulse")).to_have_text("Supervisor running")
    (world.board / "needs-you/_paused.md").write_text("The provider refuses every call.")
    expect(page.locator("#tile-running span")).to_have_text("Stopped")
    (world.board / "needs-you/_paused.md").unlink()
    expect(page.locator("#tile-running span")).to_have_text("At work")
    supervisor.kill()
    expect(page.locator("#task-last .pill")).to_have_text("Stopped")
    for tab in (page, trends, form):
        expect(tab.locator("#pulse:visible")).to_have_text("No supervisor")
    assert form.get_by_label("What should change?").input_value() == "Half a request"
    may_reply["last"].set()
