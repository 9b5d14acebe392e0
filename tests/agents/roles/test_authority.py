import pytest

from tests.support import script
from tests.support.api import Say, final, use
from tests.support.script import APPROVE, FIXED, plan, writes

READ_TOOLS = ["read_file", "list_files", "search"]


def test_the_builders_writes_outside_its_plan_are_refused(world):
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    strays = ["test_calc.py", "test_sum.py", "conftest.py", "other.py", "../out.py", "/etc/x", ".git/config"]
    world.roles["builder"] = writes(dict.fromkeys(strays, "pass\n") | {"calc.py": FIXED})
    world.submit()
    world.run()
    assert [result["is_error"] for result in world.api.of("builder")[1].results] == [True] * 7 + [False]
    assert world.git("diff", "--name-only", "main", "pizarra/fix").split() == ["calc.py", "test_sum.py"]
    assert world.delivered("test_sum.py").decode() == script.NEW_TEST
    assert "Edits that were refused" in world.report()


def test_the_tester_cannot_touch_the_source(world):
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    world.roles["tester"] = writes({"calc.py": "cheat", "test_sum.py": script.NEW_TEST})
    world.submit()
    world.run()
    assert [result["is_error"] for result in world.api.of("tester")[1].results] == [True, False]


def test_the_reviewer_cannot_write_and_never_sees_the_builders_conversation(world):
    world.roles["builder"] = writes({"calc.py": FIXED}, "TRUST ME")
    attempt = use("write_file", path="calc.py", content="mine")
    world.roles["reviewer"] = lambda request: APPROVE if request.turn else attempt
    world.submit()
    world.run()
    first, second = world.api.of("reviewer")
    assert first.tools == world.api.of("planner")[0].tools
    assert [name for name in first.tools if name != "run_command"] == READ_TOOLS
    assert second.results[0]["is_error"]
    assert "TRUST ME" not in second.text and "The builder thinks" not in second.text
    assert "+    return a + b" in first.prompt and "Ran 1 test" in first.prompt
    assert world.delivered("calc.py").decode() == FIXED


def test_read_tools_see_tracked_files_only(world):
    (world.folder / "secret").write_text("hidden words")
    (world.repo / "link").symlink_to(world.folder / "secret")
    world.commit({})
    (world.repo / ".env").write_text("hidden words")
    paths = (".env", "link", "../secret", str(world.folder / "secret"), ".git/config")
    calls = (*(("read_file", {"path": path}) for path in paths), ("search", {"pattern": "hidden w.rds"}))
    world.roles["planner"] = lambda request: plan() if request.turn else Say(tools=calls)
    world.submit()
    world.run()
    second = world.api.of("planner")[1]
    assert [result["is_error"] for result in second.results] == [True] * 5 + [False]
    assert "hidden words" not in second.text


@pytest.mark.parametrize("path", ["conftest.py", ".github/workflows/ci.yml"])
def test_a_plan_that_touches_the_check_waits_for_approval(world, path):
    world.roles["planner"] = plan(files_to_modify=["calc.py", path])
    world.submit()
    world.run(code=3)
    assert world.status()["waiting_for"] == "approval"
    assert path in world.notice()
    assert not world.api.of("builder") and not world.api.of("tester")


def test_an_approved_or_allowed_plan_may_change_a_test(world):
    world.roles["planner"] = plan(test_files=["test_calc.py"])
    world.roles["tester"] = writes({"test_calc.py": script.NEW_TEST})
    world.submit("allowed", allow=["test_*.py"])
    world.submit("approved")
    world.run(code=3)
    assert world.branches() == ["pizarra/allowed"]
    world.cli("answer", "approved", "Sí")
    world.run()
    assert world.delivered("test_calc.py", "approved").decode() == script.NEW_TEST


def test_anything_but_yes_sends_the_plan_back(world):
    world.roles["planner"] = script.in_turn(plan(test_files=["conftest.py"]), plan())
    world.submit()
    world.run(code=3)
    world.cli("answer", "fix", "yes, but leave the tests alone")
    world.run()
    assert not world.api.of("tester")


def test_the_tasks_files_bound_the_plan(world):
    world.roles["planner"] = plan(files_to_modify=["calc.py", "other.py"])
    world.submit(files=["calc.py"])
    world.run(code=3)
    assert world.status()["reason"] == "invalid_output"
    assert "other.py" in world.notice()


def test_a_change_under_which_fewer_tests_run_is_not_delivered(world):
    skip = "import unittest\nraise unittest.SkipTest('no')\n"
    world.roles["builder"] = writes(lambda request: {"calc.py": f"{skip}# {request.number}\n"})
    world.submit()
    world.run(code=3)
    assert "Fewer tests ran" in world.notice()
    assert not world.api.of("reviewer")


def test_a_planned_manifest_is_pointed_out(world):
    world.roles["planner"] = plan(files_to_modify=["calc.py", "pyproject.toml"])
    world.roles["builder"] = writes({"calc.py": FIXED, "pyproject.toml": "[project]\n"})
    world.submit()
    world.run()
    assert "manifests, which can alter" in world.api.of("reviewer")[0].prompt
    assert "a manifest" in world.report()


def test_what_a_test_run_writes_is_not_committed(world):
    turns = [use("write_file", path="calc.py", content=FIXED), use("run_tests", paths=[])]
    turns.append(final(summary="Done.", blocker=None))
    world.roles["builder"] = lambda request: turns[request.turn]
    world.submit(test=f"{script.TEST_COMMAND} && echo junk >> calc.py && touch junk.txt")
    world.run()
    assert world.git("diff", "--name-only", "main", "pizarra/fix") == "calc.py"
    assert world.delivered("calc.py").decode() == FIXED


def test_text_from_a_model_stays_text(world):
    world.roles["planner"] = plan(subtasks=["<script>x</script> \x1b]0;title\x07 ![a](http://example.com)"])
    world.submit(task="Fix add() \x1b[2J now")
    output = world.run().output + world.cli("show", "fix").output + world.cli("status").output
    assert "\x1b" not in output + world.git("log", "-1", "pizarra/fix")
    assert "<script>" not in world.report() and "](http" not in world.report()
