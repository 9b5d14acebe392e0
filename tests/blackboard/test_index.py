import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from blackboard import index
from blackboard.board import open_board
from blackboard.index import Table

ROWS = {f"task-{number}": (number, "x" * (number * 37 % 900)) for number in range(300)}


@pytest.fixture
def board(tmp_path):
    made = open_board(tmp_path / "a board?#%")
    table(made).write(ROWS)
    return made


def table(board, writes=True):
    return Table(board, "tasks", tuple[int, str], writes=writes)


def test_rows_reach_the_next_process(board):
    assert table(board).read_all() == ROWS
    assert table(board).read(["task-7", "absent"]) == {"task-7": ROWS["task-7"]}


@pytest.mark.parametrize("seed", range(60))
def test_damage_loses_rows_but_never_changes_one_and_the_next_write_mends_it(board, seed):
    chance, data = random.Random(seed), bytearray(board.projection.read_bytes())
    at = chance.randrange(chance.choice([100, 3 * 4096, len(data)]))
    noise = chance.randbytes(chance.choice([1, 50, 5000]))
    if seed % 5:
        data[at : at + len(noise)] = noise
    else:
        del data[at:]
    board.projection.write_bytes(data)
    first = table(board)
    found = first.read_all()
    assert found.items() <= ROWS.items()
    first.write(ROWS)
    assert table(board).read_all() == ROWS


def test_rows_of_another_version_or_shape_are_missing(board, monkeypatch):
    monkeypatch.setattr(index, "VERSION", index.VERSION + 1)
    assert table(board).read_all() == {}
    with closing(sqlite3.connect(board.projection)) as db:
        db.execute("ALTER TABLE tasks DROP COLUMN checksum")
    table(board).write(ROWS)
    assert table(board).read_all() == ROWS


def test_without_writes_even_a_damaged_file_is_left_alone(board):
    board.projection.write_bytes(b"not a database" * 100)
    reader = table(board, writes=False)
    reader.write({"new": (1, "")})
    assert reader.read_all() == {"new": (1, "")}
    assert board.projection.read_bytes() == b"not a database" * 100


def test_what_cannot_be_written_stays_in_memory(board):
    with closing(sqlite3.connect(board.projection)) as other:
        other.execute("BEGIN IMMEDIATE")
        locked_out = table(board)
        locked_out.write({"new": (1, "")})
        assert locked_out.read_all() == ROWS | {"new": (1, "")}
    assert table(board).read_all() == ROWS
    shutil.rmtree(board.index)
    board.index.touch()
    homeless = table(board)
    homeless.write(ROWS)
    assert homeless.read_all() == ROWS


def test_many_read_write_and_delete_it_at_once(board):
    def use(number):
        if number % 7 == 0:
            shutil.rmtree(board.index, ignore_errors=True)
        table(board).write(ROWS)
        return table(board).read_all()

    with ThreadPoolExecutor(4) as pool:
        assert all(found.items() <= ROWS.items() for found in pool.map(use, range(40)))
    table(board).write(ROWS)
    assert table(board).read_all() == ROWS
