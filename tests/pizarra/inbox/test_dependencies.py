import pytest

from blackboard.board import open_board
from pizarra.inbox import dependencies
from schemas.errors import Invalid
from schemas.inbox import Task


def test_a_batch_reads_each_file_once_and_notices_a_cycle_that_closes_later(world, monkeypatch):
    read, reading = [], dependencies.read_inbox_file
    monkeypatch.setattr(dependencies, "read_inbox_file", lambda *given: read.append(1) or reading(*given))
    board, tasks = open_board(world.board), {}
    for number in range(30, 0, -1):
        world.drop(f"s{number}.md", f"---\nafter: s{number - 1}\n---\nStep")
        tasks[number] = Task(task="Step", after=(f"s{number - 1}",))
    batch = dependencies.Batch(board)
    for number in range(30, 1, -1):
        assert not batch.is_in_cycle(tasks[number], f"s{number}.md")
        assert batch.ahead_of(tasks[number], f"s{number}.md") == f"s{number - 1}.md"
    world.drop("s0.md", "---\nafter: s2\n---\nStep")
    assert batch.is_in_cycle(tasks[1], "s1.md") and not batch.is_in_cycle(tasks[3], "s3.md")
    with pytest.raises(Invalid, match="s2 -> s1 -> s0 -> s2"):
        dependencies.check(board, tasks[2], "s2.md", batch)
    assert len(read) == 31


def test_files_that_arrive_last_step_first_enter_in_order(world):
    for number in range(12, 0, -1):
        world.drop(f"step-{number}.md", f"---\nafter: step-{number - 1}\n---\nStep {number}")
    world.submit("step-0", task="fix it", skip_gates=None)
    world.run(code=3)
    tasks = world.tasks()
    assert len(tasks) == 13
    assert [task["step"] for task in tasks[1:]] == [f"after {task['id']}" for task in tasks[:-1]]
