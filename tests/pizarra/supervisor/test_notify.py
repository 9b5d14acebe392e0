import json
import os
import re
import subprocess
import threading
import tomllib

import psutil
import pytest

from blackboard.board import open_board
from pizarra.supervisor.notify import Notifier
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from tests.support import script
from tests.support.api import KEY
from tests.support.needs import needs
from tests.support.world import ROOT, World, is_alive, until

# Slow, so that the last events are still pending when the supervisor has nothing left to do.
RECORD = "sleep 1; cat >> events; env > environment; echo It broke; exit 7"
QUESTION = "Which `$(touch obeyed)` one?\x1b[2J"


def events(world):
    return [json.loads(line) for line in (world.board / "events").read_text().splitlines()]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("notify").resolve())
    try:
        world.configure(notify=RECORD)
        world.roles["planner"] = lambda request: script.plan(questions=[QUESTION] * (request.task == "asks"))
        world.submit("asks")
        world.submit("poor", budget_usd=0)
        world.output = world.run(code=3).output
        world.cli("cancel", "poor")
        world.run(code=3)
        world.cli("submit", script.REQUEST, "--id", "fix", "--skip-gates", "--wait")
        yield world
    finally:
        world.close()


def announce(world, command, times=1, **options):
    world.configure(notify=command)
    board = open_board(world.board)
    task = TaskRecord.load(board, "fix")
    with Notifier(board, Settings(board), **options) as notifier:
        for _ in range(times):
            notifier(task, task.trail.entries[-1])


def test_each_wait_and_each_end_is_told_once_and_a_failing_command_harms_nothing(ran):
    told = {(event["id"], event["event"]): event for event in events(ran)}
    assert len(events(ran)) == 4
    assert told.keys() == {("asks", "waiting"), ("poor", "waiting"), ("poor", "cancelled"), ("fix", "done")}
    asked, poor, done = told["asks", "waiting"], told["poor", "waiting"], told["fix", "done"]
    assert asked["questions"] == [QUESTION] and asked["file"] == str(ran.board / "needs-you/asks.md")
    assert "$(touch obeyed)" in asked["message"] and "\x1b" not in asked["message"]
    assert not (ran.board / "obeyed").exists()
    assert (poor["waiting_for"], poor["reason"]) == ("escalation", "budget")
    assert (done["branch"], done["cost_usd"]) == ("pizarra/fix", ran.status()["cost_usd"])
    assert "notify: the command exited 7. It broke" in ran.output


def test_the_command_is_not_given_the_key(ran):
    environment = (ran.board / "environment").read_text()
    assert f"HOME={ran.home}" in environment and KEY not in environment


def test_a_command_that_hangs_is_stopped_with_its_children_and_cannot_hold_the_exit(ran, monkeypatch):
    # Not caplog: a command run in this process turns the logger's propagation off.
    warnings = []
    monkeypatch.setattr("pizarra.supervisor.notify.log.warning", lambda *said: warnings.append(said[0]))
    announce(ran, "sleep 600 & echo $! >> children; wait", times=500, limit_s=1)
    assert any("the events still pending are dropped" in warning for warning in warnings)
    started = ran.board / "children"
    children = set(map(int, started.read_text().split())) if started.exists() else set()
    until(lambda: not any(p.pid in children and is_alive(p) for p in psutil.process_iter()))


def test_the_listener_returns_while_the_command_is_still_running(ran):
    ran.configure(notify="until [ -e released ]; do sleep 0.05; done; touch finished")
    board = open_board(ran.board)
    task = TaskRecord.load(board, "fix")
    with Notifier(board, Settings(board)) as notifier:
        notifier(task, task.trail.entries[-1])
        (ran.board / "released").touch()
    assert (ran.board / "finished").exists()
    assert "notify" not in [thread.name for thread in threading.enumerate()]


def test_a_pause_is_told(world):
    world.configure(notify="cat >> events")
    board = open_board(world.board)
    with Notifier(board, Settings(board)):
        board.pause_notice.write_text("The key is bad.")
    assert [(event["event"], event["file"]) for event in events(world)] == [
        ("paused", str(board.pause_notice))
    ]


def test_a_rejected_file_and_a_fault_are_each_told_once(world):
    world.configure(notify="cat >> events")
    world.roles["planner"] = script.plan(questions=["Which?"])
    world.submit()
    world.drop("old.json", '{"tusk": 1}')
    world.run(code=3)
    (world.board / "events").unlink()
    (world.board / "tasks/fix/trail/0002-baselined.json").write_text("{ torn")
    world.drop("bad.json", '{"tusk": 1}')
    world.run(code=3)
    fault, rejected = sorted(events(world), key=lambda event: event["event"])
    assert (fault["event"], fault["id"]) == ("fault", "fix") and "0002-baselined.json" in fault["message"]
    assert (rejected["event"], rejected["file"]) == ("rejected", str(world.board / "rejected/bad.json"))
    assert "tusk" in rejected["message"]


def test_a_long_event_arrives_whole(world):
    world.configure(notify="cat >> events")
    world.roles["planner"] = script.plan(questions=[f"{n} ¿%s\\n 🙂? " * 2500 + "end" for n in range(4)])
    world.submit()
    world.run(code=3)
    assert events(world)[0]["questions"] == world.status()["questions"] != []


@needs("jq")
@pytest.mark.parametrize("program", ["notify-send", "osascript", "curl"])
def test_the_recipes_in_the_docs_pass_the_message_on_as_text(tmp_path, program):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/guides/notifications.md").read_text(), re.DOTALL)
    (recipe,) = (tomllib.loads(block)["notify"] for block in blocks if program in block)
    stand_in = tmp_path / program
    stand_in.write_text('#!/bin/sh\nfor last; do :; done; [ "$last" = hook ] && cat || printf %s "$last"\n')
    stand_in.chmod(0o755)
    message = 'fix needs you: <!channel> & "$(touch obeyed)"'
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLACK_WEBHOOK_URL": "hook"}
    event = json.dumps({"message": message})
    got = subprocess.check_output(["sh", "-c", recipe], input=event, env=env, cwd=tmp_path, text=True)
    if program == "curl":
        assert json.loads(got) == {"text": 'fix needs you: &lt;!channel&gt; &amp; "$(touch obeyed)"'}
    else:
        assert got == message
