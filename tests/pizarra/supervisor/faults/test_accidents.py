import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support import faults, script
from tests.support.api import use
from tests.support.bench import Bench, both_ways, needs_sandbox
from tests.support.needs import needs
from tests.support.world import COMMAND, until

NEST = "import os\nfor _ in range(1200): os.mkdir('nested'); os.chdir('nested')\nopen('f', 'w').close()"
LITTER = (
    f'python3 -S -c "{NEST}"; ln -s junit.xml junit.xml; mkfifo report.xml; echo FAIL {"x" * 300}.test.js'
)
PRIVATE = ["unshare", "--map-root-user", "--mount"]
CAN_MOUNT = bool(shutil.which("unshare")) and not subprocess.run([*PRIVATE, "true"]).returncode


@both_ways
def test_what_a_test_leaves_stops_nothing(world, mode):
    world.configure(sandbox=mode)
    world.submit(test=f"{LITTER}; {script.TEST_COMMAND} && chmod 0 nested .")
    world.run()
    assert world.status()["tested"] and not list(world.board.glob("work/checkouts/*"))


@needs_sandbox
def test_what_a_command_leaves_does_not_stop_its_step(world):
    world.roles["reviewer"] = script.turns(use("run_command", command=LITTER), script.APPROVE)
    world.submit()
    world.run()
    assert "exit code 0" in world.api.of("reviewer")[1].results[0]["content"]


@pytest.mark.parametrize("command", [["gc"], ["run", "--once"]])
def test_what_a_killed_run_left_is_cleared(world, command):
    (left := world.board / "work/checkouts/old.1").mkdir(parents=True)
    subprocess.run([sys.executable, "-c", NEST], cwd=left, check=True)
    world.cli(*command)
    assert not left.exists()


@pytest.mark.parametrize("end", ["cancel", "kill"])
def test_git_that_hangs_ends_with_its_step(world, end):
    real = shutil.which("git")
    Bench(world).program("git", f'case "$*" in *pack-objects*) sleep 600;; esac; exec {real} "$@"')
    world.submit()
    supervisor = world.start()
    until(lambda: world.titled("sleep 600"))
    if end == "cancel":
        world.cli("cancel", "fix")
    else:
        supervisor.kill()
    until(lambda: not world.titled("sleep 600"))


def test_time_while_everything_is_stopped_counts_against_nothing(world):
    world.configure(test_timeout_s=5, stall_timeout_s=4, sandbox="off")
    go = world.folder / "go"
    world.submit(test=f"touch {go}.waiting; until [ -e {go} ]; do sleep 0.1; done")
    world.start()
    until(go.with_suffix(".waiting").exists)
    stopped = world.processes()
    try:
        for process in stopped:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        time.sleep(6)
    finally:
        for process in stopped:
            with suppress(psutil.NoSuchProcess):
                process.resume()
    time.sleep(0.3)
    go.touch()
    until(lambda: {"delivered", "escalated"} & set(world.kinds()))
    assert world.kinds()[-1] == "delivered" and "crashed" not in world.kinds()


@both_ways
@pytest.mark.parametrize("name", ["SEGV", "KILL"])
def test_a_run_that_dies_of_a_signal_names_it(world, mode, name):
    world.configure(sandbox=mode)
    bench = Bench(world)
    run = bench.suite().run_once(bench.base, f"kill -{name} $$")
    assert run.ending == "failed" and f"SIG{name}" in run.output
    assert not [path for path in bench.store.folder.glob("baselines/*") if path.suffix != ".lock"]


@pytest.mark.parametrize("folder", ["queues/results", "tasks/fix/artifacts", "work"])
def test_a_step_that_meets_a_full_disk_goes_on_when_there_is_room(world, folder):
    full = faults.inject(world, "full") / "full"

    def fill(request):
        full.symlink_to(world.board / folder)
        return script.plan()

    world.roles["planner"] = fill
    world.submit()
    supervisor = world.start()
    until(lambda: "No space left" in supervisor.log.read_text())
    full.unlink()
    world.wait_for("delivered")
    assert not {"crashed", "failed", "escalated"} & set(world.kinds())
    assert len(world.api.of("planner")) == 1


@needs("unshare", CAN_MOUNT)
@pytest.mark.parametrize("moment", ["a call", "a test run"])
def test_a_really_full_disk_is_told_and_outlasted(world, moment):
    mount = f'mount -t tmpfs -o size=8m small {world.board} && exec "$@"'
    world.command = [*PRIVATE, "sh", "-c", mount, "sh", *COMMAND]
    events, go = world.folder / "events", world.folder / "go"
    supervisor = world.start()
    until(lambda: "Sandbox" in supervisor.log.read_text() or world.titled("pizarra forkserver"))
    world.board = Path(f"/proc/{supervisor.pid}/root{world.board}")
    world.configure(notify=f"cat >> {events}", sandbox="off")

    def fill(request=None):
        with suppress(OSError), (world.board / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass
        return script.plan()

    test = script.TEST_COMMAND
    if moment == "a call":
        world.roles["planner"] = fill
    else:
        test = f"touch {go}.waiting; until [ -e {go} ]; do sleep 0.1; done; echo x > out && {test}"
    task = {"id": "fix", "task": script.REQUEST, "skip_gates": True, "test": test}
    (world.board / "inbox/fix.json").write_text(json.dumps(task))
    if moment == "a test run":
        until(go.with_suffix(".waiting").exists)
        fill()
        go.touch()
    until(lambda: events.exists() and "No space left" in events.read_text())
    assert "No space left" in supervisor.log.read_text()
    (world.board / "filler").unlink()
    world.wait_for("delivered")
    assert not {"crashed", "failed", "escalated"} & set(world.kinds())
    assert len(world.api.of("planner")) == len(world.api.conversations("builder")) == 1
