"""The parent of the agents: `python -m agents.forkserver BOARD`.

It imports everything once and forks, so the agents share that memory. It has no threads, which makes forking
safe. It replaces an agent that dies or hangs, and ends them all when its standard input closes.
"""

import gc
import logging
import mmap
import os
import select
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from setproctitle import setproctitle

from agents.gates.evaluate import evaluate
from agents.model.providers import PROVIDERS
from agents.process import serve
from blackboard.board import Board
from blackboard.heartbeat import StallClock
from blackboard.lifeline import exit_with
from blackboard.queues import Queue
from blackboard.transport import open_queue
from schemas import codec
from schemas.config import Config
from schemas.roles import AGENTS, Role
from text.decoding import decode

log = logging.getLogger("pizarra")

_CHECK_S = 0.25


@dataclass
class Agent:
    role: Role
    pid: int = 0
    stall: StallClock = field(default_factory=StallClock)
    heartbeat: mmap.mmap = field(default_factory=lambda: mmap.mmap(-1, 8))

    def beat(self) -> None:
        self.heartbeat[:] = time.monotonic_ns().to_bytes(8)


def tend(board: Board, queue: Queue, roles: list[Role], stall_s: float) -> None:
    lifeline, held = os.pipe()
    agents = [Agent(role) for role in roles]
    while True:
        for agent in agents:
            if agent.pid and agent.stall.seconds(agent.heartbeat[:]) > stall_s:
                log.warning("the %s agent hangs; replacing it", agent.role)
                os.kill(agent.pid, signal.SIGKILL)
            if not agent.pid or os.waitpid(agent.pid, os.WNOHANG)[0]:
                _start(board, queue, agent, lifeline, held)
        if select.select([0], [], [], _CHECK_S)[0]:
            break
    for agent in agents:
        os.kill(agent.pid, signal.SIGKILL)
    for agent in agents:
        os.waitpid(agent.pid, 0)


def _start(board: Board, queue: Queue, agent: Agent, lifeline: int, held: int) -> None:
    agent.beat()
    agent.pid = os.fork()
    if agent.pid == 0:
        try:
            os.close(held)
            exit_with(lifeline)
            serve(board, queue, agent.role, agent.beat)
        except BaseException:
            log.exception("the %s agent stopped", agent.role)
            time.sleep(1)  # So that a cause that lasts does not flood the terminal.
        finally:
            os._exit(1)


def _preload(config: Config) -> None:
    """What several agents would each load for themselves. A client has no connection until it is used."""
    PROVIDERS[config.backend].preload(config)
    evaluate("Add a test for the parser, and also rename its module")
    decode(b"text")


def main(root: str, config: Config) -> None:
    logging.basicConfig(format="pizarra: %(message)s")
    setproctitle(f"pizarra forkserver --board {root}")
    gc.disable()  # Collecting while the SDK is imported only slows the start.
    with suppress(Exception):  # The step that needs what failed will meet it again, and report it.
        _preload(config)
    board = Board(Path(root))
    queue = open_queue(board, config)
    gc.freeze()
    gc.enable()
    roles = [role for role in AGENTS if role not in config.remote_roles]
    tend(board, queue, roles, max(config.stall_timeout_s, 2))


if __name__ == "__main__":
    main(sys.argv[1], codec.loads(Config, os.environ.pop("PIZARRA_AGENTS_CONFIG").encode()))
    os._exit(0)
