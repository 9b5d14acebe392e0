import sys

from benchmarks.quality.cases import load_cases
from tests.support import script
from tests.support.api import Say


def test_each_task_is_unsolved_on_its_base_and_can_be_solved():
    cases = load_cases()
    assert len(cases) == 20
    for number, case in enumerate(cases):
        assert case.passes(case.code.replace(*case.solution)), case.name
        assert not case.passes(case.code), case.name
        assert case.passes(case.code, with_hidden=False) == (number >= 14), case.name


def test_the_benchmark_counts_work_that_is_delivered_but_wrong(world):
    fitted = "def clock(seconds):\n    return '1:05'\n"
    right = "def clock(seconds):\n    return f'{seconds // 60}:{seconds % 60:02}'\n"
    builder = script.writes({"times.py": fitted})
    world.roles["planner"] = script.plan(files_to_modify=["times.py"])
    world.roles["builder"] = lambda request: builder(request) if request.tools else Say(f"```\n{right}```")
    world.command = [sys.executable, "-m", "benchmarks.quality"]
    output = world.cli("--only", "clock").stdout
    assert "Pizarra: 0 solved, 1 delivered but wrong" in output and "One call: 1 solved" in output
