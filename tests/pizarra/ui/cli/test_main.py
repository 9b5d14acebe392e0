import json
import sys

import pytest

from tests.support import script
from tests.support.world import ROOT


def test_submit_fills_in_the_repository_and_has_a_flag_for_each_field(world):
    flags = [
        "--base",
        "main",
        "--test",
        "true",
        "--files",
        "*.py",
        "--allow",
        "test_*",
        "--acceptance",
        "Adds",
    ]
    flags += ["--budget", "1,50", "--skip-gates", "--prev-assistant-preview", "Before"]
    task_id = world.cli("submit", script.REQUEST, *flags).stdout.strip()
    assert (
        json.loads((world.board / "inbox" / f"{task_id}.json").read_text()).items()
        >= {
            "repo": str(world.repo),
            "base": "main",
            "budget_usd": 1.5,
            "skip_gates": True,
            "files": ["*.py"],
        }.items()
    )
    assert "No supervisor is running" in world.cli("status").stdout
    assert "still in the inbox" in world.cli("show", task_id, code=1).stderr
    world.run()
    assert "+    return a + b" in world.cli("show", task_id[:5]).stdout


def test_a_task_can_be_cancelled_before_it_is_taken_in(world):
    task_id = world.cli("submit", script.REQUEST).stdout.strip()
    assert world.status(task_id)["step"] == "inbox"
    world.cli("cancel", task_id[:5])
    world.run()
    assert (world.status(task_id)["state"], world.api.seen) == ("cancelled", [])


@pytest.mark.parametrize("supervised", [False, True])
def test_submit_wait_asks_its_questions_right_there(world, supervised):
    world.roles["planner"] = script.in_turn(script.plan(questions=["Integers or floats?"]), script.plan())
    if supervised:
        world.start()
        world.agent("planner")
    else:
        world.submit("other")
    output = world.cli("submit", script.REQUEST, "--id", "fix", "--wait", stdin="Both\n").stdout
    assert "Integers or floats?" in output and output.count("delivered") == 1
    assert world.branches() == ["pizarra/fix"]
    world.cli("submit", script.REQUEST, "--wait", code=3)


def test_pizarras_own_clone_is_never_the_default_repository(world):
    clone = world.make_repo(
        "clone", {name: (ROOT / name).read_text() for name in ("pyproject.toml", "supervisor.py")}
    )
    world.submit(test=None)
    world.command = [sys.executable, str(ROOT / "supervisor.py")]
    world.cli("--once", cwd=clone)
    assert world.trail()[0]["event"]["repo"] == str(world.board / "repos" / "fix")


def test_an_ambiguous_or_unknown_id_is_an_error(world):
    for name in ("fix-a", "fix-b"):
        world.submit(name, test="no-such-runner")
    world.run(code=3)
    assert "fix-a, fix-b" in world.cli("show", "fix", code=1).stderr
    assert "no task starts with" in world.cli("cancel", "other", code=1).stderr
    assert "no escalated work" in world.cli("accept", "fix-a", code=1).stderr


@pytest.mark.parametrize(
    "words", [[], ["stauts"], ["submit"], ["answer", "x"], ["run", "--fast"], ["agent", "king"]]
)
def test_a_usage_error_exits_2(world, words):
    assert "usage" in world.cli(*words, code=2).stderr


def test_doctor_names_what_must_be_mended(world):
    assert "FAIL" not in world.cli("doctor").stdout
    del world.env["ANTHROPIC_API_KEY"]
    world.configure(repos={"~/gone": {}})
    output = world.cli("doctor", code=1).stdout
    assert "ANTHROPIC_API_KEY" in output and "gone does not exist" in output


def test_the_demo_fixes_its_bug_and_stops_the_other_two_at_the_gates(world):
    cart = (ROOT / "examples" / "shop" / "shop" / "cart.py").read_text()
    world.roles["reflexive"] = lambda request: script.grades(2 if request.task.startswith("mejora") else 5)
    world.roles["planner"] = script.plan(files_to_modify=["shop/cart.py"])
    fixed = cart.replace('item["price"] for', 'item["price"] * item["quantity"] for')
    world.roles["builder"] = script.writes({"shop/cart.py": fixed})
    assert "git merge pizarra/fix-total" in world.cli("run", "--demo").stdout
    assert sorted(task["waiting_for"] or task["state"] for task in world.tasks()) == [
        "clarification",
        "done",
        "split",
    ]


def test_submit_wait_returns_when_it_cannot_go_on(world):
    world.api.key = "another key"
    world.start()
    world.agent("planner")
    assert "paused" in world.cli("submit", script.REQUEST, "--wait", code=1).stderr
    del world.env["ANTHROPIC_API_KEY"]
    world.cli("submit", script.REQUEST, "--wait", "--board", world.folder / "other", code=1)
    assert not list((world.folder / "other" / "inbox").iterdir())


def test_an_interrupted_once_does_not_claim_that_all_is_done(world):
    world.submit(test="sleep 600")
    supervisor = world.start("run", "--once")
    world.wait_for("submitted")
    supervisor.terminate()
    assert supervisor.wait(60) == 130
