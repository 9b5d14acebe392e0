"""The supervisor's own children: the forkserver of agents, and the embedded model's server."""

import logging
import os
import socket
import subprocess
import time
from pathlib import Path

import httpx2
from msgspec.structs import replace

from agents.small.embedded.fetch import model_file
from agents.small.profiles import embedded_window
from blackboard.board import Board
from blackboard.clock import awake
from blackboard.lifeline import module_command
from schemas import codec
from schemas.config import Config
from schemas.errors import PizarraError

log = logging.getLogger("pizarra")

_LOAD_LIMIT_S = 600


class Child:
    """A Python module in a process that ends when its standard input closes, as it does if we are killed."""

    def __init__(
        self, board: Board, module: str, arguments: list[str], env: dict[str, str], output: Path | None = None
    ) -> None:
        self._board = board
        self._module = module
        self._arguments = arguments
        self._env = env
        self._output = output
        self._process = self._start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def revive(self) -> None:
        if not self.alive:
            log.warning("%s stopped; starting it again", self._module)
            self.stop()
            self._process = self._start()

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        with (self._output or Path(os.devnull)).open("wb") as output:
            return subprocess.Popen(
                [*module_command(self._module), *self._arguments],
                cwd=self._board.root,
                env=os.environ | self._env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output if self._output else None,
                start_new_session=True,  # Ctrl-C is for the supervisor, which stops its children in order.
            )


def start_agents(board: Board, config: Config) -> Child:
    # In the environment, not the command line, where anyone could read the broker's password.
    # NumPy must start no threads in a process that forks.
    env = {
        "PIZARRA_AGENTS_CONFIG": codec.dumps(replace(config, repos={})).decode(),
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",  # Or glibc keeps a heap for each thread that ever ran.
    }
    return Child(board, "agents.forkserver", [str(board.root)], env)


def start_local_model(board: Board, config: Config) -> tuple[Child, str]:
    """The server, once it answers, and its URL."""
    file = model_file(config.local_model, log.info)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    output = board.work / "local-model.log"
    # By default its threads spin while they wait for each other, and one other busy process then stalls them.
    env = {"GOMP_SPINCOUNT": "3000"}
    arguments = [str(file), str(port), str(embedded_window(config.local_tools, config.context_tokens))]
    server = Child(board, "agents.small.embedded.server", arguments, env, output)
    deadline = awake() + _LOAD_LIMIT_S
    while server.alive and awake() < deadline:
        try:
            if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).status_code == 200:
                return server, f"http://127.0.0.1:{port}/v1"
        except httpx2.HTTPError:
            pass
        time.sleep(0.1)
    server.stop()
    raise PizarraError(f"the local model {file} could not be served; {output} says why")
