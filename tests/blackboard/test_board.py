import json
import stat

import pytest

from blackboard.board import open_board
from schemas.errors import PizarraError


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
