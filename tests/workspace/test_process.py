import os

import pytest

from tests.support.world import until
from workspace.process import OverLimit, capture, run_bounded


@pytest.fixture(autouse=True, params=["with pidfd", "without pidfd"])
def each_way_to_wait(request, monkeypatch):
    if request.param == "without pidfd":
        monkeypatch.delattr(os, "pidfd_open", raising=False)


def test_a_command_is_over_when_it_exits_though_a_child_holds_its_output(world):
    command = ["sh", "-c", "sleep 600 & echo said; exit 3"]
    done = run_bounded(command, world.repo, world.env, 600, lambda: None)
    assert (done.code, done.output) == (3, "said\n")
    until(lambda: not world.processes())


def test_a_program_that_closes_its_output_early_is_waited_for():
    done = capture(["sh", "-c", "cat; echo no >&2; exec >&- 2>&-; sleep 0.2; exit 4"], b"in", {}, 600)
    assert (done.returncode, done.stdout, done.stderr) == (4, b"in", b"no\n")


def test_both_kinds_of_run_end_at_their_limit(tmp_path):
    assert run_bounded(["sleep", "600"], tmp_path, dict(os.environ), 0.2, lambda: None).code is None
    with pytest.raises(OverLimit, match=r"within 0\.2 s"):
        capture(["sleep", "600"], b"", dict(os.environ), 0.2)
