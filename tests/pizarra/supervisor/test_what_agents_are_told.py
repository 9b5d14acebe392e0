"""Each prompt is true of its step, and no role is called or kept waiting for nothing."""

from tests.support import script
from tests.support.api import final


def prompts(world, role):
    return [seen.prompt for seen in world.api.of(role) if not seen.turn]


def test_a_question_that_turns_out_to_be_a_change_is_planned_again_after_the_tests(world):
    world.commit({"AGENTS.md": "Tabs. " * 3000})
    world.roles["planner"] = script.plan(test_files=["test_sum.py"])
    world.submit(task="Why does add() in calc.py subtract?", skip_gates=None)
    world.run()
    assert [kind for kind in world.kinds() if kind in ("baselined", "planned")] == [
        "baselined",
        "planned",
    ] * 2
    first, second = prompts(world, "planner")
    assert "have not been run" in first and f"Test command: {script.TEST_COMMAND}" in second
    assert script.BROKEN in first and "test_zero(self)" not in first
    assert "test_sum" in prompts(world, "builder")[0].partition("# How the new tests fail on the base")[2]
    assert "not shown all of them: `AGENTS.md`" in world.report()


def test_a_question_that_skips_the_gates_waits_for_no_test_and_names_cut_conventions(world):
    world.commit({"AGENTS.md": "Tabs. " * 3000})
    world.roles["planner"] = script.plan(subtasks=[], files_to_modify=[], answer="It subtracts.")
    world.submit(task="What does add() in calc.py do?")
    world.run()
    assert "have not been run" in prompts(world, "planner")[0]
    assert "not shown all of them: `AGENTS.md`" in world.report()


def test_the_last_plan_outlasts_a_question(world):
    asks = script.plan(subtasks=[], files_to_modify=[], questions=["Which one?"])
    world.roles["planner"] = script.in_turn(script.plan(test_files=["test_sum.py"]), asks)
    world.roles["tester"] = final(summary="There is nothing to add.", blocker=None)
    world.roles["builder"] = final(summary="Stopped.", blocker="It needs another file.")
    world.submit()
    world.run(code=3)
    world.cli("answer", "fix", "The first.")
    world.run(code=3)
    assert "changed nothing" not in prompts(world, "builder")[0]
    assert "Make add() add" in prompts(world, "planner")[2].partition("# Your last plan")[2]
