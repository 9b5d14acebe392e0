import shutil
from dataclasses import replace

import pytest

from blackboard.board import open_board
from blackboard.trail import Trail
from pizarra.tasks.listing import Reader
from tests.support import script
from tests.support.world import until

# $0.32 of output at the list price.
DEAR = replace(script.plan(), usage={"output_tokens": 16_000})


@pytest.fixture
def used(world):
    """One task is done, one waits, and one was cancelled."""
    world.submit("done")
    for task_id in ("vague", "dropped"):
        world.submit(task_id, task=f"fix it, {task_id}", skip_gates=None)
    world.run(code=3)
    world.cli("cancel", "dropped")
    world.run(code=3)
    return world


def views(world):
    return [world.cli(*words.split()).stdout for words in ("status --all --json", "status", "costs --json")]


def test_every_view_is_the_same_after_the_projection_is_lost(used):
    board, before = open_board(used.board), views(used)
    shutil.rmtree(board.index)
    assert views(used) == before
    board.projection.write_bytes(b"torn" * 5000)
    assert views(used) == before
    assert Reader(board).projection.known.keys() == {"done", "vague", "dropped"}
    board.projection.unlink()
    board.projection.mkdir()  # So that nothing can be written, even by root.
    assert views(used) == before


def test_a_task_that_has_ended_is_read_once_and_shown_the_same(used, monkeypatch):
    board = open_board(used.board)
    first = Reader(board)
    first.projection.refresh()
    made = first.summaries(["done"])
    monkeypatch.setattr(Trail, "__init__", lambda *given: pytest.fail(f"{given[2]} was read again"))
    later = Reader(board)
    assert later.projection.refresh(["done"]).ended_ids() == ["done"]
    assert later.summaries(["done"]) == made


def test_the_daily_cap_holds_when_the_index_goes_under_a_running_supervisor(world):
    world.configure(daily_budget_usd=0.6)
    world.roles["planner"] = DEAR
    world.submit("first")
    supervisor = world.start()
    until(lambda: any(task["state"] == "done" for task in world.tasks()))
    shutil.rmtree(world.board / "index")
    world.submit()
    world.wait_for("escalated")
    supervisor.kill()
    supervisor.wait()
    (world.board / "index").mkdir(exist_ok=True)
    open_board(world.board).projection.write_bytes(b"torn" * 5000)
    world.run(code=3)
    assert "resumed" not in world.kinds() and "daily budget" in world.notice()


def test_a_projection_from_before_a_power_cut_hides_no_task(world):
    board = open_board(world.board)
    world.submit()
    world.run()
    stale = board.projection.read_bytes()
    shutil.rmtree(board.tasks / "fix")
    for task_id in ("fix", "other"):
        world.submit(task_id, task=f"fix it, {task_id}", skip_gates=None)
    world.run(code=3)
    board.projection.write_bytes(stale)
    assert [task["state"] for task in world.tasks()] == ["waiting"] * 2
    board.projection.write_bytes(stale)
    for task_id in ("fix", "other"):
        world.cli("cancel", task_id)
    world.run()


def test_a_kill_just_after_the_last_entry_is_tidied_up_though_a_reader_came_first(used):
    notice = used.board / "needs-you" / "dropped.md"
    notice.write_text("Left by the kill")
    shutil.rmtree(used.board / "index")
    used.cli("status")
    used.run(code=3)
    assert not notice.exists()


def test_the_index_of_an_earlier_release_is_ignored_and_cleared(used):
    before = views(used)
    shutil.rmtree(used.board / "index")
    older = {"index/complete": "", "index/open/gone": "", "work/cache/audits.json": "{}"}
    for name, text in (older | {"index/ended/2026-01-01": "\nvague 9.0000000000;"}).items():
        (used.board / name).parent.mkdir(parents=True, exist_ok=True)
        (used.board / name).write_text(text)
    assert views(used) == before
    used.run(code=3)
    assert [path.name for path in (used.board / "index").iterdir()] == ["projection.db"]
    assert not (used.board / "work" / "cache").exists()


def test_it_is_a_witness_for_the_audit_until_it_is_deleted(used):
    shutil.rmtree(used.board / "tasks" / "vague")
    (used.board / "needs-you" / "vague.md").unlink()
    (used.board / "register.txt").unlink()
    used.run()
    assert "tasks/vague/trail" in used.cli("audit", code=1).stderr
    shutil.rmtree(used.board / "index")
    used.cli("audit")


def test_a_task_that_cannot_be_read_for_any_cause_stops_no_other(used):
    calls = next((used.board / "tasks" / "done" / "artifacts" / "calls").iterdir())
    shutil.copy(calls / "01-1.intent.json", calls / "01-1 copy.intent.json")
    shutil.rmtree(used.board / "index")
    used.submit("next")
    used.run(code=3)
    states = {task["id"]: task["state"] for task in used.tasks()}
    assert (states["done"], states["next"]) == ("done", "done")


def test_a_remembered_task_follows_the_removal_and_return_of_the_work_below_it(world):
    world.configure(unproven_timeout_s=0)
    world.submit()
    world.run()
    world.roles["builder"] = script.writes(script.fresh_fix)
    revision = world.cli("revise", "fix", "Add a comment").stdout.strip()
    world.run()
    board = open_board(world.board)

    def flaws():
        reader = Reader(board)
        reader.projection.refresh(quick=True)
        return reader.summaries([revision])[0].assurance.flaws

    assert not flaws()
    (board.tasks / "fix").rename(world.folder / "aside")
    assert flaws() == ["unreadable"]
    (world.folder / "aside").rename(board.tasks / "fix")
    assert not flaws()
