"""The files that git ignores in the user's checkout and that `lend` names. Each run gets copies of them."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec

from blackboard import atomic
from blackboard.home import expanded
from schemas.config import TestPolicy
from schemas.errors import Invalid
from text.secrets import is_secret_file
from workspace.git import paths
from workspace.git.command import git
from workspace.git.store import Store
from workspace.sandbox.environment import SetupFailed
from workspace.sandbox.export import OLD_NS

MAX_FILES, MAX_BYTES = 10_000, 200_000_000
_OLDER_NS = OLD_NS - 86_400 * 10**9
# Installed packages are borrowed or built, and Python's caches hold the sources that they were made from.
_NEVER = {".git", ".venv", "venv", "node_modules", "__pycache__"}


@dataclass(frozen=True)
class Loan:
    """`withheld` match `lend` too, but look like secrets. `stamp` changes when any of the files does."""

    files: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    stamp: str = ""


def loan(store: Store, policy: TestPolicy) -> Loan:
    if not policy.lend:
        return Loan()
    try:
        found = ignored_files(store, policy.lend)
    except Invalid as error:
        raise SetupFailed(f"`lend`: {error}") from None
    if too_much(found):
        limit = f"{MAX_FILES:,} files or {MAX_BYTES // 10**6} MB"
        raise SetupFailed(f"`lend` matches more than {limit} in {store.repo}; narrow its globs")
    states = [(name, state.st_size, state.st_ctime_ns) for name, state in found.items()]
    stamp = sha256(ascii((states, policy.env_file)).encode()).hexdigest()[:24]
    # Reading every file for secrets is too slow to repeat in each run.
    kept = store.folder / "loans" / stamp
    try:
        secret = msgspec.json.decode(kept.read_bytes(), type=list[bool])
    except (FileNotFoundError, msgspec.DecodeError):
        secret = [is_secret(store.repo, name, policy) for name in found]
        atomic.replace(kept, msgspec.json.encode(secret), sync=False)
    withheld = dict(zip(found, secret, strict=True))
    return Loan(
        files=tuple(name for name in found if not withheld[name]),
        withheld=tuple(name for name in found if withheld[name]),
        stamp=stamp,
    )


def copy_files(repo: Path, names: Sequence[str], checkout: Path, lent_folders: Sequence[str]) -> list[str]:
    """Returns those that it copied. Whatever the checkout already has at a path stays."""
    copied, taken = [], tuple(f"{folder}/" for folder in lent_folders)
    for name in names:
        target = checkout / name
        # The change may have put a link on the way, which would lead this copy out of the checkout.
        linked = any((checkout / above).is_symlink() for above in Path(name).parents)
        if linked or name.startswith(taken) or os.path.lexists(target):
            continue
        with suppress(FileNotFoundError, FileExistsError, NotADirectoryError):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repo / name, target)
            # Older than any source, so that `make` builds it again.
            os.utime(target, ns=(_OLDER_NS, _OLDER_NS))
            copied.append(name)
    return copied


def ignored_files(store: Store, globs: Sequence[str]) -> dict[str, os.stat_result]:
    """The ordinary files among those that match. A link could lead anywhere."""
    for glob in globs:
        if glob.startswith(("~/", f"{store.repo}/")) or ".." in glob.split("/"):
            raise Invalid(f"{glob!r} is not a path from the repository's root")
    found = {}
    for name in sorted(paths.matching(globs, set(_listed(store, globs)))):
        with suppress(OSError):
            state = (store.repo / name).lstat()
            if stat.S_ISREG(state.st_mode):
                found[name] = state
    return found


def too_much(files: dict[str, os.stat_result]) -> bool:
    return len(files) > MAX_FILES or sum(state.st_size for state in files.values()) > MAX_BYTES


def _listed(store: Store, globs: Sequence[str]) -> Iterator[str]:
    repo, board = store.repo, store.folder.parents[2].resolve()
    listing = git(repo, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")

    def under(name: str) -> Iterator[str]:
        path = repo / name
        if path.name in _NEVER or path.is_symlink() or path == board:
            return
        if not path.is_dir():
            yield name
        elif _may_hold_a_match(name, globs) and not os.path.lexists(path / "pyvenv.cfg"):
            with suppress(OSError):
                for entry in path.iterdir():
                    yield from under(f"{name}/{entry.name}")

    for name in map(os.fsdecode, listing.split(b"\0")[:-1]):
        if not _NEVER.intersection(name.split("/")) and not (repo / name).is_relative_to(board):
            yield from under(name.rstrip("/"))


def _may_hold_a_match(folder: str, globs: Sequence[str]) -> bool:
    """False saves a walk through a large folder, such as `target`."""
    top = folder.partition("/")[0]
    for glob in globs:
        first = glob.removeprefix("./").removeprefix("/").partition("/")[0]
        if "/" not in glob.rstrip("/") or first == top or set(first) & set("*?[\\"):
            return True
    return False


def is_secret(repo: Path, name: str, policy: TestPolicy) -> bool:
    """Tests, and so models, never get such a file."""
    if policy.env_file:
        env_file = repo / policy.folder / expanded(policy.env_file)
        if (repo / name).resolve() == env_file.resolve():
            return True
    return is_secret_file(repo, name)
