"""A cap never rises by accident."""

import pytest

from blackboard.board import open_board
from blackboard.caps import CAPS
from blackboard.config import load_config
from pizarra.tasks.settings import Settings
from schemas.errors import Invalid
from tests.support.world import until

WHOLE = 'sandbox = "required"\n' + "".join(f"{name} = 1\n" for name in CAPS)


@pytest.fixture
def board(tmp_path):
    board = open_board(tmp_path)
    board.config.write_text(WHOLE)
    return board


def caps_of(config):
    return {getattr(config, name) for name in CAPS}


def test_no_cap_rises_wherever_the_file_is_cut(board):
    running = Settings(board)
    running.refresh()
    for length in range(len(WHOLE)):
        board.config.write_text(WHOLE[:length])
        running.refresh()
        assert caps_of(running.config) == {1}
        try:
            restarted = Settings(board)
        except Invalid:
            continue
        restarted.refresh()
        assert caps_of(restarted.config) == {1}
    board.config.unlink()
    assert caps_of(load_config(board)) == {1}


def test_a_file_that_is_gone_or_still_open_changes_no_setting(board):
    settings = Settings(board)
    board.config.unlink()
    settings.refresh()
    with board.config.open("w") as file:
        file.write("parallel = 2\n")
        file.flush()
        settings.refresh()
        assert (settings.config.sandbox, settings.config.parallel) == ("required", 1)
    settings.refresh()
    assert (settings.config.sandbox, settings.config.parallel) == ("auto", 2)


def test_a_cap_that_is_written_rises_and_one_that_is_held_is_said(board, caplog):
    settings = Settings(board)
    settings.refresh()
    board.config.write_text("daily_budget_usd = 50\n")
    settings.refresh()
    assert (settings.config.daily_budget_usd, settings.config.task_budget_usd) == (50, 1)
    assert "no longer sets task_budget_usd = 1" in caplog.text
    board.config.unlink()
    assert load_config(board).daily_budget_usd == 20


def test_a_cap_that_no_call_fits_says_so_and_holds_until_it_is_raised(world):
    world.configure(daily_budget_usd=0.25)
    assert "fits under daily_budget_usd = 0.25" in world.cli("doctor", code=1).stdout
    world.submit()
    supervisor = world.start()
    world.wait_for("escalated")
    (world.board / "config.toml").write_text("")
    until(lambda: "is empty or gone" in supervisor.log.read_text())
    supervisor.terminate()
    supervisor.wait()
    assert "no longer sets daily_budget_usd = 0.25" in world.run(code=3).stderr
    assert "waiting will not help" in world.notice() and "tomorrow" not in world.notice()
    assert not world.api.seen
    world.configure(daily_budget_usd=5)
    world.run()
