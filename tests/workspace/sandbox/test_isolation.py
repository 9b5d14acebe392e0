import socket
import tracemalloc
from pathlib import Path

import pytest

from schemas.errors import PizarraError
from tests.support.api import KEY
from tests.support.bench import both_ways, needs_sandbox
from tests.support.world import until
from workspace.sandbox import bubblewrap, isolation


@both_ways
def test_the_key_is_not_in_the_environment(bench, world, monkeypatch, mode):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    world.configure(sandbox=mode)
    run = bench.run("env")
    assert "PATH=" in run.output and KEY not in run.output
    assert run.sandboxed == (mode == "required")


@pytest.mark.parametrize(
    ("mode", "open_"), [pytest.param("required", False, marks=needs_sandbox), ("off", True)]
)
class TestWhatOnlyTheSandboxStops:
    """Each also runs without it, which shows that the attempt would succeed."""

    def test_reading_the_key_from_a_file_or_another_process(self, bench, world, mode, open_):
        files = [world.home / ".profile", world.repo / ".env", world.board / "memory.md"]
        for file in files:
            file.write_text(f"{KEY}\n")
        world.preloaded = None  # /proc shows the environment that a process was started with.
        holder = world.start("agent", "builder")
        world.configure(sandbox=mode)
        output = bench.run(f"cat {' '.join(map(str, files))} /proc/{holder.pid}/environ").output
        assert output.count(KEY) == (3 + Path("/proc/self").exists() if open_ else 0)

    def test_writing_to_the_board_or_the_users_checkout(self, bench, world, mode, open_):
        world.configure(sandbox=mode)
        targets = [world.board / "inbox/task.md", world.repo / "new.py", world.repo / ".git/new"]
        run = bench.run(f"touch {' '.join(map(str, targets))}; touch own && echo own folder")
        assert "own folder" in run.output
        assert [target.exists() for target in targets] == [open_] * 3

    def test_reaching_a_loopback_server(self, bench, world, mode, open_):
        world.configure(sandbox=mode)
        with socket.create_server(("127.0.0.1", 0)) as server:
            run = bench.run(f'python3 -c "import socket; socket.create_connection({server.getsockname()})"')
        assert (run.ending == "passed", "ConnectionRefused" in run.output) == (open_, not open_)


@both_ways
def test_nothing_outlives_the_time_limit(bench, world, mode):
    world.configure(sandbox=mode, test_timeout_s=2)
    # Only the sandbox can follow a process that leaves the group.
    leave = "os.setsid(); " if mode == "required" else ""
    child = f"python3 -S -c 'import os, time; {leave}time.sleep(600)' {world.folder}/mark"
    seen = []
    run = bench.suite(lambda: seen.extend(world.processes())).run(bench.base, f"trap '' TERM; {child} & wait")
    assert run.ending == "timeout" and seen
    until(lambda: not world.processes())


def test_gigabytes_of_output_cost_bounded_memory(bench):
    tree = bench.base
    tracemalloc.start()
    run = bench.suite().run(tree, "echo first; head -c 2147483648 /dev/zero; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.output.startswith("first") and run.output.endswith("last\n")
    assert "2,146,483,659 bytes left out" in run.output
    assert peak < 30_000_000


@needs_sandbox
def test_a_report_that_is_a_link_is_not_followed(bench, world):
    (world.home / "a.xml").write_text('<testsuite><testcase name="private"/></testsuite>')
    assert bench.run(f'ln -s {world.home}/a.xml "$PIZARRA_JUNIT"').results.passed == ()


def test_read_only_leftovers_are_removed(bench, world):
    assert bench.run("mkdir -p a/b && touch a/b/c && chmod 0 a/b a").ending == "passed"
    assert not list(world.board.glob("work/checkouts/*"))


def test_without_bubblewrap_auto_says_so_and_required_refuses(monkeypatch):
    monkeypatch.setattr(bubblewrap, "works", lambda: False)
    assert "can reach your files and the network" in isolation.describe("auto")
    with pytest.raises(PizarraError, match="bubblewrap is not installed"):
        isolation.is_sandboxed("required")


def test_a_run_without_the_sandbox_is_said_at_start_up_and_in_the_report(world):
    world.configure(sandbox="off")
    world.submit()
    assert "can reach your files" in world.run().output
    assert "No sandbox" in world.report()
