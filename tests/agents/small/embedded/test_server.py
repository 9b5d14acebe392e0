import json
import subprocess
from pathlib import Path

import pytest

from tests.support.local_model import CACHE


@pytest.mark.local_model
def test_the_demo_ends_with_a_branch_whose_tests_pass(world):
    del world.env["ANTHROPIC_API_KEY"]
    world.env["XDG_CACHE_HOME"] = CACHE
    world.cli("run", "--demo")
    (task,) = [task for task in world.tasks() if task["branch"]]
    assert (task["tested"], task["reviewed"], task["cost_usd"]) == (True, False, 0)
    assert "not reviewed" in world.report(task["id"]) and not world.api.seen
    repo, tests = Path(task["repo"]), ["python3", "-B", "-m", "unittest"]
    assert subprocess.run(tests, cwd=repo, capture_output=True).returncode == 1
    world.git("checkout", "-q", task["branch"], repo=repo)
    assert subprocess.run(tests, cwd=repo, capture_output=True).returncode == 0
    world.cli("replay", task["id"])
    assert json.loads(world.cli("costs", "--json").stdout)["total_usd"] == 0
