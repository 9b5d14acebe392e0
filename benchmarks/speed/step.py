"""One step, beside a bare file ping-pong and LangGraph. The agent is a real process with an empty role."""

import multiprocessing
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from benchmarks.speed.rig import Row, new_world, seconds
from blackboard import artifacts, atomic
from blackboard.board import Board, open_board
from blackboard.queues import FileQueue
from blackboard.watch import Watch
from pizarra.flow import lifecycle
from pizarra.flow.work_items import work_item
from pizarra.tasks.record import TaskRecord
from schemas.base import Work
from schemas.outcomes import Reflected, Scoped
from schemas.work import Result, WorkItem

ROUNDS, STEPS = 10, 40
_SPAWN = multiprocessing.get_context("spawn")


def rows() -> Iterator[Row]:
    with new_world() as world:
        world.submit()
        world.run()
        board = open_board(world.board)
        for name in ("ping", "pong"):
            (world.folder / name).mkdir()
        peers = [
            _SPAWN.Process(target=_pong, args=[world.folder]),
            _SPAWN.Process(target=_agent, args=[board]),
        ]
        for peer in peers:
            peer.start()
        step = _step(board)
        ways = [_ping(world.folder), lambda: step(Work("scope")), lambda: step(Work("scope", part=1))]
        graph = _langgraph(world.folder)
        times: list[list[float]] = [[], [], [], []]
        # In turns, so that a slow moment of the disk falls on all alike.
        for _ in range(ROUNDS):
            for way, found in zip(ways, times, strict=False):
                found += [seconds(way) for _ in range(STEPS)]
            times[3].append(seconds(graph) / STEPS)
        for peer in peers:
            peer.kill()
    bare, plain, with_artifact, langgraph = (median(found) * 1000 for found in times)
    beside = f"the ping-pong ({bare:.2f} ms)"
    measured = f"{plain:.2f} ms: {plain / bare:.1f}x {beside}"
    measured += f", {plain / langgraph:.1f}x LangGraph ({langgraph:.2f} ms)"
    yield Row("One step", measured, "2x", plain <= 2 * bare)
    measured = f"{with_artifact:.2f} ms: {with_artifact / bare:.1f}x the ping-pong"
    yield Row("One step with an artifact", measured, "3x", with_artifact <= 3 * bare)


def _receive(watch: Watch, path: Path) -> bytes:
    while not path.exists():
        watch.wait(1)
    data = path.read_bytes()
    path.unlink()
    return data


def _ping(folder: Path) -> Callable[[], None]:
    watch = Watch(folder / "pong")

    def once() -> None:
        atomic.replace(folder / "ping" / "ball", b"x" * 500)
        _receive(watch, folder / "pong" / "ball")

    return once


def _pong(folder: Path) -> None:
    watch = Watch(folder / "ping")
    while True:
        atomic.replace(folder / "pong" / "ball", _receive(watch, folder / "ping" / "ball"))


def _step(board: Board) -> Callable[[Work], None]:
    queue, task = FileQueue(board), TaskRecord.load(board, "fix")
    watch, state = Watch(queue.results_folder), lifecycle.state_of(task.trail.entries[:2])

    def once(work: Work) -> None:
        item = work_item(task.id, state, work, None)
        queue.put(item.role, item)
        while not (results := list(queue.results())):
            watch.wait(1)
        queue.withdraw(item)
        task.trail.append(item.role, results[0].outcome, work)

    return once


def _agent(board: Board) -> None:
    def handle(item: WorkItem, wanted: Callable[[], bool]) -> Result:
        if not item.work.part:
            return Result(item.task_id, item.attempt, Scoped())
        ref = artifacts.save(board, item.task_id, "note.txt", f"{time.time_ns()}".encode() * 100)
        return Result(item.task_id, item.attempt, Reflected(ref, "pass", None))

    FileQueue(board).serve("scope_governor", handle, lambda: None)


class _Count(TypedDict):
    steps: int


def _langgraph(folder: Path) -> Callable[[], object]:
    builder = StateGraph(_Count)
    builder.add_node("step", lambda state: {"steps": state["steps"] + 1})
    builder.add_edge(START, "step")
    builder.add_conditional_edges("step", lambda state: END if state["steps"] == STEPS else "step")
    graph = builder.compile(SqliteSaver(sqlite3.connect(folder / "langgraph.db", check_same_thread=False)))
    return lambda: graph.invoke(
        {"steps": 0},
        {"configurable": {"thread_id": str(time.time_ns())}, "recursion_limit": STEPS + 5},
        durability="sync",
    )
