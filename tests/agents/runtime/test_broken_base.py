"""A base on which no test can be imported costs nothing, unless the task is to mend that."""

import pytest

from tests.support import script

PYTEST = "python3 -m pytest -q"


@pytest.mark.parametrize(
    ("files", "test", "culprit"),
    [
        ({"conftest.py": "import frostgun\n"}, PYTEST, "frostgun"),
        ({"calc.py": "from units import METRE\n", "units.py": "METRE = (\n"}, PYTEST, "units.py"),
        ({"calc.py": "from built._version import number\n"}, script.TEST_COMMAND, "built"),
    ],
)
def test_it_stops_before_any_call(world, files, test, culprit):
    world.commit(files)
    world.submit(test=test)
    world.run(code=3)
    assert (world.status()["reason"], world.api.seen) == ("environment", [])
    assert f"because of: {culprit}." in world.notice()


def test_a_task_that_is_to_mend_it_goes_on_and_the_planner_is_told(world):
    world.commit({"calc.py": f"import frostgun\n{script.BROKEN}"})
    world.submit("named", "Drop frostgun from calc.py")
    world.submit("told")
    world.run(code=3)
    world.cli("answer", "told", "go on")
    world.run()
    assert ["cannot even be loaded" in seen.prompt for seen in world.api.of("planner")] == [True, True]
