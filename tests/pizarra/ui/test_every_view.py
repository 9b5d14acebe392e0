"""Templates read a task's state with no type check, so each is rendered for every kind of task."""

from copy import copy

import pytest
from starlette.testclient import TestClient

from blackboard.board import open_board
from pizarra.flow import lifecycle
from pizarra.flow.steps import Ask, End, Escalate, Wait
from pizarra.reports import notices
from pizarra.tasks.record import TaskRecord
from pizarra.ui.cli import show, status
from pizarra.ui.cli.main import main
from pizarra.ui.web.server import application
from pizarra.ui.web.site import Site
from schemas.trail import Escalated
from tests.blackboard.test_old_boards import unpacked

GIT_FAILS = Escalate("environment", "git failed")


@pytest.fixture(params=["b634a46", "f3726dc"])
def board(request, world):
    with unpacked(world, request.param):
        yield open_board(world.board)


def tasks_of(board):
    return [TaskRecord.load(board, task_id) for task_id in board.task_ids()]


def client_of(board):
    client = TestClient(application(Site(board, "token", None), 80), base_url="http://127.0.0.1")
    client.params = {"token": "token"}
    return client


def at_each_entry(task):
    for count, state in enumerate(lifecycle.states(task.trail.entries), 1):
        earlier = copy(task)
        earlier.state, earlier.trail = state, copy(task.trail)
        earlier.trail.entries = task.trail.entries[:count]
        yield earlier


def test_every_page_is_shown(board):
    client = client_of(board)
    for path in ("/", "/trends", "/new", "/rejected", "/state"):
        assert client.get(path).status_code == 200, path
    for task in tasks_of(board):
        assert 'id="facts"' in client.get(f"/tasks/{task.id}").text, task.id
        for step in board.artifacts(task.id).glob("calls/*"):
            assert client.get(f"/tasks/{task.id}/conversations/{step.name}").status_code == 200, step


@pytest.mark.parametrize("on_terminal", [False, True])
def test_show_and_status_tell_of_every_task(board, on_terminal, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "200")
    for command in (show, status):
        monkeypatch.setattr(command, "is_terminal", lambda: on_terminal)
    monkeypatch.setattr(status.gc, "disable", lambda: None)
    assert main(["status", "--all", "--board", str(board.root)]) == 0
    listed = capsys.readouterr().out
    for task_id in board.task_ids():
        assert task_id in listed
        assert main(["show", task_id, "--board", str(board.root)]) == 0
        assert "submitted" in capsys.readouterr().out


def test_every_notice_is_written_at_every_entry(board):
    for whole in tasks_of(board):
        for task in at_each_entry(whole):
            step = task.state.next
            notices.progress(task)
            if isinstance(step, Wait):
                assert notices.body(task, step, commands=False).startswith("# ")
            elif isinstance(step, Ask):
                assert f"pizarra cancel {task.id}" in notices.question(task, step)
            elif isinstance(step, Escalate):
                assert f"pizarra cancel {task.id}" in notices.escalation(task, step, [])
            elif step == End("done") and not task.state.submitted.review:
                assert notices.for_forge(task).startswith("# ")


def test_an_error_of_git_is_told_for_any_kind_of_task(board):
    client = client_of(board)
    for task in tasks_of(board):
        if isinstance(task.state.next, End | Wait):
            continue
        notice = notices.escalation(task, GIT_FAILS, [])
        assert GIT_FAILS.detail in notice
        saved = task.save("escalation.md", notice.encode())
        task.append("supervisor", Escalated(GIT_FAILS.reason, GIT_FAILS.detail, saved), None, [])
        assert "Try again" in client.get(f"/tasks/{task.id}").text, task.id
