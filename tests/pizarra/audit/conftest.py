import shutil

import pytest

from tests.support import script
from tests.support.world import World


@pytest.fixture(scope="package")
def original(tmp_path_factory):
    made = World(tmp_path_factory.mktemp("audited").resolve())
    made.roles["planner"] = script.plan(test_files=["test_sum.py"])
    made.roles["builder"] = script.writes(script.fresh_fix)
    made.roles["reviewer"] = script.in_turn(script.reject(), script.APPROVE)
    made.submit(skip_gates=None)
    made.run()
    made.close()
    return made


@pytest.fixture
def done(world, original):
    """A board with one task, delivered after a correction. Its repository is shared, so leave it as it is."""
    shutil.copytree(original.board, world.board, dirs_exist_ok=True)
    world.repo = original.repo
    return world
