"""One suite for both kinds of queue."""

import subprocess
import sys
import time

import pytest

from blackboard.board import open_board
from blackboard.config import load_config
from blackboard.queues import BEAT_S
from blackboard.transport import open_queue
from schemas import config
from schemas.base import Ref, Work
from schemas.work import WorkItem
from tests.support.needs import needs
from tests.support.world import ROOT, until

ROLE = "scope_governor"
CELERY = pytest.param("celery", marks=needs("redis-server"))


def item(task_id="one", attempt=1):
    policy = config.TestPolicy(None, None, (), None, False, None, (), 60, "off")
    request = Ref("tasks/one/artifacts/request.json", "0" * 64, 0)
    return WorkItem(task_id, 1, attempt, Work("scope"), "/repo", "0" * 40, "en", request, policy)


class Rig:
    def __init__(self, board):
        self.board = board
        self.queue = open_queue(board, load_config(board))
        self.workers = []
        self.collected = []

    def worker(self):
        command = [sys.executable, "-m", "tests.blackboard.queues.worker", str(self.board.root)]
        self.workers.append(subprocess.Popen(command, cwd=ROOT))
        return self.workers[-1]

    def results(self, count):
        until(lambda: self.collected.extend(self.queue.results()) or len(self.collected) >= count)
        return sorted((result.task_id, result.attempt) for result in self.collected)

    def started(self):
        path = self.board.root / "started"
        return path.read_text().split() if path.exists() else []


@pytest.fixture(params=["files", CELERY])
def rig(request, tmp_path):
    board = open_board(tmp_path / "board")
    if request.param == "celery":
        board.config.write_text(f'broker = "{request.getfixturevalue("redis").url}"')
    made = Rig(board)
    yield made
    made.queue.clear()
    for worker in made.workers:
        worker.kill()
        worker.wait()


def test_an_item_waits_for_a_worker_and_comes_back_as_a_result(rig):
    rig.queue.put(ROLE, item())
    assert rig.queue.pulse(item()) == "queued"
    rig.worker()
    until(lambda: rig.queue.pulse(item()) == "answered")
    assert rig.results(1) == [("one", 1)]


def test_each_item_is_taken_by_one_of_several_workers(rig):
    for _ in range(3):
        rig.worker()
    for attempt in range(1, 61):
        rig.queue.put(ROLE, item(attempt=attempt))
    assert rig.results(60) == [("one", attempt) for attempt in range(1, 61)]
    assert len(rig.started()) == 60


def test_a_long_step_beats_blocks_no_other_and_can_be_withdrawn(rig):
    rig.worker()
    rig.queue.put(ROLE, item("held"))
    until(rig.started)
    first = rig.queue.pulse(item("held"))
    until(lambda: rig.queue.pulse(item("held")) not in (first, "lost"))
    rig.queue.put(ROLE, item())
    assert rig.results(1) == [("one", 1)]
    rig.queue.withdraw(item("held"))
    until((rig.board.root / "let-go").exists)
    assert rig.started() == ["held.1", "one.1"]


def test_a_killed_workers_item_stops_beating_and_is_not_taken_again(rig):
    worker = rig.worker()
    rig.queue.put(ROLE, item("held"))
    until(rig.started)
    worker.kill()
    worker.wait()
    last = rig.queue.pulse(item("held"))
    rig.worker()
    rig.queue.put(ROLE, item())
    rig.results(1)
    time.sleep(1.5 * BEAT_S)
    assert rig.queue.pulse(item("held")) == last != "queued"
    assert rig.started() == ["held.1", "one.1"]


def test_withdrawn_cleared_and_damaged_items_reach_no_handler(rig):
    rig.queue.put(ROLE, item("cleared"))
    rig.queue.clear()
    rig.queue.put(ROLE, item("withdrawn"))
    rig.queue.withdraw(item("withdrawn"))
    rig.queue.put(ROLE, item("damaged"))
    next(rig.board.queues.glob(f"{ROLE}/damaged.*")).write_text('{"task_id": 1}')
    rig.queue.put(ROLE, item())
    rig.worker()
    assert rig.results(1) == [("one", 1)]
    until(lambda: list(rig.board.queues.glob("damaged/*.error.txt")))
    assert rig.started() == ["one.1"]


@pytest.mark.parametrize("rig", [CELERY], indirect=True)
def test_repeated_forged_and_pickled_messages_start_nothing(rig):
    from blackboard.broker import TASK

    name, send = rig.queue.name(ROLE), rig.queue.app.send_task
    rig.queue.put(ROLE, item("held"))
    (rig.board.queues / "outside.1.offered").write_bytes(next(rig.board.queues.glob("*/held.*")).read_bytes())
    for arguments in (["held.1"], ["held.1"], ["../outside.1"], [{"a": 1}], []):
        send(TASK, arguments, queue=name)
    send(TASK, ["held.1"], queue=name, serializer="pickle")
    rig.queue.put(ROLE, item())
    rig.worker()
    rig.results(1)
    assert sorted(rig.started()) == ["held.1", "one.1"]


@pytest.mark.parametrize("rig", [CELERY], indirect=True)
def test_a_broker_that_restarts_empty_is_refilled(rig, redis):
    rig.queue.put(ROLE, item(attempt=1))
    with rig.queue.app.connection_for_write() as connection:
        until(lambda: connection.default_channel.queue_declare(rig.queue.name(ROLE)).message_count)
    redis.stop()
    rig.queue.put(ROLE, item(attempt=2))
    redis.start()
    rig.worker()
    assert rig.results(2) == [("one", 1), ("one", 2)]
