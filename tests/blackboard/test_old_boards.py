"""Each fixture was written by a release, with scripted replies. Never edit or remake one: add another."""

import json
import re
import shutil
import tarfile
from collections import defaultdict
from contextlib import closing, contextmanager

import pytest
from filelock import FileLock

from blackboard.board import open_board
from pizarra.reports import notices
from pizarra.tasks.record import TaskRecord
from tests.fixtures.forge import FixtureForge
from tests.fixtures.make_board import HOME
from tests.support import script
from tests.support.api import final
from tests.support.world import ROOT

CHANGE_IT = 'For a new plan, say what to change: "no, …".'
WHO_OBJECTS = (", and the work still does not pass.", ". Only the reviewer objects: no test or check fails.")
ENDED = ("done", "blocked", "accepted", "approved", "sent-back", "split", "revision", "review")
WAITING = {
    "vague": "clarification",
    "question": "clarification",
    "bundle": "split",
    "approval": "approval",
    "escalated": "escalation",
    "over-budget": "escalation",
}


@contextmanager
def unpacked(world, commit):
    """The board that a commit wrote, with its repositories where the trails say that they are."""
    with FileLock(f"{HOME}.lock"):
        shutil.rmtree(HOME, ignore_errors=True)
        with tarfile.open(ROOT / "tests" / "fixtures" / f"board-{commit}.tar.gz") as archive:
            archive.extractall(HOME, filter="data")
        shutil.copytree(HOME / "board", world.board, dirs_exist_ok=True)
        world.repo = HOME / "repo"
        yield
        shutil.rmtree(HOME)


@pytest.fixture
def released(world):
    with unpacked(world, "f3726dc"):
        yield world


def test_a_released_board_is_audited_and_replayed(released):
    world = released
    standing = {task["id"]: task["waiting_for"] or task["state"] for task in world.tasks()}
    assert standing.items() >= (dict.fromkeys(ENDED, "done") | WAITING | {"cancelled": "cancelled"}).items()
    assert "17 tasks" in world.cli("audit").stdout
    assert "done, found by trailer" in world.cli("audit", "--commit", "pizarra/done").stdout
    assert [world.status(name)["corrections"] for name in ("done", "blocked", "escalated")] == [1, 1, 2]
    for task_id in standing:
        said = world.cli("replay", task_id).stdout
        if branch := world.status(task_id)["branch"]:
            assert world.git("rev-parse", f"{branch}^{{tree}}") in said
    assert not world.api.seen


def test_every_open_task_of_a_released_board_goes_on_to_delivery(released):
    world = released
    fix = script.writes(script.fresh_fix)
    reported = final(summary="Done.", blocker=None)
    world.roles["builder"] = lambda request: reported if request.task == "over-budget" else fix(request)
    world.roles["tester"] = script.writes({"test_calc.py": script.NEW_TEST})
    answers = {"vague": script.REQUEST, "question": "Both", "bundle": "2, 3", "approval": "yes"}
    for task_id, text in (answers | {"escalated": "Integers are enough"}).items():
        world.cli("answer", task_id, text)
    world.cli("answer", "over-budget", "--budget", "2")
    revision = world.cli("revise", "done", "Add a comment").stdout.strip()

    world.run(code=3)
    world.cli("approve", "approval")  # Its plan was approved; this is for what it did to the old test.
    world.run()

    for task_id in (*WAITING, revision):
        task = world.status(task_id)
        assert (task["state"], task["tested"], task["reviewed"]) == ("done", True, True)
        assert world.git("show", f"{task['branch']}:calc.py").startswith(script.FIXED.strip())
        world.cli("replay", task_id)
    # The conversation that the cap cut short goes on from its stored turn, and keeps that turn's edit.
    assert [request.turn for request in world.api.of("builder") if request.task == "over-budget"] == [1]
    world.cli("audit")


def test_a_board_from_before_the_release_opens_whole(world):
    with tarfile.open(ROOT / "tests" / "fixtures" / "board-format-1.tar.gz") as archive:
        archive.extractall(world.folder, filter="data")
    assert "5 tasks" in world.cli("audit").stdout
    assert {task["id"]: task["waiting_for"] or task["state"] for task in world.tasks()} == {
        "delivered": "done",
        "review": "done",
        "cancelled": "cancelled",
        "escalated": "escalation",
        "asked": "clarification",
    }
    assert world.status("delivered")["corrections"] == 1
    assert "+    return a + b" in world.cli("show", "delivered").stdout
    assert json.loads(world.cli("costs", "--json").stdout)["task"]["delivered"] > 0
    assert json.loads(world.cli("stats", "--json").stdout)[0]["open_clarifications"]
    world.cli("cancel", "escalated")
    world.run(code=3)
    assert world.status("escalated")["state"] == "cancelled"
    world.cli("audit")


def test_what_a_released_board_asks_is_shown_as_its_notice_has_it(released):
    for task_id in WAITING:
        task = TaskRecord.load(open_board(released.board), task_id)
        stored = released.notice(task_id).replace(str(HOME / "board"), str(released.board))
        brief, whole = (notices.body(task, task.state.next, commands=flag) for flag in (False, True))
        # That release sent every answer but a yes to the planner, and said so.
        stored = stored.replace("Any other answer goes to the planner, for a new plan.", CHANGE_IT)
        # It also had no `approve`.
        approve = f'pizarra approve approval --board {released.board}\npizarra answer approval "no, …"'
        stored = stored.replace('pizarra answer approval "yes"', approve)
        # Nor did it say who objects.
        stored = stored.replace(*WHO_OBJECTS)
        assert whole.startswith(brief)
        # Nor did it say how much is shown.
        whole = re.sub(r"(?m)^\*\*Evidence: .*\n\n", "", whole)
        assert f"\n---\n\n{whole}\n" in stored
        assert "pizarra cancel" in whole and "pizarra cancel" not in brief


# The board that commit b634a46 wrote. `make_board.py` says how each task came to stand where it does.
ISSUE_TASK, WAITING_PART = "issue-1-35b4c2", "part2-splitting-78"
ANSWERS = {
    "vague": [script.REQUEST],
    "question": ["Both"],
    WAITING_PART: ["Both"],
    "bundle": ["2, 3"],
    "ci-approval": ["yes"],
    "design": ["yes"],
    "test-approval": ["yes"],
    "ignored": ["yes"],
    "orphan": ["yes"],
    "escalated": ["Integers are enough"],
    "over-budget": ["--budget", "2"],
    "no-runner": ["--test", script.TEST_COMMAND],
}
STANDING = ("state", "step", "waiting_for", "reason", "questions", "parts", "parent", "base", "corrections")
RESULTS = ("cost_usd", "branch", "tests", "review", "unproven", "pull_request")


@pytest.fixture
def shown(world):
    """Unpacks the board of b634a46, and gives each task as that release's `status` showed it."""
    with unpacked(world, "b634a46"):
        yield {task["id"]: task for task in json.loads((HOME / "status.json").read_text())}


@pytest.fixture
def forge(world, shown):
    # The server clones the world's repository and becomes its origin, so it is lent a spare one.
    plain, world.repo = world.repo, world.make_repo("spare", script.FILES)
    with closing(FixtureForge(world)) as server:
        world.repo = plain
        server.restore(HOME / "github")
        yield server
    assert not server.rejected


def finishing_work(request):
    if request.task == "open-conflict":
        return {"calc.py": script.FIXED}
    files = {"calc.py": script.FIXED, f"notes/{request.task}.md": "Finished.\n"}
    if request.task == "ci-approval":
        files[".github/workflows/ci.yml"] = "on: push\n"
    if request.task == "ignored":
        files["local.ini"] = "[calc]\n"
    return files


def script_the_rest(world):
    old_tests = world.delivered("test_calc.py", "altered-r2").decode()
    new_case = "\n    def test_ones(self):\n        self.assertEqual(calc.add(1, 1), 2)\n"
    world.roles.update(
        planner=script.plan(files_to_modify=["calc.py", "notes/"]),
        tester=script.writes({"test_calc.py": old_tests + new_case}),
        builder=script.writes(finishing_work),
        security=script.APPROVE,
        synthesis=final(summary="No fault.", issues=[]),
    )


def writes_to(forge):
    return sorted(asked for asked in forge.asked if asked.startswith("POST") and "upload-pack" not in asked)


def test_the_b634a46_board_opens_as_that_release_showed_it(world, shown):
    tasks = {task["id"]: task for task in world.tasks()}
    assert len(shown) == 46 and tasks.keys() - {"unread-task"} == shown.keys()
    for task_id, before in shown.items():
        for field in STANDING + RESULTS:
            assert tasks[task_id][field] == before[field], f"{field} of {task_id}"
    merges = {"squashed": "merged", "left": "superseded", "done": "superseded", "integrated": "ready"}
    assert {task_id: tasks[task_id]["merge"] for task_id in merges} == merges
    assert world.status("unread-task")["step"] == "inbox"
    assert "Integers or floats?" in world.cli("show", "question").stdout
    assert "+    return a + b" in world.cli("show", "test-approval").stdout


def test_the_b634a46_board_is_audited_and_replayed(world, shown):
    assert "46 tasks" in world.cli("audit").stdout
    assert "resolved" in world.cli("audit", "--commit", "pizarra/resolved").stdout
    for task_id, task in shown.items():
        said = world.cli("replay", task_id).stdout
        if task["branch"] == f"pizarra/{task_id}":
            assert world.git("rev-parse", f"{task['branch']}^{{tree}}", repo=task["repo"]) in said
    assert not world.api.seen


def test_every_open_task_of_the_b634a46_board_goes_on_to_its_end(world, shown, forge):
    script_the_rest(world)
    trails = {task_id: world.trail(task_id) for task_id in shown}
    for task_id, words in (ANSWERS | {ISSUE_TASK: ["Both"]}).items():
        world.cli("answer", task_id, *words)

    world.run()

    tasks = {task["id"]: task for task in world.tasks()}
    assert [task_id for task_id in tasks if tasks[task_id]["state"] != "done"] == ["cancelled"]
    assert "unread-task" in tasks and not list(world.board.glob("rejected/*"))
    for task_id, entries in trails.items():
        assert world.trail(task_id)[: len(entries)] == entries
    ended = {task_id for task_id in shown if shown[task_id]["state"] in ("done", "cancelled")}
    for task_id in tasks.keys() - ended - {"open-review"}:
        task = tasks[task_id]
        assert (task["tested"], task["reviewed"]) == (True, True), task_id
        assert world.git("show", f"{task['branch']}:calc.py", repo=task["repo"]) == script.FIXED.strip()
    for task_id in tasks.keys() - ended:
        world.cli("replay", task_id)
    world.cli("audit")

    # Nothing that the release had finished is paid for again.
    calls = defaultdict(list)
    for request in world.api.seen:
        calls[request.task].append((request.role, request.turn))
    assert not calls.keys() & {*ended, "open-integration"}
    assert calls["over-budget"] == [("builder", 1), ("reviewer", 0)]
    assert calls["open-review"] == [("security", 0), ("synthesis", 0)]
    for task_id in ("at-verify", "at-review", "test-approval"):
        assert calls[task_id] == [("reviewer", 0)]
    for task_id in ("at-build", "done-r3", "open-conflict", "ci-approval", "design", "ignored"):
        assert calls[task_id] == [("builder", 0), ("builder", 1), ("reviewer", 0)]

    assert "No fault." in world.report("open-review")
    assert world.delivered(".github/workflows/ci.yml", "ci-approval")
    assert world.delivered("local.ini", "ignored")
    assert world.delivered("test_calc.py", "test-approval").decode() == script.NEW_TEST
    assert b"test_ones" in world.delivered("test_calc.py", "altered-r3")
    for task_id, held in (
        ("follower", "question"),
        ("open-integration", "answered"),
        ("open-conflict", "left"),
    ):
        world.git("merge-base", "--is-ancestor", f"pizarra/{held}", f"pizarra/{task_id}")
    parts = world.git("ls-tree", "--name-only", f"{tasks['splitting']['branch']}:notes").split()
    assert parts == [f"part{number}-splitting-78.md" for number in (1, 2, 3)]


def test_the_b634a46_board_goes_on_with_its_forge_and_repeats_nothing_there(world, shown, forge):
    script_the_rest(world)
    asking, delivered, pull, killed = 1, 2, 3, 4
    earlier = {number: forge.said(number) for number in (asking, delivered)}
    forge.comment(asking, "/pizarra answer Both", "writer")
    forge.comment(pull, "/pizarra revise Add a note", "writer")

    world.run(code=3)
    world.run(code=3)

    assert writes_to(forge) == [
        *["POST /acme/shop.git/git-receive-pack"] * 3,
        f"POST /issues/{pull}/comments",
        *["POST /pulls"] * 2,
    ]
    assert {number: forge.said(number) for number in earlier} == earlier
    hosted = {task["id"]: task for task in world.tasks() if task["repo"] == str(HOME / "shop")}
    assert hosted.keys() == {ISSUE_TASK, "unpushed", "pulled", "pulled-r2"}
    assert hosted["pulled-r2"]["pull_request"] == shown["pulled"]["pull_request"]
    pulls = {opened["html_url"]: opened for opened in map(forge.get_pull, forge.pulls)}
    for task_id, issue in {ISSUE_TASK: asking, "unpushed": killed, "pulled-r2": delivered}.items():
        opened = pulls[hosted[task_id]["pull_request"]]
        assert f"Closes #{issue}" in opened["body"] and not opened["draft"]
        assert opened["head"]["sha"] == world.git("rev-parse", f"pizarra/{task_id}", repo=HOME / "shop")
