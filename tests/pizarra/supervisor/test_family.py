"""A plan's steps, under a real supervisor. `tests/pizarra/flow/test_family.py` has the rules one by one."""

import json

from tests.support import script
from tests.support.api import final, use
from tests.support.faults import family_chaos

GUIDANCE = "Keep every file under ten lines."


def test_each_step_is_done_once_whatever_is_killed(world):
    """`python -m benchmarks.chaos --steps 20 --kills 30` is the same, larger."""
    family_chaos(world, steps=3, kills=3, seed=5)


def test_a_whole_that_breaks_is_mended_and_one_that_lacks_something_gets_more_steps(world):
    apart = "len(__import__('glob').glob('[ab].txt')) < 2"
    world.commit({"test_apart.py": script.unit_test("apart", apart)})
    script.divide(world.roles, {"a": [], "b": []}, {"c": ["a"]})
    planner, builder = world.roles["planner"], world.roles["builder"]
    with_test = script.plan(files_to_modify=["a.txt"], test_files=["test_apart.py"])
    world.roles["planner"] = lambda request: with_test if request.task == "fix-a" else planner(request)
    world.roles["tester"] = script.writes(
        {"test_apart.py": script.unit_test("apart", apart.replace("< 2", "<= 1"))}
    )
    mend = script.writes({"test_apart.py": script.unit_test("apart", "True"), "a.txt": "mended\n"})
    world.roles["builder"] = lambda request: mend(request) if request.task == "fix" else builder(request)
    whole = script.in_turn(script.reject("c.txt is missing", file=None), script.APPROVE)
    world.roles["reviewer"] = lambda request: whole(request) if request.task == "fix" else script.APPROVE
    world.submit(budget_usd=20)
    world.run(code=3)
    assert [path.name for path in world.board.glob("needs-you/*")] == ["fix.md"]
    assert "test_apart.py" in world.notice() and world.delivered("a.txt", "fix-c") == b"mended\n"
    world.cli("approve", "fix")
    world.run()
    assert world.branches() == ["pizarra/fix"] and world.delivered("c.txt") == b"fix-c\n"
    assert len(world.git("rev-list", "--no-merges", "main..pizarra/fix").split()) == 3
    assert "one verdict for all" in world.report() and "tests not approved" not in world.report()
    assert "Whole: 4 tasks" in world.cli("audit", "fix").stdout
    world.cli("replay", "fix")


def test_the_parent_asks_about_money_for_all_and_accept_delivers_the_finished_steps(world):
    script.divide(world.roles, {"a": [], "idle": ["a"], "asks": ["idle"], "last": ["asks"]})
    usual = world.roles["planner"]
    special = {
        "fix-idle": script.plan(files_to_modify=[], answer="It is there already."),
        "fix-asks": script.plan(questions=["Which one?"]),
        "fix-last": script.plan(files_to_modify=[], answer="I am no step."),
    }
    world.roles["planner"] = lambda request: special.get(request.task) or usual(request)
    world.submit("fix-last")
    world.submit(budget_usd=0.5)
    world.run(code=3)
    assert world.trail()[-1]["event"]["estimate_usd"] and not world.kinds("fix-a")
    stranger = world.trail("fix-last")
    world.cli("approve", "fix")
    world.drop("fix.lower.json", json.dumps({"task_id": "fix", "command": "answer", "budget_usd": 0.001}))
    world.run(code=3)
    assert [path.name for path in world.board.glob("needs-you/*")] == ["fix.md"]
    world.cli("tell", "fix", GUIDANCE)
    world.cli("answer", "fix-a", "--budget", "9")
    world.run(code=3)
    [asking] = [seen for seen in world.api.of("planner") if seen.task == "fix-asks"]
    assert GUIDANCE in asking.prompt and "a.txt" in asking.prompt
    world.cli("accept", "fix")
    world.run()
    assert world.branches() == ["pizarra/fix"] and world.delivered("a.txt") == b"fix-a\n"
    assert world.kinds("fix-asks")[-1] == "cancelled" and world.trail("fix-last") == stranger


def test_a_later_plan_with_no_commit_keeps_the_mending_and_a_cancel_warns_of_altered_tests(world):
    world.commit({"test_apart.py": script.unit_test("apart", "len(__import__('glob').glob('[ab].txt')) < 2")})
    script.divide(world.roles, {"a": [], "b": []}, {"c": []})
    planner, builder = world.roles["planner"], world.roles["builder"]
    special = {
        "fix-a": script.plan(files_to_modify=["a.txt"], test_files=["test_calc.py"]),
        "fix-c": script.plan(files_to_modify=[], answer="It is there already."),
    }
    world.roles["planner"] = lambda request: special.get(request.task) or planner(request)
    world.roles["tester"] = script.writes({"test_calc.py": script.unit_test("zero", "True")})
    mend = script.turns(use("delete_file", path="b.txt"), final(summary="Mended.", blocker=None))
    world.roles["builder"] = lambda request: mend(request) if request.task == "fix" else builder(request)
    whole = script.in_turn(script.reject("c is missing", file=None), script.APPROVE)
    world.roles["reviewer"] = lambda request: whole(request) if request.task == "fix" else script.APPROVE
    world.configure(unproven_timeout_s=0)
    world.submit()
    world.run(code=3)
    assert world.kinds().count("built") == 1 and "test_calc.py" in world.notice()
    assert "not approved" not in world.git("log", "-1", "pizarra/fix-a")
    world.cli("cancel", "fix")
    world.run()
    assert "altered tests not approved" in world.cli("status", "fix-a").stdout
    world.cli("integrate", "fix-a", "--id", "kept")
    world.run(code=3)
    assert "fix-a: test_calc.py" in world.notice("kept")
    world.cli("approve", "kept")
    world.run()
    assert "pizarra/kept" in world.branches() and "not approved" not in world.report("kept")
