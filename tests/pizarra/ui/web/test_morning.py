"""A morning's board in real Chromium. The tests that only read come first; the last ones run a supervisor."""

import json
import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from pizarra.reports import notices
from tests.pizarra.ui.web import morning, scene
from tests.pizarra.ui.web.test_pages import altered
from tests.support import script
from tests.support.needs import needs
from tests.support.world import World, until

pytestmark = needs("chromium")
PHONE = {"width": 400, "height": 800}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("morning").resolve())
    try:
        morning.fill(world)
        world.url = scene.serve(world)
        world.at = lambda path: world.url.replace("/?", f"{path}?")
        yield world
    finally:
        world.close()


@pytest.fixture(scope="module")
def supervised(board):
    board.start()
    return board


def rows(page, section="groups"):
    links = page.locator(f"#{section} .row").all()
    return {link.get_attribute("id").removeprefix("task-") for link in links}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def task_in(page):
    return re.search(r"/tasks/([\w-]+)", page.url)[1]


def test_on_a_phone_the_list_says_what_is_safe_to_merge(board, page):
    page.set_viewport_size(PHONE)
    (board.board / "needs-you/poor.md").unlink()
    page.goto(board.url)
    titles = [title.split("\n")[0].strip() for title in page.locator("#groups h2").all_text_contents()]
    assert titles == ["Needs you", "Ready to merge", "Look before you merge", "Ended"]
    assert rows(page, "section-waiting") == {"stuck", "typo", "poor", "red", "bundle", "audit-feature"}
    assert page.locator("#tile-ready b").text_content() == "3 safe 3 doubtful"
    safe = {"fix-total", "envio", "feed"}
    assert rows(page, "section-safe") == safe and page.locator(".row .pill.good").count() == len(safe)
    pills = {
        "forced": ("Done, rejected", "bad"),
        "untested": ("Done, not tested", "waiting"),
        "clash": ("Conflicts", "waiting"),
        "landed": ("Merged", "quiet"),
        "audit-feature": ("1 critical finding", "bad"),
        "bundle": ("Part 2 needs you", "waiting"),
    }
    for task_id, (words, tone) in pills.items():
        pill = page.locator(f"#task-{task_id} .pill.{tone}")
        box = pill.bounding_box()
        assert pill.inner_text() == words and box["x"] + box["width"] <= PHONE["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("#pulse").is_visible()

    with altered(next((board.board / "tasks/fix-total").glob("artifacts/calls/*/prompt.json"))):
        expect(page.locator("#section-doubtful #task-fix-total .pill.bad")).to_have_text("Audit fails")
        listed = board.cli("status").stdout
        assert "pizarra/fix-total, the audit fails" in listed
        assert set(re.findall(r"(?m)^(\S+) +ready ", listed)) == {"envio", "feed"}
        assert "pizarra dismiss audit-feature" in listed
    expect(page.locator("#section-safe #task-fix-total")).to_be_visible()


def test_search_and_filters_narrow_the_list_together(board, page):
    page.goto(board.url)

    def search(words):
        page.get_by_role("searchbox").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        return rows(page)

    assert search("CAMION peso") == search("artículo") == {"envio"}
    assert search("pizarra/clash") == {"clash"} and search("átom") == {"feed"}
    assert search("peso,") == search("¿camión?") == search('"cobra por peso, no"') == {"envio"}
    assert search('"peso cobra"') == set() and search("blog") == {"feed", "red"}
    assert search("add") == {"feed", "red", "bundle"}
    page.locator("#repo-of-feed", has_text="blog").click()
    expect(page.locator("#filters a")).to_have_text(["blog ✕", "“add” ✕"])
    assert rows(page) == {"feed", "red"}
    page.locator("#tile-waiting").click()
    expect(page.locator("#filters a")).to_have_text(["Needs you ✕", "blog ✕", "“add” ✕"])
    assert rows(page) == {"red"} and page.get_by_role("searchbox").input_value() == "add"
    page.get_by_role("link", name="blog ✕").click()
    expect(page.locator("#filters a")).to_have_text(["Needs you ✕", "“add” ✕"])


def test_ticks_stay_with_their_tasks_and_a_double_click_integrates_once(board, page):
    def ticked():
        return {box.get_attribute("value") for box in page.locator(".choose :checked").all()}

    page.set_viewport_size({"width": 960, "height": 500})
    page.goto(board.url)
    for task_id in ("fix-total", "envio"):
        page.get_by_label(f"Choose {task_id} to").check()
    for width in (780, 1100, 960):
        page.set_viewport_size({"width": width, "height": 500})
        notes = page.locator("#section-doubtful .what > span")
        assert notes.evaluate_all("all => all.length && all.every(e => e.scrollWidth <= e.clientWidth)")
    page.locator("#section-waiting .row").first.focus()
    for _ in range(25):
        page.keyboard.press("Tab")
        row = page.locator(".rows li:focus-within").bounding_box()
        assert row["y"] + row["height"] <= page.locator("#integrate").bounding_box()["y"]

    page.locator("#task-feed").click()
    page.wait_for_url("**/tasks/feed?*")
    # The rows change places meanwhile.
    with altered(next((board.board / "tasks/fix-total").glob("artifacts/calls/*/prompt.json"))):
        page.go_back()
        expect(page.locator("#ticked")).to_contain_text("Audit fails")
        assert ticked() == {"fix-total", "envio"}
    page.reload()
    assert ticked() == {"fix-total", "envio"} and "envio · Calcula" in page.locator("#ticked").inner_text()

    page.get_by_role("button", name="Integrate").dblclick()
    page.wait_for_url("**/tasks/integrate-*")
    first = task_in(page)
    page.go_back()
    press(page, "Integrate")
    other_tab = page.context.new_page()
    other_tab.goto(board.url)
    for task_id in ("envio", "fix-total"):
        other_tab.locator(f"#choose-{task_id}").check()
    press(other_tab, "Integrate")
    (sent,) = scene.posted(board)
    assert task_in(other_tab) == task_in(page) == first == sent["id"] and set(sent["integrate"]) == {
        "fix-total",
        "envio",
    }
    (board.board / f"inbox/{first}.json").unlink()


def test_a_decision_shows_its_findings_and_the_reports_caveats(board, page):
    page.goto(board.at("/tasks/stuck"))
    assert "4 findings: 1 critical, 3 info" in page.locator("#decision").inner_text()
    assert page.locator("#decision .finding .pill").all_inner_texts() == ["Critical", "Info", "Info", "Info"]
    assert morning.CRITICAL in page.locator(".diff tr:has-text('+second') + tr").inner_text()
    page.goto(board.at("/tasks/audit-feature"))
    assert morning.CRITICAL in page.locator(".diff tr:has-text('total - 10 - 10') + tr").inner_text()

    page.goto(board.at("/tasks/red"))
    assert "on the base too" in page.locator("#decision").inner_text()
    evidence = page.locator("#evidence").inner_text()
    assert "uncommitted work" in evidence and "also failed on the base" in evidence
    page.goto(board.at("/tasks/envio"))
    assert morning.CAVEAT in page.locator("#evidence").inner_text()


def test_an_agents_turns_read_as_a_conversation(board, page):
    page.goto(board.at("/tasks/fix-total"))
    page.locator("#trail summary", has_text="Built").click()
    page.get_by_role("link", name="Read the builder's prompt and conversation").click()
    asked = next(request for request in board.api.of("builder") if request.task == "fix-total")
    assert page.locator("#prompt pre").last.text_content().strip() == asked.prompt.strip()
    written, tested = page.locator(".turn .tool").all()
    assert "fix-total.txt" in written.inner_text() and "first\nsecond" in written.inner_text()
    assert "run_tests" in tested.inner_text() and "passed" in tested.locator("pre").last.inner_text()
    assert page.locator(".turn").last.locator(".written").all_inner_texts() == ["Done."]


def test_an_edited_reply_is_not_shown_as_the_reviewers_words(board, page):
    reply = next((board.board / "tasks/stuck").glob("artifacts/calls/*review*/01.reply.json"))
    whole = reply.read_bytes()
    reply.write_bytes(whole.replace(b"applied twice", b"quite right"))
    try:
        page.goto(board.at(f"/tasks/stuck/conversations/{reply.parent.name}"))
        shown = page.locator("main").inner_text()
        assert "The audit fails" in shown and "quite right" not in shown
        assert board.cli("show", "stuck").stdout.startswith("The audit fails")
    finally:
        reply.write_bytes(whole)


def test_what_stands_in_the_way_is_named_as_it_is(board, page):
    for task_id, words in (
        ("stuck", "Only the reviewer objects"),
        ("red", "does not pass its tests"),
        ("typo", "Check its spelling"),
    ):
        page.goto(board.at(f"/tasks/{task_id}"))
        assert words in page.locator("#decision h2").inner_text()
    options = (board.board / "needs-you/typo.md").read_text().partition("What to do")[2]
    assert options.index("pizarra answer typo --test") < options.index("try again")

    blog, pause = board.repos["blog"], board.board / "needs-you/_paused.md"
    moved = blog.rename(blog.with_name("journal"))
    pause.write_text(notices.paused("529", is_outage=True))
    try:
        page.goto(board.at("/tasks/feed"))
        assert page.locator("#head .pill").inner_text() == "Repository missing"
        assert f"No repository is at {blog}" in page.locator("#decision").inner_text()
        assert re.search("has an outage.*Nothing is tried", page.locator("#pause").inner_text())
    finally:
        moved.rename(blog)
        pause.unlink()


def test_on_a_phone_the_charts_open_at_today(board, page):
    page.set_viewport_size(PHONE)
    page.goto(board.at("/trends"))
    for mark in ("rect", "circle"):
        assert 0 < page.locator(f".chart {mark}").bounding_box()["x"] < PHONE["width"]


def test_a_second_decision_that_loses_says_so_where_it_was_made(board, page):
    other = page.context.new_page()
    for tab, words in ((page, "First words"), (other, "Second words")):
        tab.route(
            re.compile("/tasks/"), lambda r: r.abort() if r.request.resource_type == "fetch" else r.fallback()
        )
        tab.goto(board.at("/tasks/red"))
        tab.get_by_label("Guidance").fill(words)
    press(page, "Send guidance")
    press(other, "Send guidance")
    assert "came first" in other.get_by_role("alert").inner_text()
    assert "Second words" in other.locator(".unsent").inner_text()
    assert [answer["text"] for answer in scene.posted(board)] == ["First words"]
    next((board.board / "inbox").glob("*.json")).unlink()


def test_rejected_files_are_counted_and_stay_until_mended_or_dismissed(supervised, page):
    board = supervised
    page.goto(board.at("/tasks/red"))
    late = {"command": "answer", "task_id": "red", "seq": 2, "text": "Third words"}
    board.drop("red.answer-0.json", json.dumps(late))
    expect(page.locator("#returned")).to_contain_text(re.compile("not applied.*Third words", re.DOTALL))
    press(page, "Dismiss")
    assert task_in(page) == "red" and not page.locator(".returned").count()

    page.goto(board.url)
    for number in range(5):
        board.submit(
            f"bad{number}", f"Sort the orders, take {number}", repo="/no/such/folder", files=["*.txt"]
        )
    expect(page.locator("#rejections")).to_contain_text("5 rejected files")
    assert "5 rejected files" in board.cli("status").stdout
    board.submit("bad0", budget_usd=0.01)
    (board.board / "rejected/bad1.json").unlink()
    expect(page.locator("#rejections")).to_contain_text("3 rejected files")

    page.goto(board.at("/tasks/bad2"))
    page.get_by_role("link", name="Edit and send again").click()
    assert page.get_by_label("What should change?").input_value() == "Sort the orders, take 2"
    page.get_by_label("Repository").fill(str(board.repo))
    page.get_by_label("Budget").fill("0.01")
    press(page, "Submit task")
    expect(page.locator("#head")).to_contain_text("Over budget")
    page.goto(board.at("/rejected"))
    assert page.locator("h1").inner_text() == "2 rejected files"
    press(page, "Dismiss all")
    assert page.locator("h1").inner_text() == "No rejected files"
    assert (board.board / "rejected/bad3.json").exists()


def test_a_mended_file_is_read_as_the_inbox_reads_it(supervised, page):
    board, blog = supervised, supervised.repos["blog"]
    wrong = f"---\nrepo: {blog}\nbudgt_usd: 0.01\nskip_gates: true\ntest: 'true'\n---\nSort the posts"
    board.drop("posts.md", wrong)
    page.goto(board.at("/rejected"))
    page.get_by_role("link", name="Edit and send again").click()
    press(page, "Submit the file")
    assert "budgt_usd" in page.get_by_role("alert").inner_text()
    assert page.get_by_label("The file's text").input_value() == wrong
    page.get_by_label("The file's text").fill(wrong.replace("budgt", "budget"))
    page.get_by_label("Its name").fill("posts.json")
    press(page, "Submit the file")
    assert "not valid JSON" in page.get_by_role("alert").inner_text()
    page.get_by_label("Its name").fill("posts.md")
    press(page, "Submit the file")
    expect(page.locator("#head")).to_contain_text("Over budget")
    task_id = task_in(page)
    assert (board.status(task_id)["repo"], board.status(task_id)["title"]) == (str(blog), "Sort the posts")

    board.drop("stop.json", json.dumps({"command": "cancel", "task_id": "nobody"}))
    page.goto(board.at("/rejected"))
    page.get_by_role("link", name="Edit and send again").click()
    page.get_by_label("The file's text").fill(json.dumps({"command": "cancel", "task_id": task_id}))
    press(page, "Submit the file")
    expect(page.locator("#head")).to_contain_text("Cancelled")


def test_a_test_command_is_corrected_and_a_budget_only_raised(supervised, page):
    page.goto(supervised.at("/tasks/poor"))
    page.get_by_label("New budget").fill("0.005")
    press(page, "Raise the budget")
    assert "does not raise the budget" in page.get_by_role("alert").inner_text()
    assert "does not raise" in supervised.cli("answer", "poor", "--budget", "0.01", code=1).stderr

    page.goto(supervised.at("/tasks/typo"))
    assert page.get_by_label("Test command").input_value() == "pytets -q"
    page.get_by_label("Test command").fill("true")
    press(page, "Try again")
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")


def test_a_card_that_was_typed_in_goes_when_the_task_moves_on(supervised, page):
    page.goto(supervised.at("/tasks/stuck"))
    page.get_by_label("Guidance").fill("Half a thought")
    supervised.cli("accept", "stuck")
    expect(page.locator("#decision")).to_contain_text("Delivered on")
    assert "Half a thought" in page.locator(".unsent").inner_text()
    assert morning.CRITICAL in page.locator("#decision").inner_text()


def test_a_split_shows_its_cost_its_skipped_part_and_what_a_cancel_leaves(supervised, page):
    board, (first, second) = supervised, supervised.parts
    page.goto(board.at("/tasks/bundle"))
    spent = sum(Decimal(str(board.status(task_id)["cost_usd"])) for task_id in ("bundle", first, second))
    assert spent and f"${spent:.4f} of" in page.locator("#facts").inner_text()
    assert "prices in USD" in page.locator(".startable").inner_text()
    page.get_by_role("link", name="Part 2 needs you").click()
    page.get_by_text("Cancel this part…").click()
    assert "cancels the whole split" in page.locator("#cancel").inner_text()
    press(page, "Yes, cancel the whole split")
    page.locator("#parent").click()
    expect(page.locator("#decision")).to_contain_text(f"delivered are on pizarra/{first}")

    page.get_by_text("Ask for a follow-up").click()
    page.get_by_label("What should change?").fill("Refuse an unknown name")
    press(page, "Start the follow-up")
    revision = task_in(page)
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")
    page.goto(board.at(f"/tasks/{first}"))
    assert page.locator("#head .pill").first.inner_text() == "Superseded"
    assert page.locator("#revision-1").inner_text() == revision


def test_chosen_branches_are_integrated_and_a_follow_up_takes_one_click(supervised, page):
    page.goto(supervised.url)
    for task_id in ("fix-total", "envio", "feed"):
        page.get_by_label(f"Choose {task_id} to").check()
    supervised.cli("cancel", "poor")
    expect(page.locator("#section-ended #task-poor")).to_be_visible()
    press(page, "Integrate")
    assert "feed is in" in page.get_by_role("alert").inner_text()
    page.get_by_label("Choose feed to").uncheck()
    press(page, "Integrate")
    expect(page.locator("#head .pill.good")).to_have_text("Ready to merge")
    whole = task_in(page)
    assert sorted(page.locator(".diff caption").all_inner_texts()) == ["envio.txt", "fix-total.txt"]
    assert supervised.status("envio")["merge"] == "superseded"
    supervised.git("merge", "-q", "--squash", f"pizarra/{whole}")
    supervised.commit({})
    supervised.commit({"envio.txt": "edited later\n"})
    expect(page.locator("#head .pill").first).to_have_text("Merged")
    assert supervised.status("envio")["merge"] == "merged"

    supervised.git("switch", "-q", "feature")
    supervised.roles["planner"], usual = script.plan(questions=["Which?"]), supervised.roles["planner"]
    page.goto(supervised.at("/tasks/fix-total"))
    assert "Starts from main" in page.locator(".startable").inner_text()
    press(page, "Make it a task")
    expect(page.locator("#head")).to_contain_text("Needs an")
    made = task_in(page)
    assert supervised.status(made)["base"] == supervised.git("rev-parse", "main")
    supervised.git("switch", "-q", "main")
    supervised.roles["planner"] = usual
    page.goto(supervised.at("/tasks/fix-total"))
    assert made in page.get_by_role("link", name="Started").get_attribute("href")
    supervised.cli("cancel", made)
    expect(page.get_by_role("button", name="Make it a task")).to_be_visible()


def test_the_form_takes_attachments_and_a_range(supervised, page):
    page.goto(supervised.at("/new"))
    page.get_by_label("What should change?").fill(script.REQUEST)
    attach = page.get_by_label("Attachments").set_input_files
    attach({"name": "spec.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-1.4"})
    press(page, "Submit task")
    assert "attachments: spec.pdf: this is a PDF" in page.get_by_role("alert").inner_text()
    with (huge := supervised.folder / "huge.png").open("wb") as file:
        file.truncate(61 * 2**20)
    attach(huge)
    press(page, "Submit task")
    assert "too large" in page.get_by_role("alert").inner_text()
    assert page.get_by_label("What should change?").input_value() == script.REQUEST
    log = {"name": "añil.log", "mimeType": "text/plain", "buffer": b"KeyError: quantity"}
    shot = page.screenshot(clip={"x": 0, "y": 0, "width": 40, "height": 30})
    attach([log, {"name": "shot.png", "mimeType": "image/png", "buffer": shot}])
    page.get_by_label("Skip the gates").check()
    press(page, "Submit task")
    task_id = task_in(page)
    asked = until(lambda: [request for request in supervised.api.of("planner") if request.task == task_id])
    assert "KeyError: quantity" in asked[0].prompt
    picture = page.get_by_alt_text("Attached: shot.png")
    expect(picture).to_have_js_property("naturalWidth", 40)
    picture.click()
    page.wait_for_url("**/artifacts/*")
    assert page.evaluate("document.contentType") == "image/png"

    page.goto(supervised.at("/new"))
    page.get_by_label("review a range").fill("main...feature")
    press(page, "Submit task")
    expect(page.locator("#head .pill.bad")).to_have_text("1 critical finding")
    assert json.loads((supervised.board / f"outbox/{task_in(page)}.json").read_text())["complete"]


def test_a_critical_review_needs_you_until_it_is_made_again_or_dismissed(supervised, page):
    again = supervised.submit("again", None, review="feature", skip_gates=None, test=None)
    supervised.wait_for("concluded", again)
    page.goto(supervised.url)
    assert rows(page, "section-waiting") & {"audit-feature", again} == {again}
    page.goto(supervised.at("/tasks/audit-feature"))
    assert page.locator("#head .pill").first.inner_text() == "Reviewed again"
    page.goto(supervised.at(f"/tasks/{again}"))
    press(page, "Dismiss the findings")
    expect(page.locator("#head .pill").first).to_have_text("Dismissed")
    assert supervised.status(again)["state"] == "done"
    assert "none to dismiss" in supervised.cli("dismiss", "feed", code=1).stderr


@pytest.mark.parametrize(
    ("name", "opener", "button", "result"),
    [
        ("kept", "Accept the finished steps…", "Yes, deliver them", "Delivered on pizarra/kept"),
        ("dropped", "Cancel this feature…", "Yes, cancel every step", "pizarra/dropped-a"),
    ],
)
def test_a_family_is_told_and_then_accepted_or_cancelled(supervised, page, name, opener, button, result):
    board = supervised
    steps = [{"id": "a", "task": "Write a", "after": []}, {"id": "b", "task": "Write b", "after": ["a"]}]
    plans = {
        name: script.plan(files_to_modify=[], steps=steps),
        f"{name}-a": script.plan(files_to_modify=[f"{name}-a.txt"]),
        f"{name}-b": script.plan(questions=[morning.QUESTION]),
    }
    board.roles["planner"] = lambda request: plans[request.task]
    board.submit(name, test="true", budget_usd=20)
    board.wait_for("asked", f"{name}-b")
    page.goto(board.at(f"/tasks/{name}"))
    page.get_by_label("Tell the agents something").fill("Use blue")
    with page.expect_navigation():
        page.get_by_role("button", name="Tell them").dblclick()
    board.wait_for("told", f"{name}-b")
    page.get_by_text(opener).click()
    press(page, button)
    expect(page.locator("#decision")).to_contain_text(result)
    assert board.kinds(name).count("told") == 1 and board.status(f"{name}-b")["state"] == "cancelled"
