"""Runs git without hooks, prompts or the caller's repository variables."""

import errno
import os
import re
import shutil
from pathlib import Path

from schemas.errors import PizarraError
from workspace.process import OverLimit, capture

LIMIT_S, BULK_LIMIT_S = 120.0, 1800.0
# These take time in proportion to the repository.
_BULK = {
    *("add", "checkout-index", "index-pack", "pack-objects", "read-tree", "rev-list", "status"),
    *("merge-tree", "unpack-objects", "--refresh"),
}
_NO_ROOM = re.compile(r"(No space left on device|Dis[ck] quota exceeded|Out of diskspace)$", re.MULTILINE)
_SAFE = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "gc.auto=0")
_DURABLE = "core.fsync=objects,reference"
# How the names of the user's settings start. Git's other variables point it at one repository or program.
_USERS_OWN = (
    *("GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_ATTR_NOSYSTEM", "GIT_CEILING_", "GIT_DISCOVERY_"),
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
)
NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}


class GitError(PizarraError):
    """Git failed; the message is its own."""


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None, ok: int = 0
) -> bytes:
    """Git's output. An exit code of 0 or `ok` is success."""
    command, env = invocation(folder, *arguments, env=env)
    limit_s = BULK_LIMIT_S if _BULK.intersection(arguments) else LIMIT_S
    try:
        done = capture(command, stdin, env, limit_s)
    except OverLimit as error:
        raise GitError(f"git {arguments[0]} was stopped in {folder}: {error}") from None
    except FileNotFoundError:
        raise GitError("git is not installed, or not on PATH") from None
    if done.returncode not in (0, ok):
        said = done.stderr.decode(errors="replace").strip()[-600:] or f"exit code {done.returncode}"
        if _ran_out_of_room(said, folder):
            # Not a GitError, which callers take to be the repository's own answer.
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
        raise GitError(f"git {arguments[0]} failed in {folder}: {said}")
    return done.stdout


def invocation(folder: Path, *arguments: str, env: dict[str, str] | None) -> tuple[list[str], dict[str, str]]:
    """The command line and the whole environment."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_USERS_OWN)}
    fixed = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    settings = [word for setting in (*_SAFE, _DURABLE) for word in ("-c", setting)]
    command = ["git", "--no-replace-objects", "-C", str(folder), *settings, *arguments]
    return command, inherited | fixed | (env or {})


def _ran_out_of_room(said: str, folder: Path) -> bool:
    if _NO_ROOM.search(said):
        return True
    # Git often says that it could not write, and not why.
    if "unable to write" in said or "couldn't write" in said:
        return shutil.disk_usage(folder).free < 1_000_000
    return False


def object_format(object_id: str) -> str:
    return "sha256" if len(object_id) == 64 else "sha1"


def line(output: bytes) -> str:
    return output.decode(errors="replace").removesuffix("\n")


def records(output: bytes) -> list[str]:
    """The items of a `-z` listing."""
    return output.decode(errors="replace").split("\0")[:-1]
