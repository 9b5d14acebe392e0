"""Delivered work, a person's commits on it, and revisions make one line of work."""

import json

from tests.support import script
from tests.support.api import final
from tests.support.script import FIXED


def test_a_small_revision_starts_from_the_tip_and_needs_no_plan_and_no_second_approval(world):
    world.roles["planner"] = script.plan(files_to_modify=["calc.py", "tox.ini"], test_files=["test_sum.py"])
    world.submit("fix-add")
    world.run(code=3)
    world.cli("answer", "fix-add", "yes")
    world.run()
    world.git("switch", "-q", "pizarra/fix-add")
    world.commit({"mine.txt": "by hand\n"})
    world.git("switch", "-q", "main")

    # The tester also reaches for the builder's file, which is refused but is no reason for a new plan.
    case = script.unit_test("sum", "calc.add(a=2, b=3) == 5")
    world.roles["tester"] = script.writes({"test_sum.py": case, "calc.py": "# Mine.\n"})
    world.roles["builder"] = script.writes({"calc.py": f"{FIXED}# Adds.\n"})
    assert world.cli("revise", "fix", "Comment add() in calc.py").stdout == "fix-add-r2\n"
    world.run()
    assert world.git("rev-parse", "pizarra/fix-add-r2^") == world.git("rev-parse", "pizarra/fix-add")
    assert len(world.api.of("planner")) == 1 and "asked" not in world.kinds("fix-add-r2")
    assert script.REQUEST in world.api.of("builder")[-1].prompt
    status = world.status("fix-add-r2")
    assert (status["parent"], status["tests"], status["review"]) == ("fix-add", "passed", "approved")
    assert "had moved since its delivery" in world.report("fix-add-r2")
    assert world.status("fix")["id"] == "fix-add"
    assert world.cli("revise", "fix-add-r2", "Once more").stdout == "fix-add-r3\n"
    world.cli("replay", "fix-add-r2")


def test_a_further_change_to_approved_runner_configuration_is_asked_about_again(world):
    world.roles["planner"] = script.plan(files_to_modify=["calc.py", "tox.ini"])
    world.roles["builder"] = script.writes({"calc.py": FIXED, "tox.ini": "[tox]\n"})
    world.submit()
    world.run(code=3)
    world.cli("answer", "fix", "yes")
    world.run()
    world.roles["builder"] = script.writes({"tox.ini": "[tox]\nenvlist =\n"})
    world.cli("revise", "fix", "Tidy it")
    world.run(code=3)
    assert world.status("fix-r2")["waiting_for"] == "approval" and "tox.ini" in world.notice("fix-r2")


def test_after_one_approved_line_a_revision_cannot_gut_the_rest_of_the_file(world):
    altered = script.FILES["test_calc.py"].replace("add(2, 0) == 2", "add(3, 0) == 3")
    world.roles["planner"] = script.plan(test_files=["test_calc.py"])
    world.roles["tester"] = script.writes({"test_calc.py": altered})
    world.submit()
    world.run(code=3)
    world.cli("answer", "fix", "yes")
    world.run()
    world.roles["tester"] = script.writes({"test_calc.py": script.unit_test("zero", "True")})
    world.roles["builder"] = script.writes({"calc.py": f"{FIXED}# Adds.\n"})
    world.cli("revise", "fix", "Tidy it")
    world.run(code=3)
    assert world.status("fix-r2")["waiting_for"] == "approval" and "test_calc.py" in world.notice("fix-r2")


def test_a_test_file_that_the_work_made_may_change_in_a_revision_but_not_disarm_an_old_one(world):
    world.roles["planner"] = script.plan(test_files=["test_sum.py"])
    world.submit()
    world.run()
    world.roles["tester"] = script.writes({"test_sum.py": script.unit_test("cap", "calc.add(2, 3) == 4")})
    world.roles["builder"] = script.writes({"calc.py": "def add(a, b):\n    return min(a + b, 4)\n"})
    world.cli("revise", "fix", "Cap it at 4")
    world.run()
    patching = script.unit_test("cap", "True") + "calc.add = lambda a, b: a + b\n"
    world.roles["tester"] = script.writes({"test_sum.py": patching})
    world.roles["builder"] = script.writes({"calc.py": "def add(a, b):\n    return 0\n"})
    world.cli("revise", "fix-r2", "Tidy it")
    world.run(code=3)
    assert world.status("fix-r3")["waiting_for"] == "approval" and "zero" in world.notice("fix-r3")


def test_a_revision_that_leaves_the_planned_files_gets_a_plan_at_no_cost_in_corrections(world):
    world.submit()
    world.run()
    world.roles["planner"] = script.plan(files_to_modify=["notes.md"])
    world.roles["builder"] = script.writes({"notes.md": "It adds.\n"})
    world.cli("revise", "fix", "Explain it in notes.md")
    world.drop("more.json", json.dumps({"command": "revise", "task_id": "fix", "text": "Explain it too"}))
    world.run()
    for task_id, plans in (("fix-r2", 1), ("fix-r3", 2)):
        assert world.delivered("notes.md", task_id) == b"It adds.\n"
        assert (world.kinds(task_id).count("planned"), world.status(task_id)["corrections"]) == (plans, 0)


def test_a_review_is_revised_into_a_fix_on_the_reviewed_commit(world):
    finding = {"description": "add() subtracts.", "severity": "critical", "file": "calc.py", "line": 2}
    world.roles["analyzer"], world.roles["security"] = final(summary="A comment."), script.APPROVE
    world.roles["quality"] = final(approved=False, issues=[finding])
    world.roles["synthesis"] = final(summary="One bug.", issues=[finding | {"sources": [1]}])
    world.roles["planner"] = script.plan(test_files=["test_sum.py"])
    world.roles["builder"] = script.writes({"calc.py": f"{script.FIXED}# Adds.\n"})
    world.git("switch", "-q", "-c", "feature")
    world.commit({"calc.py": f"{script.BROKEN}# Adds.\n"})
    world.git("switch", "-q", "main")
    world.submit("look", task=None, review="main..feature")
    world.drop("patch.diff", world.git("diff", "main..feature") + "\n")
    world.run()

    assert "no commit to start from" in world.cli("revise", "patch", "Fix it", code=1).stderr
    fix = world.cli("revise", "look", "Fix the first finding").stdout.strip()
    world.run()
    assert world.git("rev-parse", f"pizarra/{fix}^") == world.git("rev-parse", "feature")
    assert all(
        "add() subtracts." in world.api.of(role)[0].prompt for role in ("planner", "tester", "reviewer")
    )
    assert "test_sum" in world.report(fix)
    assert (world.status(fix)["parent"], world.status(fix)["review"]) == ("look", "approved")
