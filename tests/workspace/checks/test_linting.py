import pytest

from schemas import outcomes
from tests.support import script
from tests.support.script import FIXED, in_turn, plan, writes
from workspace.checks.linting import new_findings
from workspace.runners.suite import SuiteRun

NO_TODO = "! grep -n TODO *.py"
RUFF = "F401 `os` imported but unused\n --> src/a.py:{0}:8\n  |\n{0} | import os\n  |\n\n"
ESLINT = "/checkout/src/a.py\n  {0}:1  error  no-var\n"


def test_fix_runs_after_each_edit_and_only_planned_paths_keep_its_changes(world):
    world.configure({"fix": "sed -i '$a # formatted' *.py; exit 1"})
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    world.submit()
    world.run()
    assert world.delivered("calc.py").decode() == f"{FIXED}# formatted\n"
    assert world.delivered("test_sum.py").decode() == f"{script.NEW_TEST}# formatted\n"
    assert world.git("diff", "--name-only", "main", "pizarra/fix").split() == ["calc.py", "test_sum.py"]
    world.cli("replay", "fix")


def test_a_new_finding_goes_back_to_its_author_and_an_old_one_blocks_nothing(world):
    world.commit({"calc.py": f"{script.BROKEN}# TODO old\n"})
    world.configure({"checks": [NO_TODO]})
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    moved = f"\n\n{FIXED}# TODO old\n"
    world.roles["tester"] = in_turn(
        *(writes({"test_sum.py": script.NEW_TEST + end}) for end in ("# TODO\n", ""))
    )
    world.roles["builder"] = in_turn(*(writes({"calc.py": moved + end}) for end in ("# TODO new\n", "")))
    world.submit()
    world.run()
    shown = world.api.conversations("builder")[1].prompt.partition("reports this")[2]
    assert "calc.py:6:# TODO new" in shown and "TODO old" not in shown
    assert (world.status()["corrections"], len(world.api.of("reviewer"))) == (1, 1)


def test_a_check_that_cannot_start_stops_the_task_before_any_call(world):
    world.configure({"checks": ["no-such-linter ."]})
    world.submit()
    world.run(code=3)
    assert "no-such-linter" in world.notice() and not world.api.seen


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        (RUFF.format(1) + "Found 1 error.", RUFF.format(10) + "Found 1 error.", None),
        (RUFF.format(1) * 2 + "Found 2 errors.", RUFF.format(1) + "Found 1 error.", None),
        (RUFF.format(1), RUFF.format(1).replace("F401", "F811"), "F811"),
        (RUFF.format(1), RUFF.format(1) + RUFF.format(7), "a.py:7"),
        (ESLINT.format(3), ESLINT.format(40), None),
        (ESLINT.format(3), ESLINT.format(3) + "  9:2  error  eqeqeq\n", "eqeqeq"),
        ("src/a.py(3,1): error TS1", "src/a.py(5,1): error TS1\n./src/a.py(9,1): error TS2", "TS2"),
        ("stale: x\nin 12 ms", "stale: x\nin 7 ms", None),
        ("stale: x", "stale: x\nstale: y", "stale: y"),
    ],
)
def test_what_only_moved_is_not_new(before, after, new):
    runs = (SuiteRun("failed", 1, text, 0, True, outcomes.TestResults()) for text in (before, after))
    found = new_findings("check", *runs, {"src/a.py"})
    assert found is None if new is None else [new in row for row in found.lines] == [True]
