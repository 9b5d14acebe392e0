import json
import stat

import pytest

from blackboard import artifacts, atomic
from blackboard.board import open_board
from blackboard.config import load_config
from schemas import codec, export, validation
from schemas.errors import Damaged, Invalid, PizarraError
from schemas.outcomes import Scoped
from schemas.work import Result


def test_the_schema_files_are_those_of_the_classes():
    assert {path.name: path.read_text() for path in validation.FOLDER.iterdir()} == export.schema_files()


def test_a_message_is_checked_when_written_and_when_read():
    with pytest.raises(Invalid, match="task_id"):
        codec.dumps(Result("../escape", 1, Scoped()))
    with pytest.raises(Invalid, match="attempt"):
        codec.loads(Result, b'{"task_id": "a", "attempt": 0, "outcome": {"type": "scoped"}}')


def test_a_second_creator_fails_and_leaves_nothing(tmp_path):
    atomic.create(tmp_path / "file", b"first")
    with pytest.raises(FileExistsError):
        atomic.create(tmp_path / "file", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


def test_a_changed_artifact_is_not_read(tmp_path):
    board = open_board(tmp_path)
    ref = artifacts.save(board, "task", "note.txt", b"true")
    (board.root / ref.path).write_bytes(b"fake")
    with pytest.raises(Damaged, match="was changed"):
        artifacts.read(board, ref)


def test_a_new_board_is_private_and_may_already_hold_an_inbox_and_a_config(tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "config.toml").touch()
    tmp_path.chmod(0o755)
    open_board(tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    assert json.loads((tmp_path / "board.json").read_text()) == {"format": 1}


@pytest.mark.parametrize(("name", "cause"), [("board.json", "newer format"), ("thesis.tex", "not a board")])
def test_a_newer_board_or_a_foreign_folder_is_refused_untouched(tmp_path, name, cause):
    (tmp_path / name).write_text('{"format": 2}')
    with pytest.raises(PizarraError, match=cause):
        open_board(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("paralel = 2", 'did you mean "parallel"'),
        ("parallel = 0", "parallel: 0 is less than"),
        ("backend = local", "line 1"),
        ('[models]\nbiulder = "x"', 'did you mean "builder"'),
        ('colour = 1\n[repos."~/a"]\nlint = 1\nowner = 2', '(?=.*"colour").*fields "lint", "owner";'),
        ("daily_budget_usd = nan", "daily_budget_usd"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(Invalid, match=f"config.toml.*{cause}"):
        load_config(open_board(tmp_path))
