"""A board with more tasks than a page holds, over several days."""

import re
import shutil
from datetime import date, timedelta

import pytest
from starlette.testclient import TestClient

from blackboard.board import open_board
from blackboard.calls import task_calls, total
from blackboard.trail import Trail
from pizarra.tasks.cost import daily, spending
from pizarra.tasks.projection import Projection
from pizarra.ui.web.board_page import GLANCE_ROWS, PAGE_ROWS
from pizarra.ui.web.server import application
from pizarra.ui.web.site import Site
from tests.pizarra.ui.web.crowd import Copier

DAYS = [(date.today() - timedelta(days=back)).isoformat() for back in (3, 2, 1, 0)]


@pytest.fixture(scope="module")
def board(filled, tmp_path_factory):
    root = tmp_path_factory.mktemp("crowd") / "board"
    made = open_board(shutil.copytree(filled.board, root, ignore=shutil.ignore_patterns("work", "queues")))
    done, waiting = Copier(made, "nasty"), Copier(made, "approve-new-tests")
    for number in range(PAGE_ROWS + 10):
        done.copy(f"done-{number}", number % 6, overnight=number % 7 == 0)
    waiting.copy("waits-since-yesterday", 1)
    Projection(made).refresh()
    return made


def test_pages_list_every_task_once_and_read_only_their_own(board, monkeypatch):
    read, reading = [], Trail.__init__
    monkeypatch.setattr(Trail, "__init__", lambda *given: read.append(given[2]) or reading(*given))
    client = TestClient(application(Site(board, "secret", None), 80), base_url="http://localhost")

    def listed(**query):
        return re.findall(r'id="task-([\w-]+)"', client.get("/", params={"token": "secret", **query}).text)

    assert set(listed()) == set(read) and len(set(read)) == 6 + 2 + GLANCE_ROWS
    first, second = listed(state="ended"), listed(state="ended", page=2)
    assert len(first) == PAGE_ROWS and listed(state="ended", page=99) == second
    assert sorted(first + second + listed(state="waiting") + listed(state="ready")) == board.task_ids()


def test_the_chart_agrees_with_the_files_of_the_calls(board):
    projection = Projection(board).refresh()
    exact = spending(projection)["day"]
    calls = [call for task_id in board.task_ids() for call in task_calls(board, task_id)]
    assert [exact[day].usd for day in DAYS] == [total(calls, day) for day in DAYS]
    assert daily(projection, DAYS) == {day: exact[day] for day in DAYS}
    assert spending(projection, DAYS[1])["day"] == {day: usd for day, usd in exact.items() if day >= DAYS[1]}
