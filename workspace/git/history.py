"""The history of a base commit, and the `.git` through which a checkout sees it.

It is a copy of what the base reaches and no more: the user's other branches and stash stay out of sight.
Histories hold what they have in common once, as hard links to the same packs. So a pack is cut in two
wherever a later base turns out to fork from the commits in it.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from blackboard import atomic
from workspace.git.command import GitError, git, line, object_format
from workspace.git.refs import independent
from workspace.git.repository import git_path
from workspace.git.store import Store

_CONFIG = """\
[core]
repositoryformatversion = {version}
[extensions]
{extensions}
[user]
name = Pizarra
email = pizarra@localhost
"""
# How the names of packs start. One that is a history's own is never linked into another.
_SHARED, _OWN = "pack", "own"


def copied(store: Store, base: str) -> Path:
    """A folder with the `objects`, `packed-refs` and `shallow` of a repository whose `main` is `base`."""
    folder = store.folder / "histories" / base
    refs = folder / "packed-refs"
    if not refs.exists():
        store.copy_commit(base)
        folder.parent.mkdir(exist_ok=True)
        with FileLock(store.folder / "history.lock"):
            if not refs.exists():
                try:
                    tags = _Histories(store).add_base(base)
                except GitError:  # A partial clone lacks it, or the user has pruned it.
                    tags = ""
                    _copy_base_alone(store, base, folder)
                atomic.replace(refs, os.fsencode(f"{base} refs/heads/main\n{tags}"))
    return folder


def attach(store: Store, base: str, new: list[str], checkout: Path, index: Path, seen_at: Path) -> None:
    """Makes an export a repository at `base`, in which the work so far is uncommitted.

    `index` is that of `base`, which lacks the files `new`. Commands will find the history at `seen_at`."""
    history, git_dir = copied(store, base), checkout / ".git"
    for name in ("objects/info", "refs/heads"):
        (git_dir / name).mkdir(parents=True)
    config = _CONFIG.format(version=0, extensions="")
    if object_format(base) == "sha256":
        config = _CONFIG.format(version=1, extensions="objectformat = sha256")
    (git_dir / "config").write_text(config)
    (git_dir / "HEAD").write_text("ref: refs/heads/main\n")
    (git_dir / "objects/info/alternates").write_text(f"{seen_at}\n")
    for source in (history / "packed-refs", history / "shallow", index):
        with suppress(FileNotFoundError):
            shutil.copy2(source, git_dir / source.name)
    if new:
        _stage_as_empty(store, new, git_dir)


def _stage_as_empty(store: Store, new: list[str], git_dir: Path) -> None:
    """So that `git diff` and `git ls-files` know them. After `git add -N`, `git stash` would fail."""
    objects, index = str(git_dir / "objects"), str(git_dir / "index")
    empty = line(store.run("hash-object", "-w", "--stdin", GIT_OBJECT_DIRECTORY=objects, stdin=b"", ok=0))
    rows = os.fsencode("".join(f"100644 {empty}\t{path}\0" for path in new))
    store.run("update-index", "-z", "--index-info", stdin=rows, ok=0, GIT_INDEX_FILE=index)


def recent_subjects(repo: Path, base: str) -> list[str]:
    options = ("--max-count=12", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s")
    try:
        listing = git(repo, "log", *options, base, "--")
    except GitError:  # The user has pruned the base; the work goes on from our copy, which has no history.
        return []
    return [subject[:120] for subject in listing.decode(errors="replace").splitlines()]


class _Histories:
    """A folder for each base, and for each commit at which bases fork. Only for the holder of the lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._root = store.folder / "histories"
        self._users_objects = git_path(store.repo, "objects")
        self._shallow = git_path(store.repo, "shallow")

    def add_base(self, base: str) -> str:
        """Returns its tags, as the rows of `packed-refs`."""
        shown = "--format=%(objectname) %(refname)"
        tags = os.fsdecode(git(self._store.repo, "for-each-ref", f"--merged={base}", shown, "refs/tags"))
        self._add(base)
        objects = self._root / base / "objects"
        if tags:
            self._pack(self._users_objects, objects, _OWN, [*_ids(tags), f"^{base}"])
        # A partial clone may have fetched some of the base's files after the shared packs were made.
        listing = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", base)
        found = line(self._store.run(*listing, GIT_OBJECT_DIRECTORY=str(objects))).split()
        missing = [name[1:] for name in found if name.startswith("?")]
        if missing:
            self._store.pack(self._store.objects, objects, _OWN, missing)
        return tags

    def _add(self, commit: str) -> None:
        folder = self._root / commit
        if folder.exists():
            return
        holders = self._descendants(commit)
        self._packed_anew(commit, self._users_objects).rename(folder)
        # The one with the fewest packs is the oldest, and cutting it mends those that stand on it.
        for holder in sorted(holders, key=lambda name: len(_packs(self._root / name))):
            if not _packs(folder) <= _packs(self._root / holder):
                with suppress(GitError):  # It only saves room.
                    self._cut(holder)

    def _cut(self, commit: str) -> None:
        """Packs a history again, on those that it now stands on, and swaps its packs wherever they are."""
        folder = self._root / commit
        fresh = self._packed_anew(commit, folder / "objects")
        old, new = _packs(folder), _packs(fresh)
        with suppress(FileNotFoundError):  # Earlier releases kept the tags in the shared packs.
            tips = _ids(os.fsdecode((folder / "packed-refs").read_bytes()))
            if len(tips) > 1:
                self._pack(folder / "objects", folder / "objects", _OWN, [*tips[1:], f"^{commit}"])
        for name in self._known():
            if old <= _packs(self._root / name):
                # In this order, so that it is whole at every moment: a command may be reading it.
                _link_packs(fresh, self._root / name)
                for pack in old - new:
                    for suffix in (".idx", ".rev", ".pack"):
                        _pack_file(self._root / name, pack, suffix).unlink(missing_ok=True)
        shutil.rmtree(fresh)

    def _packed_anew(self, commit: str, source: Path) -> Path:
        """A temporary folder with the history of `commit`. Only what no other history has is packed."""
        forks = self._forks(commit)
        for fork in forks:
            self._add(fork)
        below = [fork for fork in forks if self._is_as_deep(self._root / fork)]
        fresh = _emptied(self._root / ".fresh")
        for fork in below:
            _link_packs(self._root / fork, fresh)
        self._pack(source, fresh / "objects", _SHARED, [commit, *_without(below)])
        if self._shallow.exists():
            shutil.copy(self._shallow, fresh / "shallow")
        return fresh

    def _pack(self, source: Path, target: Path, name: str, revisions: list[str]) -> None:
        # A partial clone gives what it has.
        options = ("--revs", "--missing=allow-any")
        self._store.pack(source, target, name, revisions, *options, GIT_SHALLOW_FILE=str(self._shallow))

    def _forks(self, commit: str) -> list[str]:
        """The newest ancestors of `commit` that other histories hold, those that hold `commit` aside."""
        others = self._known() - self._descendants(commit) - {commit}
        if not others:
            return []
        walked = self._walk("--boundary", [commit, *_without(others)])
        forks = [name[1:] for name in walked if name.startswith("-")]
        if len(forks) > 1:
            return independent(self._store.repo, forks)
        return forks

    def _descendants(self, commit: str) -> set[str]:
        known = self._known()
        if not known:
            return set()
        return known.intersection(self._walk("--ancestry-path", [*known, f"^{commit}"]))

    def _walk(self, option: str, revisions: list[str]) -> list[str]:
        """It passes over the commits that the user has pruned."""
        asked = "".join(f"{revision}\n" for revision in revisions).encode()
        # Or a partial clone would ask its remote for them.
        offline = ("--ignore-missing", "--missing=allow-any")
        return line(git(self._store.repo, "rev-list", option, *offline, "--stdin", stdin=asked)).split()

    def _known(self) -> set[str]:
        return {folder.name for folder in self._root.glob("[!.]*") if self._is_as_deep(folder)}

    def _is_as_deep(self, folder: Path) -> bool:
        """Whether it ends where the user's history now does. A shallow clone can be deepened."""
        return _cut_off_at(folder / "shallow") == _cut_off_at(self._shallow)


def _copy_base_alone(store: Store, base: str, folder: Path) -> None:
    fresh = _emptied(folder.with_name(".fresh"))
    shallow = fresh / "shallow"
    shallow.write_text(f"{base}\n")
    store.pack(store.objects, fresh / "objects", _SHARED, [base], "--revs", GIT_SHALLOW_FILE=str(shallow))
    shutil.rmtree(folder, ignore_errors=True)
    fresh.rename(folder)


def _packs(folder: Path) -> set[str]:
    return {index.stem for index in folder.glob(f"objects/pack/{_SHARED}-*.idx")}


def _pack_file(folder: Path, pack: str, suffix: str) -> Path:
    return folder / "objects" / "pack" / f"{pack}{suffix}"


def _link_packs(source: Path, target: Path) -> None:
    for pack in _packs(source):
        for suffix in (".pack", ".idx"):  # Git finds a pack by its index, so that comes last.
            with suppress(FileExistsError):
                _pack_file(target, pack, suffix).hardlink_to(_pack_file(source, pack, suffix))


def _cut_off_at(shallow: Path) -> set[str]:
    try:
        return set(shallow.read_text().split())
    except FileNotFoundError:
        return set()


def _ids(refs: str) -> list[str]:
    return [row.partition(" ")[0] for row in refs.split("\n") if row]


def _without(commits: Iterable[str]) -> list[str]:
    return [f"^{commit}" for commit in commits]


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "objects" / "pack").mkdir(parents=True)
    return folder
