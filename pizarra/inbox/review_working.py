"""A checkout's uncommitted work, as a diff or a snapshot. Neither touches the user's files or index."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pizarra.inbox.review_subject import DIFF_OPTIONS, MAX_BYTES
from workspace.git import repository, snapshots
from workspace.git.command import git, line

_ENCRYPTS = re.compile(r"filter\.([\w-]*(?:crypt|sops)[\w-]*)\.clean")
# As far as git looks for the zero byte that makes a file binary.
_SNIFFED_BYTES = 8_000


def working_diff(repo: Path, head: str | None, board: Path) -> bytes:
    """From `head`, which is None before the first commit, to the files as they are on disk.

    It adds nothing to the repository."""
    settings, scope = _settings_and_scope(repo, board)
    with tempfile.TemporaryDirectory(prefix="pizarra-index-") as folder:
        run_git = partial(git, repo, *settings, env=_stand_ins(repo, Path(folder)) | {"NO_FILTER": ""})
        new = _track_new_files(run_git, scope)
        base = head or line(run_git("hash-object", "-t", "tree", "--stdin"))
        diff = partial(run_git, "diff-index", *DIFF_OPTIONS, "--ignore-submodules=dirty")
        text = b""
        if disguised := _text_called_binary(repo, run_git("diff-index", "--numstat", "-z", base, *scope)):
            text = diff("--text", base, "--", *(f":(literal){path}" for path in disguised))
            scope += [f":(exclude,literal){path}" for path in disguised]
        # With the data of binary files, which the code may need to run, if there is room for it.
        if _size(repo, new) <= MAX_BYTES and len(whole := text + diff("--binary", base, *scope)) <= MAX_BYTES:
            return whole
        return text + diff(base, *scope)


def snapshot(repo: Path, board: Path) -> str:
    """A private commit of the files as they are on disk, or HEAD itself if it has them all."""
    settings, scope = _settings_and_scope(repo, board)
    with tempfile.TemporaryDirectory(prefix="pizarra-index-") as folder:
        env = {"GIT_INDEX_FILE": _stand_ins(repo, Path(folder))["GIT_INDEX_FILE"], "NO_FILTER": ""}
        run_git = partial(git, repo, *settings, env=env)
        _track_new_files(run_git, scope)
        changed = partial(run_git, "diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
        run_git("update-index", "-z", "--force-remove", "--stdin", stdin=changed("--diff-filter=D", *scope))
        run_git("update-index", "-z", "--stdin", stdin=changed(*scope))
        tree = line(run_git("write-tree"))
    head = repository.resolve(repo, "HEAD")
    if head and line(git(repo, "rev-parse", f"{head}^{{tree}}")) == tree:
        return head
    return snapshots.commit_snapshot(repo, tree, head)


def _settings_and_scope(repo: Path, board: Path) -> tuple[list[str], list[str]]:
    filters = repository.filter_settings(repo)
    # Filters are programs, and some write under `.git`. So does a split index.
    settings = ["-c", "core.splitIndex=false", *(f"--config-env={name}=NO_FILTER" for name in filters)]
    return settings, ["--", ".", *_left_out(repo, board.resolve(), filters)]


def _text_called_binary(repo: Path, listing: bytes) -> list[str]:
    """Git takes the word of the `.gitattributes` on disk, which may be part of the change."""
    found = []
    for row in listing.split(b"\0"):
        path = os.fsdecode(row.removeprefix(b"-\t-\t"))
        if row.startswith(b"-\t-\t") and (repo / path).is_file():
            with suppress(OSError), (repo / path).open("rb") as file:
                if b"\0" not in file.read(_SNIFFED_BYTES):
                    found.append(path)
    return found


def _stand_ins(repo: Path, folder: Path) -> dict[str, str]:
    """Has git write to a copy of the index, and to an object store that only reads the user's."""
    index, objects = (
        repo / os.fsdecode(git(repo, "rev-parse", "--git-path", name).removesuffix(b"\n"))
        for name in ("index", "objects")
    )
    with suppress(FileNotFoundError):
        shutil.copy2(index, folder / "index")  # With its time, by which git knows which files to read again.
    (folder / "objects" / "info").mkdir(parents=True)
    (folder / "objects" / "info" / "alternates").write_bytes(os.fsencode(objects))
    return {"GIT_INDEX_FILE": str(folder / "index"), "GIT_OBJECT_DIRECTORY": str(folder / "objects")}


def _left_out(repo: Path, board: Path, filters: list[str]) -> list[str]:
    """What the repository keeps encrypted is in the clear on disk, and must not reach a model."""
    found = [f":(exclude,attr:filter={name[1]})" for name in map(_ENCRYPTS.fullmatch, filters) if name]
    if board != repo and board.is_relative_to(repo):
        found.append(f":(exclude,literal){board.relative_to(repo)}")
    return found


def _track_new_files(run_git: Callable[..., bytes], scope: list[str]) -> list[bytes]:
    """Enters untracked and conflicted files as empty. Git finds them changed, and reads them from disk."""
    untracked = run_git("ls-files", "-z", "--others", "--exclude-standard", *scope).split(b"\0")[:-1]
    # A name that ends in a slash is a repository of its own.
    modes = {path: b"100644" for path in untracked if not path.endswith(b"/")}
    for row in run_git("ls-files", "-z", "--unmerged", *scope).split(b"\0")[:-1]:
        details, _, path = row.partition(b"\t")
        modes[path] = details.split()[0]
    empty = run_git("hash-object", "--stdin").strip()
    rows = b"".join(b"%b %b\t%b\0" % (mode, empty, path) for path, mode in modes.items())
    run_git("update-index", "-z", "--index-info", stdin=rows)
    return list(modes)


def _size(repo: Path, paths: list[bytes]) -> int:
    total = 0
    for path in paths:
        with suppress(OSError):
            total += (repo / os.fsdecode(path)).lstat().st_size
    return total
