"""Pizarra's private copy of a repository's base commits, and the trees that are built on them."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from msgspec import Struct

from blackboard import atomic
from schemas.outcomes import FileChange
from workspace.git import trees
from workspace.git.command import NO_SETTINGS, GitError, git, line, object_format, records
from workspace.git.repository import git_path, write_commit
from workspace.git.text_diff import as_text

SYMLINK, SUBMODULE = trees.SYMLINK, trees.SUBMODULE
_LIST = ("ls-tree", "-r", "-l", "-z")
_CACHED_BYTES = 200_000
# From this many files on, it is quicker to ask how a tree differs from a known one than to list it.
_MANY_FILES = 1_000
_KEPT_LISTINGS = 8
# Left alone, git maps whole packs, and reads whole files of up to 512 MB.
_LITTLE_MEMORY = (
    "'core.packedGitWindowSize=4m' 'core.packedGitLimit=16m' 'core.bigFileThreshold=8m' "
    "'pack.windowMemory=16m' 'pack.deltaCacheSize=16m'"
)


class Blob(Struct, frozen=True, gc=False):
    mode: str
    id: str
    size: int = 0


Selector = Callable[[str, Blob], bool]


class Store:
    """`work/repos/KEY/` holds the git objects, and whatever else is cached for that repository."""

    def __init__(self, work: Path, repo: Path) -> None:
        self.repo = repo
        self.folder = work / "repos" / sha256(os.fsencode(repo)).hexdigest()[:16]
        self._git_dir = self.folder / "git"
        self.objects = self._git_dir / "objects"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Store) and other.folder == self.folder

    def __hash__(self) -> int:
        return hash(self.folder)

    def run(self, *arguments: str, stdin: bytes = b"", ok: int = 0, **env: str) -> bytes:
        # None of the user's settings: no filter, signing or diff driver may change what is built.
        private = NO_SETTINGS | {"GIT_DIR": str(self._git_dir)}
        private |= {"HOME": os.devnull, "XDG_CONFIG_HOME": os.devnull}
        return git(
            Path(env.get("GIT_WORK_TREE", self.folder)), *arguments, stdin=stdin, env=private | env, ok=ok
        )

    def copy_commit(self, commit: str) -> str:
        """Copies a commit without its history, and returns its tree."""
        marker = self.folder / "bases" / commit
        if not marker.exists():
            atomic.make_folder(self.folder)
            with FileLock(self.folder / "copy.lock"):
                if not marker.exists():
                    self._copy(commit)
                    tree = line(self.run("rev-parse", f"{commit}^{{tree}}"))
                    atomic.replace(marker, tree.encode())
        return marker.read_text()

    def _copy(self, commit: str) -> None:
        if not self._git_dir.exists():
            fresh = tempfile.mkdtemp(dir=self.folder)
            algorithm = object_format(commit)
            git(self.folder, "init", "-q", "--bare", "--template=", f"--object-format={algorithm}", fresh)
            Path(fresh).rename(self._git_dir)
        # Without --missing, a partial clone would go to the network, once for each file that it lacks.
        options = ("--objects", "--no-object-names", "--no-walk", "--missing=print")
        wanted = git(self.repo, "rev-list", *options, commit)
        if b"?" in wanted:
            raise GitError(
                f"{self.repo} lacks some files of the commit {commit[:12]}, as a partial clone does; "
                f"fetch them with `git archive {commit[:12]} > /dev/null`"
            )
        if missing := _missing(self.run("cat-file", "--batch-check", stdin=wanted)):
            self.pack(git_path(self.repo, "objects"), self.objects, "pack", missing)

    def pack(
        self, source: Path, target: Path, name: str, wanted: list[str], *options: str, **env: str
    ) -> None:
        """Copies from one folder of objects to a new pack in another, without holding them in memory."""
        escaped = str(source.absolute()).replace("\\", "\\\\").replace('"', '\\"')
        env["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{escaped}"'  # Unquoted, a colon would end the path.
        env["GIT_OBJECT_DIRECTORY"] = str(target)
        env["GIT_CONFIG_PARAMETERS"] = _LITTLE_MEMORY
        command = ("pack-objects", "-q", "--delta-base-offset", "--non-empty", *options)
        asked = "".join(f"{one}\n" for one in wanted).encode()
        self.run(*command, str(target / "pack" / name), stdin=asked, ok=0, **env)

    def files(self, tree: str) -> Mapping[str, Blob]:
        return _listings.of(self, tree)

    def select(self, tree: str, wanted: Selector) -> Mapping[str, Blob]:
        """The files that are `wanted`. In a large tree, only those that have changed are looked at again."""
        files = candidates = self.files(tree)
        last_tree, last = _selections.get((self, wanted), ("", {}))
        if last_tree and len(files) >= _MANY_FILES and self.has(last_tree):
            names = sorted({*last, *self.written(last_tree, tree)})
            candidates = {path: files[path] for path in names if path in files}
        found = {path: blob for path, blob in candidates.items() if wanted(path, blob)}
        _selections[self, wanted] = (tree, found)
        return found

    def differences(self, old: str, new: str) -> dict[str, trees.Entry | None]:
        """What each path that differs has become, under its exact name."""
        if old == new:
            return {}
        return trees.differences(_remembered(self, "diff-tree", "-r", "-z", old, new))

    def written(self, old: str, new: str) -> list[str]:
        """The paths that are added or changed."""
        return [_shown(path) for path, now in self.differences(old, new).items() if now]

    def added(self, old: str, new: str) -> list[str]:
        had = self.files(old)
        return [path for path, now in self.differences(old, new).items() if now and _shown(path) not in had]

    def some_files(self, tree: str, names: Collection[str]) -> dict[str, Blob]:
        """Those of `names` that are files. It does not list a large tree for the sake of a few."""
        if len(names) > trees.MAX_PATHSPECS:
            files = self.files(tree)
        else:
            files = _parsed(_remembered(self, "--literal-pathspecs", *_LIST, tree, "--", *names))
        return {name: files[name] for name in names if name in files}

    def has(self, tree: str) -> bool:
        if (self.objects / tree[:2] / tree[2:]).exists():
            return True
        return not _missing(self.run("cat-file", "--batch-check", stdin=f"{tree}\n".encode()))

    def read(self, blob: Blob) -> bytes:
        if blob.size > _CACHED_BYTES:
            return self.run("cat-file", "blob", blob.id)
        return _remembered(self, "cat-file", "blob", blob.id)

    def read_all(self, blobs: list[Blob]) -> Iterator[bytes]:
        asked = "".join(f"{blob.id}\n" for blob in blobs).encode()
        output, end = self.run("cat-file", "--batch", "--buffer", stdin=asked), -1
        for blob in blobs:
            start = output.index(b"\n", end + 1) + 1
            end = start + blob.size
            yield output[start:end]

    def write(self, data: bytes, mode: str) -> Blob:
        return Blob(mode, line(self.run("hash-object", "-w", "--stdin", stdin=data)), len(data))

    def edit(self, tree: str, edits: Mapping[str, Blob | None]) -> str:
        """`tree` with these files replaced, or removed where the value is None."""
        entries = {path: trees.Entry(blob.mode, blob.id) if blob else None for path, blob in edits.items()}
        return trees.edited(self.run, tree, entries)

    def apply(self, tree: str, patch: bytes) -> str:
        with self._index(tree) as index:
            self.run("apply", "--cached", "--allow-empty", stdin=patch, GIT_INDEX_FILE=index)
            return line(self.run("write-tree", GIT_INDEX_FILE=index))

    def restore(self, base: str, tree: str, patch: bytes) -> None:
        self.rebuild(self.copy_commit(base), tree, patch)

    def rebuild(self, before: str, tree: str, patch: bytes) -> None:
        """Makes sure that `tree` is here. If `work/` was deleted, it is built again from its patch."""
        if tree != before and not self.has(tree) and self.apply(before, patch) != tree:
            raise GitError(f"the recorded patch does not give the tree {tree}")

    def export(self, tree: str, folder: Path, index: Path) -> None:
        folder.mkdir(parents=True)
        self.run("read-tree", "-u", "--reset", tree, GIT_INDEX_FILE=str(index), GIT_WORK_TREE=str(folder))

    def untracked(self, tree: str, folder: Path) -> list[str]:
        """What `folder` holds beyond `tree`. A folder with nothing tracked in it is one item."""
        with self._index(tree) as index:
            listing = self.run(
                "ls-files", "-z", "--others", "--directory", GIT_INDEX_FILE=index, GIT_WORK_TREE=str(folder)
            )
        return [path.rstrip("/") for path in records(listing)]

    def diff(self, old: str, new: str) -> bytes:
        if old == new:
            return b""
        return _last_patch(self, old, new)

    def text_diff(self, old: str, new: str, *options: str) -> bytes:
        return as_text(self.run("diff-tree", "-p", "--full-index", *options, old, new), self.run)

    def changes(self, old: str, new: str) -> tuple[FileChange, ...]:
        if old == new:
            return ()
        return _counted(_remembered(self, "diff-tree", "-r", "-z", "--numstat", old, new))

    def recounted(self, files: tuple[FileChange, ...], diff: bytes) -> tuple[FileChange, ...]:
        """`files`, with the lines that `diff` shows of those that git calls binary."""
        shown = {file.path: file for file in _counted(self.run("apply", "--numstat", "-z", stdin=diff))}
        return tuple(shown.get(file.path, file) if file.binary else file for file in files)

    def send(self, text: bytes, tree: str, base: str) -> str:
        """Adds the commit `text`, of `tree`, to the user's repository, and returns its id.

        It never brings back a base that the user has pruned."""
        wanted = f"{tree}\n^{base}^{{tree}}\n".encode()
        pack = self.run("pack-objects", "--revs", "--no-sparse", "--stdout", stdin=wanted)
        git(self.repo, "unpack-objects", "-q", stdin=pack)
        commit = write_commit(self.repo, text)
        try:
            git(self.repo, "rev-list", "--quiet", "--objects", commit, "--not", "--all")
        except GitError:
            raise GitError(f"{self.repo} no longer has the history of the base commit {base[:12]}") from None
        return commit

    @contextmanager
    def _index(self, tree: str) -> Iterator[str]:
        folder = tempfile.mkdtemp(prefix="index-", dir=self.folder)
        try:
            self.run("read-tree", tree, GIT_INDEX_FILE=f"{folder}/index")
            yield f"{folder}/index"
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@lru_cache(maxsize=64)
def _remembered(store: Store, *arguments: str) -> bytes:
    """For questions about object ids, whose answers never change."""
    return store.run(*arguments)


@lru_cache(maxsize=1)
def _last_patch(store: Store, old: str, new: str) -> bytes:
    """That of the last edit is also that of the whole change. Patches can be large, so only one is kept."""
    return store.run("diff-tree", "-p", "--binary", old, new)


class _Listings:
    """The files of the trees that this process has used last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[tuple[Store, str], dict[str, Blob]] = {}

    def of(self, store: Store, tree: str) -> dict[str, Blob]:
        with self._lock:
            if (store, tree) in self._kept:
                files = self._kept[store, tree] = self._kept.pop((store, tree))
                return files
            known = [(other, files) for (owner, other), files in self._kept.items() if owner == store]
        if known and len(known[-1][1]) >= _MANY_FILES and store.has(known[-1][0]):
            files = _derived(store, *known[-1], tree)
        else:
            files = _listed(store, tree)
        with self._lock:
            self._kept[store, tree] = files
            if len(self._kept) > _KEPT_LISTINGS:
                del self._kept[next(iter(self._kept))]
        return files


_listings = _Listings()
_selections: dict[tuple[Store, Selector], tuple[str, dict[str, Blob]]] = {}


def _listed(store: Store, tree: str) -> dict[str, Blob]:
    return _parsed(store.run(*_LIST, tree))


def _parsed(listing: bytes) -> dict[str, Blob]:
    found = {}
    for record in records(listing):
        details, _, path = record.partition("\t")
        mode, _, blob, size = details.split()
        found[path] = Blob(mode, blob, int(size) if size.isdigit() else 0)
    return found


def _derived(store: Store, known_tree: str, known: dict[str, Blob], tree: str) -> dict[str, Blob]:
    changes = store.differences(known_tree, tree)
    if any(_shown(path) != path for path in changes):
        return _listed(store, tree)  # Two such names may be shown as one.
    blobs = [entry.id for entry in changes.values() if entry and entry.mode != SUBMODULE]
    answers = store.run("cat-file", "--batch-check=%(objectsize)", stdin="\n".join([*blobs, ""]).encode())
    sizes = dict(zip(blobs, map(int, answers.split()), strict=True))
    files = known.copy()
    for path, entry in changes.items():
        if entry:
            files[path] = Blob(entry.mode, entry.id, sizes.get(entry.id, 0))
        else:
            del files[path]
    if changes.keys() <= known.keys():
        return files
    return dict(sorted(files.items()))


def _shown(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _missing(report: bytes) -> list[str]:
    return [row.split()[0] for row in line(report).splitlines() if row.endswith(" missing")]


def _counted(numstat: bytes) -> tuple[FileChange, ...]:
    files = []
    for row in records(numstat):
        added, removed, path = row.split("\t", 2)
        if added == "-":
            files.append(FileChange(path, 0, 0, binary=True))
        else:
            files.append(FileChange(path, int(added), int(removed)))
    return tuple(files)
