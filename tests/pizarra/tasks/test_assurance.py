import json
import re
import shutil

import httpx2

from tests.pizarra.supervisor.test_gate_loop import BUNDLE
from tests.pizarra.ui.web import scene
from tests.support.script import APPROVE, BROKEN, NEW_TEST, fresh_fix, plan, reject, writes


def standing(world, task_id):
    task = world.status(task_id)
    return task["tests"], task["review"], task["tested"], task["reviewed"]


def first_line(world, task_id):
    return world.report(task_id).splitlines()[0]


def commit(world, task_id):
    return world.git("log", "-1", "--format=%B", f"--grep=^Pizarra-Task: {task_id}$", f"pizarra/{task_id}")


def revise(world, task_id):
    new_id = world.cli("revise", task_id, "Add a comment").stdout.split()[0]
    world.run()
    return new_id


def pages(world, *paths):
    base, _, token = scene.serve(world).partition("/?token=")
    return [httpx2.get(base + p, params={"token": token}, trust_env=False, timeout=None).text for p in paths]


def test_a_rejection_follows_the_work_to_every_surface(world):
    world.configure(max_corrections=0, notify="cat >> events")
    world.roles.update(builder=writes(fresh_fix), reviewer=reject())
    world.submit()
    world.run(code=3)
    world.cli("accept", "fix")
    world.run()
    world.roles["reviewer"] = APPROVE
    second = revise(world, "fix")
    third = revise(world, second)
    world.git("switch", "-q", f"pizarra/{third}")
    world.commit({"mine.txt": "A commit of the user's own, on top.\n"})
    world.git("switch", "-q", "main")
    world.submit("on-top", base=f"pizarra/{third}")
    world.roles["planner"] = lambda request: plan(test_files=["test_sum.py"] * (request.task == "apart"))
    world.submit("apart")
    printed = world.run().stdout

    warning = "rejected in review (earlier work)"
    events = {e["id"]: e for e in map(json.loads, (world.board / "events").read_text().splitlines())}
    for task_id in (third, "on-top"):
        assert standing(world, task_id) == ("passed", "rejected", True, False)
        assert warning in first_line(world, task_id) and "that of `fix`" in world.report(task_id)
        assert "It builds on fix: rejected in review, " in commit(world, task_id)
        assert warning in world.cli("status", task_id).stdout
        assert warning in events[task_id]["message"] and events[task_id]["review"] == "rejected"
    assert f"branch pizarra/on-top, {warning}" in printed
    assert standing(world, "apart") == ("passed", "approved", True, True)
    assert first_line(world, "apart").startswith("# Delivered: ") and "merge" not in commit(world, "apart")
    board, page = pages(world, "/", f"/tasks/{third}")
    tones = dict(re.findall(r'id="task-([\w-]+)".*?class="pill (\w+)"', board, re.DOTALL))
    superseded = dict.fromkeys(("fix", second, third), "quiet")
    assert tones == superseded | {"on-top": "bad", "apart": "good"}
    assert "Rejected in review (earlier work)" in page and "ask good" not in page
    assert "<code>calc.py:2</code>" in page
    world.cli("audit")


def test_work_built_on_a_lost_task_is_delivered_and_is_not_green(world):
    world.roles["builder"] = writes(fresh_fix)
    world.submit()
    world.run()
    second = revise(world, "fix")
    shutil.rmtree(world.board / "tasks" / "fix")
    third = revise(world, second)
    assert standing(world, third) == ("untested", "none", False, False)
    assert "trail unreadable" in first_line(world, third)


def split(world):
    world.configure(max_corrections=0)
    world.commit({"test_sum.py": NEW_TEST})
    world.submit(task=BUNDLE, skip_gates=None)
    world.run(code=3)
    assert standing(world, "fix") == (None, "none", False, False) and world.status()["unproven"] is None
    world.cli("answer", "fix", "1, 2")
    world.run(code=None)
    return [
        part["id"] for entry in world.trail() if entry["kind"] == "split" for part in entry["event"]["parts"]
    ]


def fail_the_first_part(world):
    def builder(request):
        return {"calc.py": f"{BROKEN}# Still.\n"} if request.task.startswith("part1") else fresh_fix(request)

    world.roles["builder"] = writes(builder)


def test_a_split_and_what_follows_it_are_as_bad_as_its_worst_part(world):
    fail_the_first_part(world)
    first, last = split(world)
    assert world.status()["tests"] == "failed"
    world.cli("accept", first)
    world.run()
    for task_id in ("fix", first, last, revise(world, "fix")):
        assert standing(world, task_id) == ("failed", "none", False, False)
        assert "tests failed" in first_line(world, task_id) and "not tested" not in world.report(task_id)
        assert "tests failed" in world.cli("status", task_id).stdout
    assert "tests failed" in commit(world, first) and "tests failed" in commit(world, last)
    assert f"## Acceptance criteria (`{last}`)" in world.report()
    _, of_first, of_last = world.cli("status", "fix").stdout.splitlines()[:3]
    assert "1 ─ Done, tests failed" in of_first and "2 ─ Delivered" in of_last


def test_a_cancelled_split_warns_of_what_its_branch_lacks(world):
    world.roles["reviewer"] = lambda request: APPROVE if request.task.startswith("part1") else reject()
    world.roles["builder"] = writes(fresh_fix)
    first, last = split(world)
    world.cli("cancel", last)
    world.run()
    assert (world.status()["branch"], world.status()["review"]) == (f"pizarra/{first}", "rejected")
    assert "some parts made no commit" in world.cli("status", "fix").stdout
    assert standing(world, first) == ("passed", "approved", True, True)


def test_a_split_whose_parts_change_nothing_is_not_called_delivered(world):
    world.roles["planner"] = plan(files_to_modify=[], answer="It cannot be done.")
    split(world)
    assert first_line(world, "fix").startswith("# Ended with no change")
    assert world.status()["tests"] is None


def test_the_page_says_why_a_green_exit_did_not_count(world):
    world.configure(max_corrections=0)
    world.roles["planner"] = lambda request: plan(test_files=["tests/test_new.py"] * (request.task == "fix"))
    world.roles["tester"] = writes({"tests/test_new.py": NEW_TEST})
    quits = {"calc.py": "import os\n\nos._exit(0)\n"}
    world.roles["builder"] = writes(lambda request: quits if request.task == "quits" else fresh_fix(request))
    world.submit()
    world.submit("quits")
    world.run(code=3)
    unseen, doubted = pages(world, "/tasks/fix", "/tasks/quits")
    assert "did not run, or was skipped: <code>test_sum</code>" in unseen
    assert "The run does not count: the runner" in doubted
