import pytest

from blackboard import atomic


def test_a_second_creator_fails_and_leaves_nothing(tmp_path):
    atomic.create(tmp_path / "file", b"first")
    with pytest.raises(FileExistsError):
        atomic.create(tmp_path / "file", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]
