import pytest

from blackboard.board import open_board
from blackboard.config import load_config
from schemas.errors import Invalid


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
