"""Tries merges in a throwaway repository that borrows the user's objects.

In the user's own, git would write the results there, and run the merge drivers that its config names."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from agents.workspace.git.command import NO_SETTINGS, git, line

Pair = tuple[str, str]


def merged_trees(repo: Path, pairs: Collection[Pair]) -> dict[Pair, str | None]:
    """The tree that each pair of commits merges to, or None where they conflict."""
    if not pairs:
        return {}
    options = ("--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories")
    asked = "".join(f"{ours} {theirs}\n" for ours, theirs in pairs).encode()
    with borrowing(repo) as scratch_git:
        output = scratch_git("merge-tree", *options, stdin=asked)
    results = (record.split("\0") for record in line(output).split("\0\0")[:-1])
    return {
        pair: tree if clean == "1" else None for pair, (clean, tree, *_) in zip(pairs, results, strict=True)
    }


@contextmanager
def borrowing(repo: Path) -> Iterator[Callable[..., bytes]]:
    """Runs git in the throwaway repository."""
    about = ("--show-object-format", "--path-format=absolute", "--git-common-dir")
    algorithm, _, common = os.fsdecode(git(repo, "rev-parse", *about)).removesuffix("\n").partition("\n")
    with tempfile.TemporaryDirectory(prefix="pizarra-merge-") as scratch:
        git(Path(scratch), "init", "-q", "--bare", "--template=", f"--object-format={algorithm}")
        Path(scratch, "objects/info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
        # The work tree is only read, for its .gitattributes.
        env = {"GIT_DIR": scratch, "GIT_WORK_TREE": str(repo), "GIT_SHALLOW_FILE": f"{common}/shallow"}
        yield partial(git, repo, "-c", "core.fsync=none", env=NO_SETTINGS | env)
