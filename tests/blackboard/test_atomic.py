import os

import pytest

from blackboard import atomic


def test_a_second_creator_fails_and_leaves_nothing(tmp_path):
    atomic.create(tmp_path / "file", b"first")
    with pytest.raises(FileExistsError):
        atomic.create(tmp_path / "file", b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


def test_a_tree_is_synced_whole_and_nothing_outside_it(tmp_path, monkeypatch):
    root = tmp_path / "cache"
    (root / "deps").mkdir(parents=True)
    (root / "deps/lib").write_text("compiled")
    (tmp_path / "other").write_text("not ours")
    (root / "out").symlink_to(tmp_path)
    os.mkfifo(root / "pipe")
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    atomic.sync_tree(root)
    assert sorted(synced) == sorted((root / name).stat().st_ino for name in ("", "deps", "deps/lib"))
