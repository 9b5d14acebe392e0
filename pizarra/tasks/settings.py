"""The config as it stands. A running supervisor follows edits to it."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from agents.model.access import model_policy
from agents.model.providers import PROVIDERS, Provider
from blackboard import caps, saving
from blackboard.board import Board
from blackboard.config import config_from, read_settings, repo_config
from blackboard.home import expanded
from schemas.config import Backend, Config, ProjectPolicy, RunLimits, TestPolicy
from schemas.errors import PizarraError
from schemas.integration import FolderTest

log = logging.getLogger("pizarra")


class Settings:
    """`backend` overrides the config's."""

    def __init__(self, board: Board, backend: Backend | None = None) -> None:
        self._board = board
        self._backend = backend
        self._stamp = self._read_stamp()
        self._caps_kept = False
        self._load(read_settings(board))

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.config.backend]

    @property
    def daily_budget(self) -> Decimal:
        return dollars(self.config.daily_budget_usd)

    @property
    def held_caps(self) -> str:
        """Says which caps are in force without being in the file. Empty if there are none."""
        if not self._held:
            return ""
        values = ", ".join(f"{name} = {value:g}" for name, value in self._held.items())
        return f"config.toml no longer sets {values}, which still holds; write a higher value to raise a cap"

    def refresh(self) -> None:
        """Follows an edit. Only the supervisor calls it, because it also records the caps in force."""
        stamp = self._read_stamp()
        if stamp != self._stamp and not saving.is_open_for_writing(self._board.config):
            self._stamp = stamp
            self._reload()
        if not self._caps_kept:
            with suppress(PizarraError, OSError):  # As on a full disk; the next round tries again.
                caps.keep(self._board, self.config)
                self._caps_kept = True
                if self.held_caps:
                    log.warning("%s", self.held_caps)

    def _reload(self) -> None:
        # The agents were started for one backend; another takes a restart.
        self._backend = self.config.backend
        try:
            if written := read_settings(self._board):
                self._load(written)
                self._caps_kept = False
            else:
                log.warning("%s is empty or gone; the previous settings stay in force", self._board.config)
        except (PizarraError, OSError) as error:
            log.error("%s; the previous settings stay in force", error)

    def _load(self, written: dict[str, Any]) -> None:
        config = config_from(self._board, written)
        config = replace(config, backend=self._backend or config.backend)
        self.models = model_policy(config)
        self.config = config
        self._held = caps.held(self._board, written)

    def _read_stamp(self) -> saving.Stamp | None:
        try:
            return saving.stamp(self._board.config.stat())
        except OSError:
            return None


def test_policy(
    config: Config, repo: Path, command: str | None, folder: str = "", given: Sequence[FolderTest] = ()
) -> TestPolicy:
    """For a task in `folder`, with the settings of every other project that its work may touch."""
    folders = {other for other, own in given if own is not None}
    for key in config.repos:
        path = expanded(key).resolve()
        if path.is_relative_to(repo):
            folders.add("/".join(path.relative_to(repo).parts))
    others = tuple(
        _policy(config, repo, own_command(given, other), other) for other in sorted(folders - {folder})
    )
    return TestPolicy(**asdict(_policy(config, repo, command, folder)), others=others)


def own_command(given: Sequence[FolderTest], folder: str) -> str | None:
    """What the deliveries from `folder` were tested with, if each had a command of its own."""
    commands = list(dict.fromkeys(own for where, own in given if where == folder))
    if not commands or None in commands:
        return None
    if len(commands) == 1:
        return commands[0]
    return " && ".join(f"({command})" for command in commands if command)


def _policy(config: Config, repo: Path, command: str | None, folder: str) -> ProjectPolicy:
    own = repo_config(config, repo, folder)
    if command is None:
        command = own.test
    unproven_timeout_s = own.unproven_timeout_s
    if unproven_timeout_s is None:
        unproven_timeout_s = config.unproven_timeout_s
    return ProjectPolicy(
        command=command,
        setup=own.setup,
        env=own.env,
        env_file=own.env_file,
        network=own.network,
        parallel=own.test_parallel,
        known_failures=own.known_failures,
        timeout_s=config.test_timeout_s,
        sandbox=config.sandbox,
        unproven_timeout_s=unproven_timeout_s,
        fix=own.fix,
        checks=own.checks,
        folder=folder,
        lend=own.lend,
        protect=own.protect,
        registries=own.registries,
        readable=own.readable,
        limits=RunLimits(config.test_memory_mb, config.test_processes, config.test_disk_mb),
        services=own.services,
        prepare=own.prepare,
    )


def dollars(amount: float) -> Decimal:
    return Decimal(str(amount))
