"""A tree's files in a folder. It moves from tree to tree, and finds what a run has touched so as to undo it.

It goes by change times, which the system sets at every write, rename, link or new mode, and which no program
can set back. Git's own comparison would miss modes, empty folders and whatever it ignores."""

# ruff: noqa: PTH208 (a Path for each of 50,000 names is too slow)
import os
import posixpath
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import Struct

from blackboard.removal import remove
from workspace.git import history, trees
from workspace.git.command import BULK_LIMIT_S
from workspace.git.store import Store
from workspace.process import run_utility

# The time of every file that is as the base has it, so that no run can tell how old its checkout is.
OLD_NS = 946_684_800 * 10**9
_ENTRIES_IN_A_SEARCH, _FOLDERS_IN_A_SEARCH = 6_000, 400


class Folder(Struct, frozen=True, array_like=True):
    """`identity` tells it from another that was moved to its place, whose files would look untouched."""

    identity: str
    entries: int


class Contents(Struct):
    """The folder holds `tree`, less the paths in `lost`. `times` has those that are not `OLD_NS`."""

    tree: str = ""
    lost: list[str] = []
    folders: dict[str, Folder] = {}
    times: dict[str, int] = {}
    indexed_tree: str = ""
    attached: list[str] = []


@dataclass(frozen=True)
class Touched:
    """`paths` may differ from the tree, with all that lies under them. `lost` are those that it has.

    The empty path stands for everything."""

    paths: frozenset[str]
    lost: frozenset[str]
    folders: frozenset[str] = frozenset()


_EVERYTHING = Touched(frozenset({""}), frozenset({""}))


class Export:
    def __init__(self, store: Store, folder: Path, contents: Contents) -> None:
        self.store, self.folder, self.contents = store, folder, contents
        self.root = folder / "checkout"
        self._stamp_ns = self._clock_offset = 0

    def move_to(self, tree: str, times: Mapping[str, int], *, lasting: bool) -> None:
        """`times` are those of the files and folders that are not to look old."""
        has = self.contents
        changes = self.store.differences(has.tree, tree) if has.tree else {}
        lost = set(has.lost)
        # Attributes decide how every other file is written.
        if not has.tree or any(posixpath.basename(path) == ".gitattributes" for path in changes):
            self._start_anew(tree, lasting=lasting)
        elif changes or lost:
            files = {path: entry for path, entry in changes.items() if entry}
            self._replace({*changes, *lost}, files | trees.files_within(self.store.run, tree, lost))
        has = self.contents
        self._date({path: OLD_NS for path in has.times if path not in times})
        self._date({path: at for path, at in times.items() if has.times.get(path) != at})
        has.tree, has.lost, has.times = tree, [], dict(times)

    def attach(self, base: str, seen_at: Path, ignored: list[str]) -> None:
        """Makes it a repository at `base`, unless it is that already."""
        has, index = self.contents, self.folder / "index"
        base_tree = self.store.copy_commit(base)
        new = sorted(self.store.added(base_tree, has.tree))
        wanted = [base, str(seen_at), *ignored, "", *new]
        if has.attached == wanted:
            return
        if has.indexed_tree != base_tree:
            self.git("read-tree", "--reset", base_tree, index=index)
            has.indexed_tree = base_tree
        self._delete({".git"})
        history.attach(self.store, base, new, self.root, index, seen_at)
        if ignored:
            (self.root / ".git/info").mkdir()
            (self.root / ".git/info/exclude").write_text("".join(f"/{path}\n" for path in ignored))
        self._note(["", *(os.path.relpath(path, self.root) for path, _, _ in os.walk(self.root / ".git"))])
        has.attached = wanted

    def stamp(self) -> None:
        """Whatever happens to it from now on counts as touched."""
        stamp, probe = self.folder / "stamp", self.folder / "probe"
        stamp.touch()
        self._stamp_ns, self._clock_offset = stamp.stat().st_mtime_ns, time.time_ns() - time.monotonic_ns()
        # A file system's clock moves in ticks, and a write in this one would not be later than the stamp.
        probe.touch()
        while probe.stat().st_mtime_ns == self._stamp_ns:
            probe.touch()
            time.sleep(0.0002)

    def touched(self) -> Touched:
        """Only when nothing runs in it any more."""
        # The clocks are read in the other order, so that a pause between them is not taken for a jump.
        if -time.monotonic_ns() + time.time_ns() < self._clock_offset - 1000:
            return _EVERYTHING  # The clock was set back, so a late write may look early.
        try:
            return self._find_touched()
        except OSError:
            return _EVERYTHING

    def sweep(self, touched: Touched) -> bool:
        """Deletes what was touched; the next move brings back the tree's part. False if it cannot."""
        if "" in touched.paths:
            return False
        self._delete(touched.paths)
        if any(os.path.lexists(self.root / path) for path in touched.paths):
            return False
        has = self.contents
        has.lost = sorted(touched.lost - {".git"})
        if ".git" in touched.paths:
            has.attached = []
        self._note(touched.folders)
        return True

    def git(self, *arguments: str, index: Path, stdin: bytes = b"") -> bytes:
        """With the store's settings and an index outside the checkout, whose `.git` a command can edit."""
        here = {"GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(self.root), "GIT_LITERAL_PATHSPECS": "1"}
        return self.store.run(*arguments, stdin=stdin, ok=0, **here)

    def index_of(self, files: Mapping[str, trees.Entry]) -> Path:
        """An index of these files alone. Reading and writing a whole one would take longer than the work."""
        index = self.folder / "partial-index"
        index.unlink(missing_ok=True)
        if files:
            self.git("update-index", "-z", "--index-info", index=index, stdin=trees.index_rows(files))
        return index

    def _start_anew(self, tree: str, *, lasting: bool) -> None:
        index = self.folder / "index"
        remove(self.root)
        index.unlink(missing_ok=True)
        self.store.export(tree, self.root, index)
        self.root.chmod(0o700)
        self.contents = Contents(indexed_tree=tree)
        files = trees.names(self.git("ls-files", "-z", index=index))
        self._note({"", *trees.folders_above(files)})
        self._date(dict.fromkeys(files, OLD_NS))
        if lasting:  # Or each `git status` in it would read every file.
            self.git("update-index", "-q", "--refresh", index=index)

    def _replace(self, paths: set[str], files: Mapping[str, trees.Entry]) -> None:
        self._delete(paths)
        folders = self.contents.folders
        for folder in sorted((trees.folders_above(paths) - {""}) & folders.keys(), key=len, reverse=True):
            with suppress(OSError):  # It is not empty.
                (self.root / folder).rmdir()
                del folders[folder]
        if files:
            self.git("checkout-index", "--all", "--force", index=self.index_of(files))
        self._note(trees.folders_above(files) | (trees.folders_above(paths) & folders.keys()))
        self._date(dict.fromkeys(files, OLD_NS))

    def _delete(self, paths: Collection[str]) -> None:
        folders = self.contents.folders
        for path in paths:
            # Any other way to it could lead through a link.
            above = posixpath.dirname(path)
            if above in folders and not trees.is_within(above, paths):
                remove(self.root / path)
        if not folders.keys().isdisjoint(paths):
            for folder in [folder for folder in folders if trees.is_within(folder, paths)]:
                del folders[folder]

    def _note(self, folders: Iterable[str]) -> None:
        """Records these folders as they are now."""
        for folder in sorted(folders):
            path = f"{self.root}/{folder}".rstrip("/")
            self.contents.folders[folder] = Folder(_identity(path, os.lstat(path)), len(os.listdir(path)))
            self._date({folder: OLD_NS})

    def _date(self, times: Mapping[str, int]) -> None:
        for path, at in times.items():
            if path.rpartition("/")[0] in self.contents.folders:
                with suppress(FileNotFoundError):
                    os.utime(f"{self.root}/{path}", ns=(at, at), follow_symlinks=False)
            self.contents.times.pop(path, None)

    def _find_touched(self) -> Touched:
        known = self.contents.folders
        standing, written_in = self._standing_folders()
        if "" not in standing:
            return _EVERYTHING
        paths = self._newer_entries(standing) - standing.keys()
        paths |= {f for f in known if f not in standing and posixpath.dirname(f) in standing}
        written_in |= {posixpath.dirname(path) for path in paths}
        left = {}
        for folder in written_in:
            there = {name for name in os.listdir(self.root / folder) if _join(folder, name) not in paths}
            if len(there) != known[folder].entries:
                left[folder] = there
        had = trees.read_folders(self.store.run, self.contents.tree, left) if left else {}
        lost = {_join(folder, name) for folder in left for name in had[folder].keys() - left[folder]}
        if any(trees.is_within(path, {".git"}) for path in (*paths, *written_in)):
            paths = {path for path in paths if not path.startswith(".git/")} | {".git"}
            written_in = {folder for folder in written_in if not trees.is_within(folder, {".git"})} | {""}
        return Touched(frozenset(paths | lost), frozenset(lost), frozenset(written_in))

    def _standing_folders(self) -> tuple[dict[str, Folder], set[str]]:
        """The folders that are still the same ones, and those of them whose entries may have changed."""
        standing: dict[str, Folder] = {}
        written_in = set()
        for folder, known in sorted(self.contents.folders.items()):
            if folder and folder.rpartition("/")[0] not in standing:
                continue
            path = f"{self.root}/{folder}".rstrip("/")
            try:
                found = os.lstat(path)
            except FileNotFoundError:
                continue
            if found.st_ctime_ns > self._stamp_ns:
                if not stat.S_ISDIR(found.st_mode) or _identity(path, found) != known.identity:
                    continue
                written_in.add(folder)
            standing[folder] = known
        return standing, written_in

    def _newer_entries(self, folders: Mapping[str, Folder]) -> set[str]:
        """`find` takes half of Python's time for this, and several can run at once."""
        searches: list[list[str]] = [[]]
        entries = 0
        for name, folder in folders.items():
            if entries > _ENTRIES_IN_A_SEARCH or len(searches[-1]) > _FOLDERS_IN_A_SEARCH:
                searches.append([])
                entries = 0
            searches[-1].append(f"{self.root}/{name}".rstrip("/"))
            entries += folder.entries
        search = partial(_newer_than, self.folder / "stamp")
        if len(searches) == 1:
            output = search(searches[0])
        else:
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                output = b"".join(threads.map(search, searches))
        return {path.removeprefix(f"{self.root}/") for path in trees.names(output)}


def _newer_than(stamp: Path, folders: list[str]) -> bytes:
    tests = ("-mindepth", "1", "-maxdepth", "1", "-cnewer", str(stamp))
    return run_utility("find", *folders, *tests, "-print0", limit_s=BULK_LIMIT_S)


def _identity(path: str, found: os.stat_result) -> str:
    attributes = []
    with suppress(AttributeError, OSError):  # Not every system has them.
        attributes = [(name, os.getxattr(path, name)) for name in sorted(os.listxattr(path))]
    return f"{found.st_ino} {found.st_mode} {found.st_gid} {attributes or ''}"


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
