"""A sandboxed checkout of a tree, with its dependencies: the one place in which a change's code runs."""

import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from blackboard import room
from blackboard.board import Board
from blackboard.removal import remove
from schemas.config import TestPolicy
from workspace.git import history, paths, refs
from workspace.git.store import SUBMODULE, Store
from workspace.process import Finished
from workspace.sandbox import (
    bubblewrap,
    build_cache,
    dependencies,
    environment,
    homes,
    ignored,
    isolation,
    lfs,
    readable,
    run_images,
    warm,
)
from workspace.sandbox.export import Contents, Export, Touched
from workspace.sandbox.new_packages import private
from workspace.sandbox.services import with_services
from workspace.sandbox.site import RunSite
from workspace.sandbox.variables import granted_variables, redact

# Some projects force colours, which would then fill most of the output.
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class Sandbox:
    """Makes checkouts under one repository's settings. `owner` starts the name of each one's folder.

    Each is a git repository at the commit `base`, with its history. `foreign`: the trees are a stranger's
    work, so the base alone decides what is installed and which submodules are lent.

    `decoys` are ports on the loopback at which a run's connections are noted, and go nowhere."""

    board: Board
    store: Store
    base: str
    policy: TestPolicy
    owner: str
    check_wanted: Callable[[], None]
    foreign: bool = False
    decoys: tuple[int, ...] = ()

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
            registries=own.registries,  # They are for `setup`, which runs on the base alone.
            limits=own.limits,
            services=own.services,  # They are the run's own, and lead to nothing of the user's.
            prepare=own.prepare,
        )
        return replace(self, policy=policy, foreign=True)

    @property
    def isolates(self) -> bool:
        return isolation.is_sandboxed(self.policy.sandbox)

    @property
    def way(self) -> isolation.Way:
        return isolation.way(self.policy.sandbox)

    @property
    def has_mounts(self) -> bool:
        """Then a checkout has the same path in every run, and its processes have a namespace."""
        return self.way == "bubblewrap"

    @contextmanager
    def checkout(self, tree: str, *, users_command: bool = False) -> Iterator["Checkout"]:
        """For one run. It waits for a free slot, and may raise SetupFailed.

        `users_command`: the user chose what will run, so on the user's own commit it may fill the caches."""
        variables = granted_variables(self.policy, self.store.repo)
        prepared, added = self._prepared(tree), self._private(tree)
        folder = self.board.work / "checkouts" / f"{self.owner}.{secrets.token_hex(4)}"
        slots = self.policy.parallel or os.cpu_count() or 1
        with environment.slot(self.store.folder / "tests", slots, self.check_wanted), ExitStack() as stack:
            stack.callback(remove, folder)
            loan = ignored.loan(self.store, self.policy)
            builds = stack.enter_context(self._builds(tree, folder, variables, loan, users_command))
            export = self._export(tree, folder, builds, prepared)
            checkout = self._furnished(export, prepared, added, variables, loan, builds, users_command)
            yield checkout
            checkout.put_away()
        # After the sweep: a run that filled the disk has failed, but one that found it full proves nothing.
        room.require(self.board)

    def with_lock_files(self, base: str, tree: str) -> str:
        """`tree`, with the lock files that installing its changed manifests writes."""
        changed = [file.path for file in self.store.changes(base, tree)]
        if not any(paths.is_manifest(path) or paths.is_lock(path) for path in changed):
            return tree
        try:
            prepared, added = self._prepared(tree), self._private(tree)
        except environment.SetupFailed:
            return tree  # The test run that follows reports it.
        if added:
            return environment.with_lock_files(added.folder, self.store, tree, added.policy)
        if not prepared:
            return tree
        return environment.with_lock_files(prepared, self.store, tree, self.policy)

    def lfs_content(self, tree: str) -> lfs.Content:
        if self.foreign:  # The base itself may be the stranger's.
            return lfs.Content()
        return lfs.content(self.store, self.store.copy_commit(self.base), tree)

    @property
    def _history(self) -> Path:
        return history.copied(self.store, self.base) / "objects"

    def _prepared(self, tree: str) -> Path | None:
        if not self.policy.setup:
            return None
        if self.foreign:
            base = self.store.copy_commit(self.base)
            if tree == base:
                return None  # The stranger's work is in the base itself.
            tree = base
        board = self.board.root
        return environment.prepared(self.store, self.base, tree, self.policy, board, self.check_wanted)

    def _private(self, tree: str) -> private.Private | None:
        """Borrowed packages cannot serve a change that edits the dependencies."""
        if self.policy.setup or self.foreign:
            return None
        board = self.board.root
        return private.built(self.store, self._own_tree, tree, self.policy, board, self.check_wanted)

    @cached_property
    def _own_tree(self) -> str:
        """The base may hold an earlier task's work, whose packages the user has not installed."""
        return self.store.copy_commit(refs.users_own_part(self.store.repo, self.base) or self.base)

    @contextmanager
    def _builds(
        self, tree: str, folder: Path, variables: dict[str, str], loan: ignored.Loan, users_command: bool
    ) -> Iterator[build_cache.CachedRun | None]:
        """A stranger's code gets none: they may hold the user's other branches, and granted values."""
        store, project = self.store, self.policy.folder
        places = build_cache.places(store.files(tree), project)
        if self.foreign or not places:
            yield None
            return
        outside = readable.stamp(environment.readable_folders(store, self.policy))
        grants = sha256(ascii((variables, loan.stamp + outside, self.way)).encode()).hexdigest()
        on_base = users_command and tree == store.copy_commit(self.base)
        fills = on_base and refs.is_users_own(store.repo, self.base)
        with build_cache.latest(store, project, grants) as cache:
            if cache and build_cache.GO in places and build_cache.misleads_go(store, cache, tree):
                yield build_cache.CachedRun(None, places, grants, fills)
            else:
                yield build_cache.CachedRun(cache, places, grants, fills)
        build_cache.drop_outdated(store, project, folder.parent)

    def _export(
        self, tree: str, folder: Path, builds: build_cache.CachedRun | None, prepared: Path | None
    ) -> Export:
        # Only a namespace makes sure that no process stays behind in a checkout, to write in a later run.
        store, lasting = self.store, self.has_mounts
        if lasting:
            export, history_at = warm.take(store, folder), bubblewrap.HISTORY
        else:
            export, history_at = Export(store, folder, Contents()), self._history
        cache, links = None, []
        if builds:
            cache, links = builds.cache, [path for path in builds.places.values() if path]
        built = environment.source_tree(prepared) if prepared else store.copy_commit(self.base)
        times = build_cache.file_times(store, built, tree, cache, moves=not lasting)
        export.move_to(tree, times, lasting=lasting)
        export.attach(self.base, history_at, links)
        export.stamp()
        return export

    def _furnished(
        self,
        export: Export,
        prepared: Path | None,
        added: private.Private | None,
        variables: dict[str, str],
        loan: ignored.Loan,
        builds: build_cache.CachedRun | None,
        users_command: bool,
    ) -> "Checkout":
        """With what a run needs beyond the tree. The sweep takes all of it away again."""
        repo, folder, tree = self.store.repo, export.folder, export.contents.tree
        files = self.store.select(tree, dependencies.is_landmark)
        home = vouched = None
        if self.foreign or not users_command:
            # A model's command must not bring a file into sight by naming it.
            own = self.policy
            vouched = " ".join(filter(None, (own.command, own.fix, *own.checks)))
        if self.foreign:
            # A new submodule could name any repository that the user keeps, ignored, in the checkout.
            known = self.store.files(self.store.copy_commit(self.base))
            files = {path: blob for path, blob in files.items() if blob.mode != SUBMODULE or path in known}
        if prepared:
            home = homes.of(prepared, self.store)
            placed, lent = environment.copy_outputs(export.root, prepared)
        else:
            lent = dependencies.borrowed(repo, files, self.policy.folder)
            placed = dependencies.copy_version_files(repo, files, export.root)
        if added:
            copied, installed = environment.copy_outputs(export.root, added.folder)
            lent = {name: lent[name] for name in lent if name not in added.replaces} | installed
            placed += copied
        lent |= dependencies.copy_submodules(repo, files, folder)
        # A folder that the tree has turned into a link would take the loan out of the checkout.
        tracked = self.store.files(tree)
        lent = {name: lent[name] for name in lent if not any(up in tracked for up in paths.upwards(name)[1:])}
        placed += ignored.copy_files(repo, loan.files, export.root, list(lent))
        placed += lfs.put_in_place(self.lfs_content(tree), export.root)
        caches = None
        if builds:
            caches, links = builds.lay_out(export, lent, mounted=self.has_mounts)
            placed += links
        place = RunSite(
            folder,
            repo,
            self.board.root,
            lent,
            home,
            variables,
            self.policy.network,
            history=self._history,
            project=self.policy.folder,
            vouched=vouched,
            withheld=loan.withheld,
            builds=caches,
            readable=environment.readable_folders(self.store, self.policy),
            limits=self.policy.limits,
            decoys=self.decoys,
        )
        return Checkout(self, place, export, frozenset(placed), builds)


@dataclass
class Checkout:
    """`placed` are the files that it was given beyond the tree."""

    sandbox: Sandbox
    place: RunSite
    export: Export
    placed: frozenset[str]
    builds: build_cache.CachedRun | None
    _is_quiet: bool = False
    _ran_to_its_end: bool = False

    def run(self, command: str, *, despite_prepare: bool = False) -> Finished:
        policy, check = self.sandbox.policy, self.sandbox.check_wanted
        if policy.services or policy.prepare:
            kept = self.sandbox.store.folder / "services"
            done = with_services.run(
                command, self.place, policy, kept, check, despite_prepare=despite_prepare
            )
        else:
            done = isolation.run(command, self.place, policy.sandbox, policy.timeout_s, check)
        self._is_quiet = self.sandbox.has_mounts and bubblewrap.has_ended(self.place)
        self._ran_to_its_end = done.code is not None and not (done.death or done.unready)
        for folder in (self.place.checkout, self.place.reports, self.place.show):
            with suppress(OSError):
                folder.chmod(0o700)  # The command may have locked us out of what it made.
        images, left_out = run_images.collect(self.place.show, self.redact)
        output = self.redact(_COLOUR.sub("", done.output))
        return replace(done, output=output, images=images, left_out=left_out)

    @cached_property
    def touched(self) -> Touched:
        """What the run may have changed."""
        return self.export.touched()

    def put_away(self) -> None:
        """Keeps what later runs can start from. If that fails, they start from nothing."""
        if self.builds and self.builds.fills and self._ran_to_its_end:
            with suppress(OSError):
                room.require(self.sandbox.board)
                self.builds.publish(self.export, self.place.project)
        with suppress(OSError):
            if self._is_quiet and self.export.sweep(self.touched):
                warm.keep(self.export)

    def redact(self, text: str) -> str:
        return redact(text, self.place.variables)

    def secrets_in(self, content: bytes) -> set[str]:
        """The granted variables whose values are in `content`."""
        text = content.decode(errors="replace")
        return {name for name, value in self.place.variables.items() if redact(text, {name: value}) != text}
