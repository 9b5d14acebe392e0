import signal

from schemas.roles import AGENTS
from tests.support.script import FIXED
from tests.support.world import is_alive, until

NEEDED = ("planner", "tester", "builder", "verifier", "reviewer")
# As on macOS, where the first would crash and the others are missing.
NO_FORK = "import os\ndel os.fork, os.memfd_create, os.pidfd_open\n"


def test_spawned_agents_deliver_are_replaced_and_end_with_the_supervisor(world):
    (world.folder / "sitecustomize.py").write_text(NO_FORK)
    world.preloaded = None
    world.env["PYTHONPATH"] += f":{world.folder}"
    world.env["PIZARRA_START_AGENTS"] = "spawn"
    world.configure(sandbox="off", stall_timeout_s=3, remote_roles=[r for r in AGENTS if r not in NEEDED])
    supervisor = world.start()
    world.submit()
    until(world.branches)
    assert world.delivered("calc.py").decode() == FIXED

    killed, hung = world.agent("planner"), world.agent("builder")
    killed.kill()
    hung.send_signal(signal.SIGSTOP)
    until(lambda: not is_alive(killed) and not is_alive(hung))
    assert world.agent("planner") != killed and world.agent("builder") != hung
    assert "the builder agent hangs" in supervisor.log.read_text()

    # With no chance to stop its agents, so only their lifeline ends them.
    (parent,) = world.titled("pizarra forkserver")
    supervisor.send_signal(signal.SIGSTOP)
    parent.kill()
    supervisor.kill()
    until(lambda: not world.processes())
