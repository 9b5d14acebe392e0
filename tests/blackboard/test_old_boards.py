"""Each fixture was written by a release, with scripted replies. Never edit or remake one: add another."""

import json
import tarfile

import pytest

from tests.support.world import ROOT


@pytest.mark.parametrize("fixture", ["board-format-1.tar.gz"])
def test_a_board_from_an_earlier_release_opens_whole(world, fixture):
    with tarfile.open(ROOT / "tests" / "fixtures" / fixture) as archive:
        archive.extractall(world.folder, filter="data")
    assert "5 tasks" in world.cli("audit").stdout
    assert {task["id"]: task["waiting_for"] or task["state"] for task in world.tasks()} == {
        "delivered": "done",
        "review": "done",
        "cancelled": "cancelled",
        "escalated": "escalation",
        "asked": "clarification",
    }
    assert world.status("delivered")["corrections"] == 1
    assert "+    return a + b" in world.cli("show", "delivered").stdout
    assert json.loads(world.cli("costs", "--json").stdout)["task"]["delivered"] > 0
    assert json.loads(world.cli("stats", "--json").stdout)[0]["open_clarifications"]
    world.cli("cancel", "escalated")
    world.run(code=3)
    assert world.status("escalated")["state"] == "cancelled"
    world.cli("audit")
