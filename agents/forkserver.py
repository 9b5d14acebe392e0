"""The parent of the agents: `python -m agents.forkserver BOARD`.

It replaces an agent that dies or hangs, and ends them all when its standard input closes.

On Linux it imports everything once and forks, so the agents share that memory. It has no threads, which makes
forking safe. Elsewhere each agent is a new program: on macOS, setting a title or checking a certificate loads
Apple's frameworks, which crash in a child that was forked without exec.
"""

import gc
import logging
import os
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from setproctitle import setproctitle

from agents.gates.evaluate import evaluate
from agents.model.providers import PROVIDERS
from agents.process import BEAT_DESCRIPTOR, CONFIG_VARIABLE, live
from blackboard.board import Board
from blackboard.heartbeat import StallClock
from blackboard.lifeline import SharedBeat, module_command
from blackboard.queues import Queue
from blackboard.transport import open_queue
from schemas import codec
from schemas.config import Config
from schemas.roles import AGENTS, Role
from text.decoding import decode

log = logging.getLogger("pizarra")

_CHECK_S = 0.25
# Spawned agents all import at once, and none can beat until it has.
_START_LIMIT_S = 300


class Agent:
    def __init__(self, role: Role) -> None:
        self.role = role
        self.pid = 0
        self.stall = StallClock()
        self.heartbeat = SharedBeat.new()

    def hangs(self, stall_s: float) -> bool:
        last = self.heartbeat.last()
        if not last:
            stall_s = max(stall_s, _START_LIMIT_S)
        return self.stall.seconds(last) > stall_s


def tend(start: Callable[[Agent], int], roles: list[Role], stall_s: float) -> None:
    """`start` returns the id of the agent's new process."""
    agents = [Agent(role) for role in roles]
    while True:
        for agent in agents:
            if agent.pid and agent.hangs(stall_s):
                log.warning("the %s agent hangs; replacing it", agent.role)
                os.kill(agent.pid, signal.SIGKILL)
            if not agent.pid or os.waitpid(agent.pid, os.WNOHANG)[0]:
                agent.stall = StallClock()
                agent.pid = start(agent)
        if select.select([0], [], [], _CHECK_S)[0]:
            break
    for agent in agents:
        os.kill(agent.pid, signal.SIGKILL)
    for agent in agents:
        os.waitpid(agent.pid, 0)


def _fork(board: Board, queue: Queue, lifeline: int, held: int, agent: Agent) -> int:
    agent.heartbeat.beat()
    pid = os.fork()
    if pid == 0:
        os.close(held)
        live(board, lambda: queue, agent.role, agent.heartbeat, lifeline)
    return pid


def _spawn(root: str, config: Config, lifeline: int, agent: Agent) -> int:
    agent.heartbeat.clear()
    command = [*module_command("agents.process"), root, agent.role]
    env = os.environ | {CONFIG_VARIABLE: codec.dumps(config).decode()}
    descriptors = [
        (os.POSIX_SPAWN_DUP2, lifeline, 0),
        (os.POSIX_SPAWN_DUP2, agent.heartbeat.descriptor, BEAT_DESCRIPTOR),
    ]
    return os.posix_spawn(command[0], command, env, file_actions=descriptors)


def _may_fork() -> bool:
    return sys.platform == "linux" and os.environ.get("PIZARRA_START_AGENTS") != "spawn"


def _preload(config: Config) -> None:
    """What several agents would each load for themselves. A client has no connection until it is used."""
    PROVIDERS[config.backend].preload(config)
    evaluate("Add a test for the parser, and also rename its module")
    decode(b"text")


def main(root: str, config: Config) -> None:
    logging.basicConfig(format="pizarra: %(message)s")
    setproctitle(f"pizarra forkserver --board {root}")
    lifeline, held = os.pipe()
    if _may_fork():
        gc.disable()  # Collecting while the SDK is imported only slows the start.
        with suppress(Exception):  # The step that needs what failed will meet it again, and report it.
            _preload(config)
        board = Board(Path(root))
        start = partial(_fork, board, open_queue(board, config), lifeline, held)
        gc.freeze()
        gc.enable()
    else:
        start = partial(_spawn, root, config, lifeline)
    roles = [role for role in AGENTS if role not in config.remote_roles]
    tend(start, roles, max(config.stall_timeout_s, 2))


if __name__ == "__main__":
    main(sys.argv[1], codec.loads(Config, os.environ.pop(CONFIG_VARIABLE).encode()))
    os._exit(0)
