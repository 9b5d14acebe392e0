"""Runs a command on a draft. What it changes is kept where the role may write, and undone elsewhere."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.git import paths
from agents.workspace.git.command import GitError, line, records
from agents.workspace.git.draft import Draft
from agents.workspace.sandbox.checkout import Checkout, Sandbox
from agents.workspace.sandbox.process import Finished
from schemas.errors import Invalid

MAX_KEPT_BYTES = 20_000_000


@dataclass(frozen=True)
class CommandRun:
    """`undone` maps each path to the reason."""

    finished: Finished
    kept: list[str]
    undone: dict[str, str]


def run_on(
    sandbox: Sandbox, draft: Draft, command: str, wanted: Callable[[str], bool] = lambda path: True
) -> CommandRun:
    """`wanted` narrows what is kept, beyond the draft's own rule."""
    with sandbox.checkout(draft.tree()) as checkout:
        placed = set(_listed(checkout, "--others"))
        finished = checkout.run(command)
        try:
            changed = [path for path in _changed(checkout, draft) if path not in placed]
        except GitError as error:
            return CommandRun(finished, [], {".": f"what the command left cannot be read: {error}"})
        undone = {path: why for path in changed if (why := _objection(checkout, draft, path, wanted))}
        kept = [path for path in changed if path not in undone]
        try:
            if kept:
                draft.adopt(_tree_with(checkout, kept))
        except (GitError, Invalid) as error:
            return CommandRun(finished, [], undone | dict.fromkeys(kept, str(error)))
    return CommandRun(finished, kept, undone)


def _changed(checkout: Checkout, draft: Draft) -> list[str]:
    """Files that git ignores are by-products, unless the plan names them."""
    root = checkout.place.checkout
    found = _listed(checkout, "--modified", "--deleted", "--others", "--exclude-standard")
    named = (path for path in draft.writable.named if not path.endswith("/") and path not in draft.files)
    found += [path for path in named if os.path.lexists(root / path)]
    lent = tuple(f"{name}/" for name in checkout.place.lent)
    return sorted({path for path in found if not f"{path}/".startswith(lent)})


def _objection(checkout: Checkout, draft: Draft, path: str, wanted: Callable[[str], bool]) -> str:
    if path not in draft.writable or not wanted(path):
        return "not yours to change"
    file = checkout.place.checkout / path
    try:
        if paths.clean(path) != path:
            return "it is a repository of its own"
        if not file.parent.resolve().is_relative_to(checkout.place.checkout.resolve()):
            return "it lies behind a link"
        found = file.lstat()
        if stat.S_ISLNK(found.st_mode):
            return _link_objection(path, file)
        if stat.S_ISDIR(found.st_mode):
            return "" if path in draft.files else "it is a folder"
        if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_KEPT_BYTES:
            return f"it is not an ordinary file of {MAX_KEPT_BYTES // 10**6} MB or less"
        old = draft.store.read(draft.files[path]) if path in draft.files else b""
        if checkout.secrets_in(file.read_bytes()) - checkout.secrets_in(old):
            return "it holds the value of a granted variable"
    except (FileNotFoundError, NotADirectoryError):
        pass  # It was deleted.
    except (Invalid, OSError, RuntimeError) as error:
        return str(error)
    return ""


def _link_objection(path: str, link: Path) -> str:
    target = os.path.normpath(Path(path).parent / link.readlink())
    return "it is a link out of the repository" if target.split("/")[0] in ("", "..", ".git") else ""


def _tree_with(checkout: Checkout, kept: list[str]) -> str:
    update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
    _git(checkout, *update, stdin="".join(f"{path}\0" for path in kept).encode())
    return line(_git(checkout, "write-tree"))


def _listed(checkout: Checkout, *options: str) -> list[str]:
    lent = [f"--exclude=/{name}" for name in checkout.place.lent]
    return records(_git(checkout, "ls-files", "-z", *options, *lent))


def _git(checkout: Checkout, *arguments: str, stdin: bytes = b"") -> bytes:
    """With the store's settings and an index outside the checkout, whose `.git` a command can edit."""
    here = {"GIT_INDEX_FILE": str(checkout.place.index), "GIT_WORK_TREE": str(checkout.place.checkout)}
    return checkout.sandbox.store.run(*arguments, stdin=stdin, ok=0, **here)
