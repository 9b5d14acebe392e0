"""A sandboxed checkout of a tree, with its dependencies: the one place in which a model's code runs."""

import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from agents.workspace.git import history, paths
from agents.workspace.git.store import SUBMODULE, Store
from agents.workspace.sandbox import dependencies, environment, ignored, isolation
from agents.workspace.sandbox.process import Finished
from agents.workspace.sandbox.variables import granted_variables, redact
from blackboard import room
from blackboard.board import Board
from blackboard.removal import remove
from schemas.config import TestPolicy

# Some projects force colours, which would then fill most of what a model is shown.
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Sandbox:
    """Makes checkouts under one repository's settings. `owner` starts the name of each one's folder.

    Each is a git repository at the commit `base`, with its history. `foreign`: the trees are a stranger's
    work, so the base alone decides what is installed and which submodules are lent."""

    board: Board
    store: Store
    base: str
    policy: TestPolicy
    owner: str
    check_wanted: Callable[[], None]
    foreign: bool = False

    def for_strangers(self) -> "Sandbox":
        """With none of the repository's grants. What stays is listed, so that a new grant is off too."""
        own = self.policy
        policy = TestPolicy(
            command=own.command,
            setup=own.setup,
            env=(),
            env_file=None,
            network=False,
            parallel=own.parallel,
            known_failures=(),
            timeout_s=own.timeout_s,
            # With no sandbox nothing of a stranger's is run, so there is nothing to require.
            sandbox="off" if own.sandbox == "off" else "auto",
            folder=own.folder,
        )
        return replace(self, policy=policy, foreign=True)

    @property
    def isolates(self) -> bool:
        return isolation.is_sandboxed(self.policy.sandbox)

    @contextmanager
    def checkout(self, tree: str) -> Iterator["Checkout"]:
        """Waits for a free slot, and deletes the checkout afterwards. It may raise SetupFailed."""
        variables = granted_variables(self.policy, self.store.repo)
        prepared = self._prepared(tree)
        folder = self.board.work / "checkouts" / f"{self.owner}.{secrets.token_hex(4)}"
        slots = self.policy.parallel or os.cpu_count() or 1
        with environment.slot(self.store.folder / "tests", slots, self.check_wanted):
            try:
                yield Checkout(self, self._place(tree, folder, prepared, variables))
            finally:
                remove(folder)
        # After the removal: a run that filled the disk has failed, but one that found it full proves nothing.
        room.require(self.board)

    def with_lock_files(self, base: str, tree: str) -> str:
        """`tree`, with the lock files that `setup` writes for its changed manifests."""
        changed = [file.path for file in self.store.changes(base, tree)] if self.policy.setup else []
        if not any(paths.is_manifest(path) or paths.is_lock(path) for path in changed):
            return tree
        try:
            prepared = self._prepared(tree)
        except environment.SetupFailed:
            return tree  # The test run that follows reports it.
        assert prepared
        return environment.with_lock_files(prepared, self.store, tree, self.policy)

    def _prepared(self, tree: str) -> Path | None:
        if not self.policy.setup:
            return None
        if self.foreign:
            base = self.store.copy_commit(self.base)
            if tree == base:
                return None  # The stranger's work is in the base itself.
            tree = base
        return environment.prepared(self.store, tree, self.policy, self.board.root, self.check_wanted)

    def _place(
        self, tree: str, folder: Path, prepared: Path | None, variables: dict[str, str]
    ) -> isolation.Place:
        repo, files = self.store.repo, self.store.files(tree)
        if self.foreign:
            # A new submodule could name any repository that the user keeps, ignored, in the checkout.
            known = self.store.files(self.store.copy_commit(self.base))
            files = {path: blob for path, blob in files.items() if blob.mode != SUBMODULE or path in known}
        self.store.export(tree, folder / "checkout", folder / "index")
        objects = history.copied(self.store, self.base) / "objects"
        seen_at = isolation.HISTORY if self.isolates else objects
        history.attach(self.store, self.base, tree, folder / "checkout", folder / "index", seen_at)
        if prepared:
            lent = environment.copy_outputs(folder / "checkout", prepared)
        else:
            lent = dependencies.borrowed(repo, files, self.policy.folder)
            dependencies.copy_version_files(repo, files, folder / "checkout")
        lent |= dependencies.copy_submodules(repo, files, folder)
        # A folder that the tree has turned into a link would take the loan out of the checkout.
        lent = {name: lent[name] for name in lent if files.keys().isdisjoint(paths.upwards(name)[1:])}
        loan = ignored.loan(self.store, self.policy)
        ignored.copy_files(repo, loan.files, folder / "checkout", list(lent))
        home = self.store.folder / "home" if prepared else None
        return isolation.Place(
            folder,
            repo,
            self.board.root,
            lent,
            home,
            variables,
            self.policy.network,
            history=objects,
            project=self.policy.folder,
            vouched=(self.policy.command or "") if self.foreign else None,
            withheld=loan.withheld,
        )


@dataclass(frozen=True)
class Checkout:
    sandbox: Sandbox
    place: isolation.Place

    def run(self, command: str) -> Finished:
        policy = self.sandbox.policy
        done = isolation.run(command, self.place, policy.sandbox, policy.timeout_s, self.sandbox.check_wanted)
        for folder in (self.place.checkout, self.place.reports):
            with suppress(OSError):
                folder.chmod(0o700)  # The command may have locked us out of what it made.
        return replace(done, output=self.redact(_COLOUR.sub("", done.output)))

    def redact(self, text: str) -> str:
        return redact(text, self.place.variables)

    def secrets_in(self, content: bytes) -> set[str]:
        """The granted variables whose values are in `content`."""
        text = content.decode(errors="replace")
        return {name for name, value in self.place.variables.items() if redact(text, {name: value}) != text}
