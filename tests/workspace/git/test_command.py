import os

import pytest

from tests.support.world import until
from workspace import process
from workspace.git import command
from workspace.git.command import GitError, git


def test_git_that_hangs_is_stopped_with_its_children(world, monkeypatch):
    monkeypatch.setattr(command, "LIMIT_S", 0.5)
    world.git("config", "alias.hang", "!trap '' TERM; sleep 600")
    with pytest.raises(GitError, match=r"git hang was stopped .* within 0\.5 s"):
        git(world.repo, "hang")
    until(lambda: not world.processes())


def test_git_that_writes_without_end_is_stopped(world, monkeypatch):
    monkeypatch.setattr(process, "MAX_OUTPUT_BYTES", 5_000_000)
    world.git("config", "alias.flood", "!yes")
    with pytest.raises(GitError, match="more than 5 MB"):
        git(world.repo, "flood")


def test_large_input_and_output_pass_whole_whether_or_not_git_reads(world):
    data = os.urandom(3_000_000)
    world.git("config", "alias.copy", "!cat")
    assert git(world.repo, "copy", stdin=data) == data
    assert git(world.repo, "rev-parse", "--is-bare-repository", stdin=data) == b"false\n"
