"""Follow-ups and the work in hand, in real Chromium."""

import threading

from playwright.sync_api import expect

from tests.pizarra.ui.web import scene
from tests.support import script
from tests.support.api import Say, final
from tests.support.needs import needs

pytestmark = needs("chromium")


def test_an_answer_is_followed_up_the_work_is_seen_and_a_superseded_task_leads_to_the_latest(world, page):
    seen = threading.Event()

    def builder(request):
        if request.turn:
            seen.wait(90)
            return final(summary="Done.", blocker=None)
        edit = {"path": "calc.py", "content": f"{script.FIXED}# <b>{request.task}</b>\n"}
        return Say(tools=(("write_file", edit), ("run_command", {"command": "echo '<i>'$((6*7))"})))

    def follow_up(words):
        page.get_by_text("Ask for a follow-up").click()
        page.locator("#revise textarea").fill(words)
        page.get_by_role("button", name="Start the follow-up").click()

    answer = script.plan(subtasks=[], files_to_modify=[], answer="It subtracts.")
    world.roles["planner"] = lambda request: answer if request.task == "ask" else script.plan()
    world.roles["builder"] = builder
    world.submit("ask", "Why is add() wrong?")
    world.start()
    url = scene.serve(world)
    page.goto(url.replace("/?", "/tasks/ask?"))
    follow_up("Mend it")
    expect(page.locator("#in-hand .added").last).to_contain_text("<b>ask-r2</b>")
    expect(page.locator("#in-hand pre")).to_contain_text("<i>42")
    shown = world.cli("show", "ask-r2").stdout
    assert "+    return a + b" in shown and "$ echo '<i>'" in shown
    seen.set()

    world.wait_for("delivered", "ask-r2")
    world.cli("revise", "ask-r2", "Tidy it")
    world.wait_for("delivered", "ask-r3")
    page.reload()
    expect(page.locator("#in-hand")).to_have_count(0)
    expect(page.locator("#revise")).to_contain_text("goes on from ask-r3")
    assert "/tasks/ask-r3" in page.locator("#revise form").get_attribute("action")
    assert "leaves out the later work of ask-r3" in world.cli("revise", "ask-r2", "Otherwise").stderr
    world.git("merge", "-q", "pizarra/ask-r2")
    world.wait_for("delivered", "ask-r4")
    page.reload()
    expect(page.locator("#head .pill").first).to_have_text("Merged")
    expect(page.locator("#revise")).to_contain_text("goes on from ask-r4")
