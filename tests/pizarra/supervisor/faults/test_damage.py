import shutil

import pytest

from tests.support import faults, script
from tests.support.world import until


@pytest.fixture
def asked(world):
    world.roles["planner"] = script.in_turn(script.plan(questions=["Which?"]), script.plan())
    world.submit()
    world.run(code=3)
    return world


def test_a_damaged_trail_stops_its_task_and_not_the_board(asked):
    world = asked
    entry = world.board / "tasks" / "fix" / "trail" / "0002-baselined.json"
    whole = entry.read_bytes()
    entry.write_bytes(whole[:50])
    world.roles["planner"] = script.plan()
    world.submit("other")
    assert entry.name in world.run(code=3).stderr
    assert world.branches() == ["pizarra/other"]
    assert entry.name in world.notice() and entry.name in world.status()["detail"]
    entry.write_bytes(whole)
    world.cli("answer", "fix", "That one")
    world.run()
    assert world.status()["state"] == "done"


def test_everything_but_the_trails_can_be_deleted(world):
    world.roles["reviewer"] = script.reject()
    world.submit()
    world.run(code=3)
    for name in ("queues", "work", "index", "needs-you"):
        shutil.rmtree(world.board / name)
    world.run(code=3)
    assert "pizarra accept fix" in world.notice()
    world.roles.update(builder=script.writes(script.fresh_fix), reviewer=script.APPROVE)
    world.cli("answer", "fix", "Add a comment")
    world.run()
    assert world.delivered("calc.py").startswith(script.FIXED.encode())


def test_a_damaged_queue_file_is_set_aside_and_its_step_sent_again(world):
    world.configure(remote_roles=["planner"])
    world.submit()
    world.start()
    item = until(lambda: list(world.board.glob("queues/planner/*.json")))[0]
    item.write_text("{ torn")
    (world.board / "queues" / "results" / "junk.json").write_text("[]")
    world.start("agent", "planner")
    world.wait_for("delivered")
    causes = [path.read_text() for path in world.board.glob("queues/damaged/*.error.txt")]
    assert len(causes) == 2 and any("not valid JSON" in cause for cause in causes)


def test_a_full_disk_stops_the_task_until_there_is_room(world):
    full = faults.inject(world, "full") / "full"

    def fill(request):
        if request.task == "fix":
            full.symlink_to(world.board / "tasks" / "fix" / "trail")
        return script.plan()

    world.roles["planner"] = fill
    world.submit()
    world.submit("other")
    supervisor = world.start()
    world.wait_for("delivered", "other")
    until(lambda: "fix is stopped: [Errno 28] No space left" in supervisor.log.read_text())
    full.unlink()
    world.wait_for("delivered")
    assert len(world.api.of("planner")) == 2
    world.cli("audit")


def test_a_full_disk_keeps_an_inbox_file(world):
    world.cli("status")
    full = faults.inject(world, "full") / "full"
    full.symlink_to(world.board / "tasks")
    world.submit()
    assert "No space left" in world.run(code=3).stderr
    full.unlink()
    world.run()
    assert world.status()["state"] == "done"


def test_a_branch_in_the_way_is_never_moved(world):
    world.git("branch", "pizarra/fix")
    world.submit()
    world.run(code=3)
    assert world.git("rev-parse", "pizarra/fix") == world.git("rev-parse", "main")
    world.git("branch", "-D", "pizarra/fix")
    world.cli("answer", "fix", "try again")
    world.run()
    assert world.delivered("calc.py").decode() == script.FIXED


def test_a_task_that_a_fault_stopped_shows_so_and_can_be_cancelled(world):
    def lose_the_plan(request):
        next(world.board.glob("tasks/fix/artifacts/*plan*.json")).unlink()
        return script.APPROVE

    world.roles["reviewer"] = lose_the_plan
    world.submit()
    world.run(code=3)
    assert (world.status()["state"], world.status()["reason"]) == ("waiting", "environment")
    world.cli("cancel", "fix")
    world.run()
    assert world.status()["state"] == "cancelled"
