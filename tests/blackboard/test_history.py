import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from blackboard import history
from schemas.errors import PizarraError


@pytest.fixture
def db(tmp_path):
    return tmp_path / history.FILE_NAME


def record(db, **fields):
    defaults = {"user": "ana", "source": "cli", "text": "x", "action": "pass", "score": 4.0}
    history.record_evaluation(db, **defaults | fields)


def test_a_users_state_has_their_last_ten_scores_and_all_their_smells(db):
    for tenth in range(12):
        record(db, score=2 + tenth / 4, smells=["whole_system"])
    record(db, score=None)
    record(db, user="bo", smells=["magic_words"])
    state = history.user_state(db, "ana")
    assert state.scores == tuple(2 + tenth / 4 for tenth in range(2, 12))
    assert (state.smells, state.actions, state.trend) == ({"whole_system": 12}, {"pass": 13}, "rising")
    assert history.users(db) == ["ana", "bo"]


@pytest.mark.parametrize(
    ("scores", "trend"),
    [
        ([], "stable"),
        ([1, 5, 5], "stable"),
        ([2, 2, 4, 4], "rising"),
        ([4, 4, 2, 2], "falling"),
        ([4, 4, 4.1, 4.2], "stable"),
    ],
)
def test_the_trend_compares_the_newer_half_with_the_older(scores, trend):
    assert history.trend(scores) == trend


def test_an_evaluation_repeated_with_its_key_counts_once(db):
    for key in ("a", "a", None, None):
        record(db, key=key)
    assert len(history.evaluations(db)) == 3


def test_evaluations_and_overrides_can_be_read_since_a_time(db):
    for year in (2020, 2022):
        at = datetime(year, 1, 1, tzinfo=UTC)
        record(db, text=str(year), at=at)
        history.record_override(db, user="ana", task_id=str(year), text=str(year), at=at)
    since = datetime(2021, 1, 1, tzinfo=UTC)
    assert [row.text for row in (*history.evaluations(db, since), *history.overrides(db, since))] == [
        "2022"
    ] * 2


def test_a_clarification_holds_its_latest_round_until_it_is_closed(db):
    history.open_clarification(db, user="ana", task_id="t", questions=["Where?"])
    history.open_clarification(db, user="ana", task_id="t", questions=["How\nfast?", "Why?"])
    (waiting,) = history.user_state(db, "ana").open_clarifications
    assert waiting.questions == ("How fast?", "Why?")
    history.close_clarification(db, "t")
    assert history.user_state(db, "ana").open_clarifications == ()


def test_huge_and_unencodable_text_is_stored_cut_and_replaced(db):
    record(db, text="\ud800" + "x" * 100_000)
    assert history.evaluations(db)[0].text == "?" + "x" * (history.MAX_TEXT_CHARS - 1)


def test_writers_that_race_to_create_the_database_lose_nothing(db):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: record(db, text=str(number)), range(24)))
    assert sorted(int(row.text) for row in history.evaluations(db)) == list(range(24))


def test_the_database_is_private_and_in_wal_mode(db):
    record(db)
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    assert db.stat().st_mode & 0o777 == 0o600


def test_a_database_from_a_newer_version_is_refused(db):
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(PizarraError, match="newer Pizarra"):
        record(db)


def test_a_damaged_database_is_named_with_the_next_move(db):
    db.write_text("not a database, and long enough to be read as one" * 10)
    with pytest.raises(PizarraError, match=r"history\.db.*move it away"):
        history.users(db)
