"""What Go and cargo compiled for a repository, kept for its later runs.

Only a run of the user's own command on the user's own commit writes it. Every other run starts from it, and
what that run adds is thrown away, so no change's code can leave anything for another run. A cache is never
changed: a new one is made from a copy, and takes its place by a rename."""

import fcntl
import json
import os
import posixpath
import re
import secrets
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from blackboard import atomic
from blackboard.removal import remove
from workspace.git import paths, trees
from workspace.git.command import BULK_LIMIT_S
from workspace.git.store import Store
from workspace.process import run_utility
from workspace.sandbox import bubblewrap
from workspace.sandbox.export import Export

GO = "go"
_CARGO_KEEPS = {"deps", "build", ".fingerprint", "incremental", "examples"}


class Source(Struct, frozen=True):
    """What a cache was compiled from. `times` are those that the files had, if not the usual old one.

    `grants` stands for the variables and the lent files, which may have found their way into it."""

    tree: str
    times: dict[str, int]
    grants: str
    finished_ns: int


@dataclass(frozen=True)
class BuildCache:
    files: Path
    source: Source


@dataclass(frozen=True)
class CachedRun:
    """How one run uses `cache`. If it `fills`, what it leaves becomes the next one."""

    cache: BuildCache | None
    places: dict[str, str]
    grants: str
    fills: bool

    def lay_out(self, export: Export, lent: Collection[str], *, mounted: bool) -> tuple[Path, list[str]]:
        """The folder to give the run, and the links to it that were put in the checkout."""
        cache, folder = self.cache, export.folder / "builds"
        if cache and mounted and self._can_overlay(cache):
            folder = cache.files
        else:
            _copy(cache, folder)
            for name in self.places:
                (folder / name).mkdir(exist_ok=True)
        links, seen_at = [], bubblewrap.BUILDS if mounted else folder
        for name, path in self.places.items():
            if path and path not in lent and not os.path.lexists(export.root / path):
                # Not a mount, which `cargo clean` could not delete.
                (export.root / path).symlink_to(seen_at / name)
                links.append(path)
        return folder, links

    def _can_overlay(self, cache: BuildCache) -> bool:
        if self.fills or not all((cache.files / name).is_dir() for name in self.places):
            return False
        return bubblewrap.can_overlay(cache.files)

    def publish(self, export: Export, project: str) -> None:
        files, fresh = export.folder / "builds", export.folder / "new-cache"
        for folder in files.iterdir():
            if folder.is_symlink() or not folder.is_dir() or folder.name not in self.places:
                remove(folder)
            elif folder.name == GO:
                _keep_what_go_compiled(folder)
            else:
                _keep_what_cargo_compiled(folder)
        fresh.mkdir()
        files.rename(fresh / "files")
        source = Source(export.contents.tree, export.contents.times, self.grants, time.time_ns())
        (fresh / "source").write_text(json.dumps(msgspec.to_builtins(source)))
        older, home = _versions(export.store, project), _home(export.store, project)
        number = int(older[-1].name.partition("-")[0]) + 1 if older else 0
        home.mkdir(parents=True, exist_ok=True)
        atomic.sync_tree(fresh)  # cargo would believe in a file that a power cut has left empty.
        fresh.rename(home / f"{number:09}-{secrets.token_hex(4)}")


def places(files: Mapping[str, object], project: str) -> dict[str, str]:
    """The cache's folders that this project needs. Each of cargo's has the path that must lead to it."""
    found = {}
    for depth, above in enumerate(paths.upwards(project)):
        if posixpath.join(above, "go.mod") in files or posixpath.join(above, "go.work") in files:
            found[GO] = ""
        if posixpath.join(above, "Cargo.toml") in files:
            found[f"cargo-{depth}"] = posixpath.join(above, "target")
    return found


@contextmanager
def latest(store: Store, project: str, grants: str) -> Iterator[BuildCache | None]:
    """It is not deleted while it is in use."""
    with ExitStack() as stack:
        found = None
        for folder in _versions(store, project)[-1:]:
            with suppress(OSError, ValueError, msgspec.ValidationError):
                record = stack.enter_context((folder / "source").open("rb"))
                fcntl.flock(record, fcntl.LOCK_SH)
                source = msgspec.convert(json.load(record), Source)
                if source.grants == grants and folder.exists() and store.has(source.tree):
                    found = BuildCache(folder / "files", source)
        yield found


def file_times(
    store: Store, built: str, tree: str, cache: BuildCache | None, *, moves: bool
) -> dict[str, int]:
    """Compilers go by a file's time, so one that is not as they last saw it must be newer than their work.

    `built` is the tree that `setup` ran on, or else the base.
    `moves`: the checkout has another path in each run, and cargo does not notice that."""
    changed = set(store.differences(built, tree) if store.has(built) else store.files(tree))
    times, now = {}, time.time_ns()
    if cache:
        times, now = cache.source.times, max(now, cache.source.finished_ns + 1)
        changed |= store.differences(cache.source.tree, tree).keys()
        changed |= _rust_in_doubt(store, cache.source.tree, tree, everything=moves)
    return times | dict.fromkeys(changed | trees.folders_above(changed), now)


def misleads_go(store: Store, cache: BuildCache, tree: str) -> bool:
    """Go watches only a package's own folder, while its C and assembly may include any file."""
    if all(path.endswith((".go", ".md")) for path in store.differences(cache.source.tree, tree)):
        return False
    includes = r'^(import)?[[:space:]]*"C"|^#include'
    return bool(store.run("grep", "-lE", includes, tree, "--", "*.go", "*.s", ok=1))


def _copy(cache: BuildCache | None, target: Path) -> None:
    """Without one, or if it cannot be copied whole, `target` is empty."""
    if cache:
        with suppress(OSError):
            # `cp` keeps hard links, which half of cargo's files are.
            run_utility("cp", "-a", str(cache.files), str(target), limit_s=BULK_LIMIT_S)
            return
        remove(target)
    target.mkdir()


def drop_outdated(store: Store, project: str, by_way_of: Path) -> None:
    """Deletes the earlier caches that no run uses."""
    for folder in _versions(store, project)[:-1]:
        with suppress(OSError), (folder / "source").open("r+b") as record:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove(folder.rename(by_way_of / folder.name))


def _home(store: Store, project: str) -> Path:
    return store.folder / "builds" / sha256(os.fsencode(project)).hexdigest()[:16]


def _versions(store: Store, project: str) -> list[Path]:
    return sorted(_home(store, project).glob("[0-9]*-*"))


def _rust_in_doubt(store: Store, old: str, new: str, *, everything: bool) -> set[str]:
    """A macro or a build script may read files that cargo does not watch, in its crate or outside.

    So any change to data has every crate compiled again, and a source that comes or goes has its own."""
    before, files = store.files(old), store.files(new)

    def crate(path: str) -> str | None:
        for folder in paths.upwards(posixpath.dirname(path)):
            if posixpath.join(folder, "Cargo.toml") in files:
                return folder
        return None

    sources = {path for path in files if path.endswith(".rs")}
    unwatched = store.differences(old, new).keys() - sources.intersection(before)
    if everything or not all(path.endswith(".rs") for path in unwatched):
        return sources
    crates = set(map(crate, unwatched)) - {None}
    if not crates:
        return set()
    return {path for path in sources if crate(path) in crates}


def _keep_what_go_compiled(folder: Path) -> None:
    for path in folder.iterdir():
        if not re.fullmatch(r"[0-9a-f]{2}|trim\.txt", path.name):
            remove(path)
    # As `go clean -testcache` does. Go would repeat a pass without knowing what a test's subprocess reads.
    (folder / "testexpire.txt").write_text(f"{time.time_ns()}\n")


def _keep_what_cargo_compiled(folder: Path, depth: int = 0) -> None:
    """Tests write under `target` too. It holds profiles, and for other platforms folders of profiles."""
    is_profile = depth > 0 and (folder / ".cargo-lock").exists()
    for path in folder.iterdir():
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and not is_profile and depth < 2:
            _keep_what_cargo_compiled(path, depth + 1)
            with suppress(OSError):  # It is not empty.
                path.rmdir()
        elif not (is_profile and path.name in _CARGO_KEEPS) and (depth, path.name) != (0, ".rustc_info.json"):
            remove(path)
