"""Each fixture was written by a release, with scripted replies. Never edit or remake one: add another."""

import json
import shutil
import tarfile

import pytest
from filelock import FileLock

from blackboard.board import open_board
from pizarra.reports import notices
from pizarra.tasks.record import TaskRecord
from tests.fixtures.make_board import HOME
from tests.support import script
from tests.support.api import final
from tests.support.world import ROOT

CHANGE_IT = 'For a new plan, say what to change: "no, …".'
ENDED = ("done", "blocked", "accepted", "approved", "sent-back", "split", "revision", "review")
WAITING = {
    "vague": "clarification",
    "question": "clarification",
    "bundle": "split",
    "approval": "approval",
    "escalated": "escalation",
    "over-budget": "escalation",
}


@pytest.fixture
def released(world):
    """The board that commit f3726dc wrote, with its repository where the trails say that it is."""
    with FileLock(f"{HOME}.lock"):
        shutil.rmtree(HOME, ignore_errors=True)
        with tarfile.open(ROOT / "tests" / "fixtures" / "board-f3726dc.tar.gz") as archive:
            archive.extractall(HOME, filter="data")
        shutil.copytree(HOME / "board", world.board, dirs_exist_ok=True)
        world.repo = HOME / "repo"
        yield world
        shutil.rmtree(HOME)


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
        assert f"\n---\n\n{whole}\n" in stored and whole.startswith(brief)
        assert "pizarra cancel" in whole and "pizarra cancel" not in brief
