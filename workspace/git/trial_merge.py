"""Tries merges in a throwaway repository that borrows the user's objects.

In the user's own, git would write the results there, and run the merge drivers that its config names."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workspace.git.command import NO_SETTINGS, git, line

# Later than any real commit, because git looks for a merge base from the newest commit back.
_STAND_IN = "commit refs/heads/trial\nmark :1\ncommitter Pizarra <> 4000000000 +0000\ndata 0\n"


class Trial(NamedTuple):
    """A merge of `tip` into `onto`. With `after`, it brings only what `tip` did after that commit."""

    onto: str
    tip: str
    after: str | None = None


def merged_trees(repo: Path, trials: Collection[Trial]) -> dict[Trial, str | None]:
    """The tree that each merges to, or None where it conflicts."""
    if not trials:
        return {}
    options = ("--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories")
    with borrowing(repo) as scratch_git:
        stand_ins = _stand_ins(scratch_git, [trial for trial in trials if trial.after])
        asked = "".join(f"{stand_ins.get(trial, trial.onto)} {trial.tip}\n" for trial in trials)
        output = scratch_git("merge-tree", *options, stdin=asked.encode())
    found: dict[Trial, str | None] = {}
    for trial, record in zip(trials, line(output).split("\0\0")[:-1], strict=True):
        clean, tree, *_ = record.split("\0")
        found[trial] = tree if clean == "1" else None
    return found


def _stand_ins(scratch_git: Callable[..., bytes], trials: list[Trial]) -> dict[Trial, str]:
    """Commits with the files of `onto`, and `after` as one more parent. Git 2.39 takes no merge base."""
    if not trials:
        return {}
    script = "".join(f"{_STAND_IN}from {one.onto}\nmerge {one.after}\n\nget-mark :1\n" for one in trials)
    made = scratch_git("fast-import", "--quiet", "--force", stdin=script.encode())
    return dict(zip(trials, line(made).split(), strict=True))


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
