"""Runs a command on a draft. What it changes is kept where the draft may be written, and undone elsewhere.

A change that would lose earlier work is undone too, since no stash or backup outlasts the command."""

import os
import re
import shlex
import stat
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from schemas.errors import Invalid
from workspace.git import earlier_work, paths, trees
from workspace.git.command import GitError, records
from workspace.git.draft import Draft
from workspace.process import Finished
from workspace.sandbox.checkout import Checkout, Sandbox

MAX_KEPT_BYTES = 20_000_000
_REMOVAL = re.compile(r"(?:^|[;&|(\n])\s*(?:git\s+)?rm\s([^;&|)\n]*)")


@dataclass(frozen=True)
class CommandRun:
    """`undone` maps each path to the reason. `saved` were undone too, for their earlier work's sake.

    `altered` are those of `kept` in which earlier work was changed or removed."""

    finished: Finished
    kept: list[str]
    undone: dict[str, str]
    saved: list[str] = field(default_factory=list)
    altered: list[str] = field(default_factory=list)


def run_on(
    sandbox: Sandbox,
    draft: Draft,
    command: str,
    wanted: Callable[[str], bool] = lambda path: True,
    *,
    discard: Collection[str] = (),
    is_formatter: bool = False,
) -> CommandRun:
    """`wanted` narrows what is kept, beyond the draft's own rule. Earlier work in `discard` may be lost."""
    with sandbox.checkout(draft.tree()) as checkout:
        # It may take a command to find the fault in a migration, or to mend it.
        finished = checkout.run(command, despite_prepare=True)
        if finished.overrun:
            return CommandRun(finished, [], {})  # What it left is unfinished, and may be vast.
        try:
            index, changed = _changed(checkout, draft)
        except GitError as error:
            return CommandRun(finished, [], {".": f"what the command left cannot be read: {error}"})
        kept, undone = [], {}
        for path in changed:
            if objection := _objection(checkout, draft, path, wanted):
                undone[path] = objection
            else:
                kept.append(path)
        if not kept:
            return CommandRun(finished, [], undone)
        try:
            tree = _tree_with(checkout, index, kept)
            lost = earlier_work.losses(draft.store, draft.store.copy_commit(sandbox.base), draft.tree(), tree)
            at_risk = _at_risk(lost, finished, is_formatter)
            if finished.code == 0:
                left = draft.store.some_files(tree, kept)
                at_risk = [path for path in at_risk if path in left or not _asks_to_remove(command, path)]
            saved = _entangled(kept, [path for path in at_risk if not trees.is_within(path, discard)])
            if saved:
                kept = sorted(set(kept) - set(saved))
                tree = _tree_with(checkout, index, kept)
            draft.adopt(tree)
        except (GitError, Invalid) as error:
            return CommandRun(finished, [], undone | dict.fromkeys(kept, str(error)))
    altered = sorted({*lost.wiped, *lost.altered} - set(saved))
    return CommandRun(finished, kept, undone, saved, altered)


def _at_risk(lost: earlier_work.Losses, finished: Finished, is_formatter: bool) -> list[str]:
    """A command that fails may have stopped before the step that was to put the work back."""
    failed = finished.code != 0
    if is_formatter:  # The user chose it to rewrite lines, and many exit with 1 when they have.
        return lost.wiped if failed else []
    if failed:
        return lost.wiped + lost.altered
    return lost.wiped


def _asks_to_remove(command: str, path: str) -> bool:
    """An `rm` that names a file, or a folder that holds it, is as plain a wish as `discard`."""
    for arguments in _REMOVAL.findall(command):
        with suppress(ValueError):  # Its quotes do not close, or it names no file.
            for word in shlex.split(arguments):
                if any(PurePosixPath(place).match(word) for place in paths.upwards(path)):
                    return True
    return False


def _entangled(changed: list[str], files: list[str]) -> list[str]:
    """`files`, and the changes that cannot be kept without them: a file and a folder of the same name."""
    places, above = set(files), trees.folders_above(files)
    return [path for path in changed if trees.is_within(path, places) or path in above]


def _changed(checkout: Checkout, draft: Draft) -> tuple[Path, list[str]]:
    """An index of the files that were touched, and the paths that differ.

    Files that git ignores are by-products, unless the draft names them."""
    export, given = checkout.export, {".git", *checkout.place.lent}
    # What stands in for a tracked file, as Git LFS content does, may be deleted but never replaces it.
    given |= {
        path for path in checkout.placed if path not in draft.files or os.path.lexists(export.root / path)
    }
    touched = sorted(path for path in checkout.touched.paths if not trees.is_within(path, given))
    index = export.index_of(trees.files_within(export.store.run, export.contents.tree, checkout.touched.lost))
    if not touched:
        return index, []
    options = ["--modified", "--deleted", "--others", "--exclude-standard"]
    options += [f"--exclude=/{name}" for name in checkout.place.lent]
    found = []
    for first in range(0, len(touched), trees.MAX_PATHSPECS):
        some = filter(None, touched[first : first + trees.MAX_PATHSPECS])
        found += records(export.git("ls-files", "-z", *options, "--", *some, index=index))
    named = (path for path in draft.writable.named if not path.endswith("/") and path not in draft.files)
    found += [path for path in named if os.path.lexists(export.root / path)]
    return index, sorted({path for path in found if not trees.is_within(path, given)})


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
    if target.split("/")[0] in ("", "..", ".git"):
        return "it is a link out of the repository"
    return ""


def _tree_with(checkout: Checkout, index: Path, kept: list[str]) -> str:
    export, edits = checkout.export, dict[str, trees.Entry | None].fromkeys(kept)
    update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
    export.git(*update, index=index, stdin="".join(f"{path}\0" for path in kept).encode())
    for row in trees.names(export.git("ls-files", "-z", "--stage", index=index)):
        details, _, path = row.partition("\t")
        if path in edits:
            mode, blob, _ = details.split()
            edits[path] = trees.Entry(mode, blob)
    return trees.edited(export.store.run, export.contents.tree, edits)
