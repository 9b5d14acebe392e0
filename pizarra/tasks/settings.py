"""The config as it stands. A running supervisor follows edits to it."""

import logging
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from agents.model.access import model_policy
from agents.model.providers import PROVIDERS, Provider
from blackboard.board import Board
from blackboard.config import load_config, repo_config
from schemas.config import Backend, Config, TestPolicy
from schemas.errors import PizarraError

log = logging.getLogger("pizarra")


class Settings:
    """`backend` overrides the config's."""

    def __init__(self, board: Board, backend: Backend | None = None) -> None:
        self._board = board
        self._backend = backend
        self._stamp = self._read_stamp()
        self._load()

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.config.backend]

    @property
    def daily_budget(self) -> Decimal:
        return dollars(self.config.daily_budget_usd)

    def refresh(self) -> bool:
        """True if the config changed. A broken edit is reported, and the last good config stays."""
        if (stamp := self._read_stamp()) == self._stamp:
            return False
        self._stamp = stamp
        # The agents were started for one backend; another takes a restart.
        self._backend = self.config.backend
        try:
            self._load()
        except (PizarraError, OSError) as error:
            log.error("%s; the previous settings stay in force", error)
            return False
        return True

    def _load(self) -> None:
        config = load_config(self._board)
        config = replace(config, backend=self._backend or config.backend)
        self.models = model_policy(config)
        self.config = config

    def _read_stamp(self) -> tuple[int, int] | None:
        try:
            found = self._board.config.stat()
        except OSError:
            return None
        return found.st_mtime_ns, found.st_size


def test_policy(config: Config, repo: Path, command: str | None, folder: str = "") -> TestPolicy:
    own = repo_config(config, repo, folder)
    return TestPolicy(
        command=own.test if command is None else command,
        setup=own.setup,
        env=own.env,
        env_file=own.env_file,
        network=own.network,
        parallel=own.test_parallel,
        known_failures=own.known_failures,
        timeout_s=config.test_timeout_s,
        sandbox=config.sandbox,
        unproven_timeout_s=config.unproven_timeout_s
        if own.unproven_timeout_s is None
        else own.unproven_timeout_s,
        fix=own.fix,
        checks=own.checks,
        folder=folder,
    )


def dollars(amount: float) -> Decimal:
    return Decimal(str(amount))
