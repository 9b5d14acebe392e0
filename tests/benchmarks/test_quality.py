import sys

import pytest

from benchmarks.quality.cases import load_cases
from tests.support import script
from tests.support.api import Say

FITTED = "def clock(seconds):\n    return '1:05'\n"
RIGHT = "def clock(seconds):\n    return f'{seconds // 60}:{seconds % 60:02}'\n"


@pytest.mark.parametrize(("collection", "count", "visibly_red"), [("tuning", 20, 14), ("tasks", 12, 6)])
def test_each_task_is_unsolved_on_its_base_and_can_be_solved(collection, count, visibly_red):
    cases = load_cases(collection)
    assert len(cases) == count
    for number, case in enumerate(cases):
        assert case.passes(case.code.replace(*case.solution)), case.name
        assert not case.passes(case.code), case.name
        assert case.passes(case.code, with_hidden=False) == (number >= visibly_red), case.name


@pytest.fixture
def compare(world):
    builder = script.writes({"times.py": FITTED})
    world.roles["planner"] = script.plan(files_to_modify=["times.py"])
    world.roles["builder"] = lambda request: builder(request) if request.tools else Say(f"```\n{RIGHT}```")
    world.command = [sys.executable, "-m", "benchmarks.quality", "--tuning", "--only", "clock"]
    return lambda *flags, **options: world.cli("--keep", str(world.folder / "run"), *flags, **options)


def test_wrong_work_is_counted_and_a_stopped_run_goes_on_without_paying_again(world, compare):
    assert "pizarra: 0 solved, 1 delivered but wrong" in compare("--systems", "pizarra").stdout
    calls = len(world.api.seen)
    output = compare("--systems", "pizarra", "single-call").stdout
    assert "pizarra: 0 solved, 1 delivered but wrong" in output and "single-call: 1 solved" in output
    assert len(world.api.seen) == calls + 1
    assert "another config or allowance" in compare("--systems", "pizarra", "--tokens", "9", code=1).stderr


def test_work_past_the_allowance_is_not_counted_as_delivered(compare):
    assert "0 delivered but wrong, 1 held back" in compare("--systems", "pizarra", "--tokens", "9").stdout
