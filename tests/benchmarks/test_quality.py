import sys
from importlib.util import find_spec

import pytest

from benchmarks.quality.cases import load_cases
from tests.support import script
from tests.support.api import Say
from tests.support.bench import needs_sandbox
from tests.support.needs import needs

FITTED = "def clock(seconds):\n    return '1:05'\n"
RIGHT = "def clock(seconds):\n    return f'{seconds // 60}:{seconds % 60:02}'\n"


@pytest.mark.parametrize(("collection", "count", "visibly_red"), [("tuning", 32, 20), ("tasks", 12, 6)])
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


SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


@needs("mini-swe-agent", bool(find_spec("minisweagent")))
@needs_sandbox
@pytest.mark.parametrize(
    ("commands", "ending"),
    [
        (["sed -i 's/60}\"/60:02}\"/' times.py", SUBMIT], "1 solved"),
        ([SUBMIT], "1 delivered but wrong"),
        (5 * ["python3 -m unittest"], "1 held back"),
    ],
)
def test_the_peer_delivers_only_by_submitting_and_is_stopped_in_a_loop(world, compare, commands, ending):
    world.configure(backend="openai", base_url=world.api.url, models={"default": "m"})
    world.roles["builder"] = script.turns(*(Say(f"```bash\n{command}\n```") for command in commands))
    assert (
        ending in compare("--systems", "mini-swe-agent", "--config", str(world.board / "config.toml")).stdout
    )
    assert len(world.api.seen) == len(commands) and "def clock" in world.api.seen[0].prompt
