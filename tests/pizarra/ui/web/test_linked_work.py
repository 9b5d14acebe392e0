"""In real Chromium: tasks that lean on another task, on a forge or on a second model."""

import pytest
from playwright.sync_api import expect

from tests.pizarra.ui.web import scene
from tests.pizarra.ui.web.test_morning import PHONE, press, task_in
from tests.support import script
from tests.support.api import Say
from tests.support.github import GitHubServer, HttpError
from tests.support.needs import needs
from tests.support.world import World

pytestmark = needs("chromium")
SKIPPED = script.unit_test("later", "True").replace("    def", "    @unittest.skip('Not yet')\n    def")
EXCUSED = "test_old.Case.test_old"
QUICK = {"unproven_timeout_s": 0}


def _build(request):
    if request.task == "refused" and "opus" not in request.body["model"]:
        return Say(stop="refusal")
    return script.writes(script.fresh_fix)(request)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """A supervisor runs. Of its two repositories, `.repo` is on a forge, and `.plain` is not."""
    world = World(tmp_path_factory.mktemp("linked").resolve())
    more = {"test_later.py": SKIPPED, "test_old.py": script.unit_test("old", "False")}
    world.plain = world.make_repo("plain", script.FILES | more)
    hosted = {"forge": "github", "pull_request": True} | QUICK
    repos = {str(world.repo): hosted, str(world.plain): QUICK | {"known_failures": [EXCUSED]}}
    world.configure(second_opinion=False, max_corrections=0, repos=repos)
    world.github = GitHubServer(world)
    try:
        world.roles["builder"] = _build
        world.start()
        url = scene.serve(world)
        world.at = lambda path: url.replace("/?", f"{path}?")
        yield world
    finally:
        world.close()
        world.github.close()


def test_a_forge_in_trouble_is_on_every_page_and_its_pull_request_follows(board, page):
    def refuse(asked):
        raise HttpError(401, "Bad credentials")

    board.github.before = refuse
    page.set_viewport_size(PHONE)
    form = page.context.new_page()
    form.goto(board.at("/new"))
    page.goto(board.at("/"))
    board.submit("pushed", test="true")
    expect(page.locator("#section-safe #task-pushed")).to_be_visible()
    expect(form.locator(".forge")).to_be_visible()
    page.get_by_text("A forge needs you.").click()
    assert "may have expired" in page.locator(".forge").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    board.github.before = lambda asked: None
    expect(page.locator("#task-pushed")).to_contain_text("/pull/1")
    expect(page.locator(".forge")).to_have_count(0)
    page.locator("#task-pushed").click()
    expect(page.locator("#pull-request")).to_have_attribute("href", board.github.get_pull(1)["html_url"])


def test_a_task_that_comes_after_another_says_what_it_waits_for(board, page):
    board.submit("first", repo=str(board.plain), test="true", budget_usd=0.01)
    board.wait_for("escalated", "first")
    board.submit("second", repo=str(board.plain), test="true", after=["first"])
    board.wait_for("submitted", "second")
    page.goto(board.at("/tasks/second"))
    assert page.locator("#head .pill").inner_text() == "Waits its turn"
    assert page.locator("#decision .pill").inner_text() == "Over budget"

    board.cli("cancel", "first")
    expect(page.locator("#head .pill")).to_have_text("Needs a decision")
    expect(page.locator("#decision button")).to_have_text(["Go on without that work"])
    press(page, "Go on without that work")
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")


def test_a_stand_in_model_and_skipped_or_excused_tests_are_named(board, page):
    board.submit("refused", repo=str(board.plain))
    page.goto(board.at("/tasks/refused"))
    expect(page.locator("#decision .pill")).to_have_text(
        ["Tests pass", "Approved in review", "Evidence: partial", "1 test skipped"]
    )
    assert f"excused: {EXCUSED}" in page.locator("#evidence").inner_text()
    usual, other = dict.fromkeys(r.body["model"] for r in board.api.of("builder") if r.task == "refused")
    said = f"{usual} refused to answer as the builder, so {other} stood in."
    assert said in page.locator("#facts").inner_text()
    page.locator("#trail summary", has_text="Built").click()
    page.get_by_role("link", name="Read the builder's prompt and conversation").click()
    expect(page.locator(".alert:visible").first).to_have_text(said)
    turns = page.locator(".turn h2 small").all_inner_texts()
    assert turns == [f"turn 1 · {usual}", f"turn 2 · {other}", f"turn 3 · {other}"]


def test_a_mistyped_test_command_that_starts_is_corrected_too(board, page):
    board.submit("slip", repo=str(board.plain), test="grep -q retrun calc.py")
    page.goto(board.at("/tasks/slip"))
    expect(page.locator("#head .pill")).to_have_text("Out of corrections")
    page.get_by_label("Test command").fill("grep -q return calc.py")
    press(page, "Accept the work as it is")
    assert "no agent would read" in page.get_by_role("alert").inner_text()
    press(page, "Send guidance")
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")
    assert board.kinds("slip").count("built") == 1


def test_a_budget_raised_on_one_part_carries_the_split_which_can_then_be_revised(board, page):
    request = "Add dark mode, fix the CSV export, and upgrade Django"
    board.submit("split", request, repo=str(board.plain), test="true", skip_gates=None, budget_usd=0.01)
    page.goto(board.at("/tasks/split"))
    page.get_by_role("combobox").last.select_option("")
    press(page, "Do them in this order")
    page.get_by_role("link", name="Part 1 needs you").click()
    page.get_by_label("New budget").fill("2")
    press(page, "Raise the budget")
    page.locator("#parent").click()
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")
    assert "of $2.00" in page.locator("#facts").inner_text()

    page.get_by_text("Ask for a follow-up").click()
    page.get_by_label("What should change?").fill("Keep the old theme")
    press(page, "Start the follow-up")
    revision = task_in(page)
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")
    page.goto(board.at("/tasks/split"))
    assert page.locator("#revision-1").inner_text() == page.locator("#superseded-by").inner_text() == revision


def test_a_branch_that_conflicts_offers_an_integration_and_no_merge_command(board, page):
    board.submit("clash", repo=str(board.plain), test="true")
    board.wait_for("delivered", "clash")
    board.commit({"calc.py": "def add(a, b):\n    return b + a\n"}, board.plain)
    page.goto(board.at("/tasks/clash"))
    assert "git -C" not in page.locator("#decision").inner_text()
    press(page, "Integrate it onto main")
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")
    assert "conflicts in calc.py" in page.locator("#trail").inner_text()
