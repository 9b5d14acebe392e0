import pytest

from blackboard import artifacts
from blackboard.board import open_board
from schemas.errors import Damaged


def test_a_changed_artifact_is_not_read(tmp_path):
    board = open_board(tmp_path)
    ref = artifacts.save(board, "task", "note.txt", b"true")
    (board.root / ref.path).write_bytes(b"fake")
    with pytest.raises(Damaged, match="was changed"):
        artifacts.read(board, ref)
