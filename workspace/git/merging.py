"""Merges commits one after another, in a throwaway repository, and leaves markers where they conflict."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from workspace.git.command import line
from workspace.git.trial_merge import borrowing

_NOBODY = ("-c", "user.name=Pizarra", "-c", "user.email=pizarra@localhost")
_MARKER = re.compile(r"^(?:<{7,}|>{7,}) .*", re.MULTILINE)
_MOVED_ASIDE = re.compile(r"~(merged-so-far|pizarra_[\w-]+)$")


@dataclass(frozen=True)
class GitMerge:
    """`patch` leads there from the first commit. `notes` are git's words on the conflicts."""

    patch: bytes
    conflicts: tuple[str, ...]
    notes: str


def merge_all(repo: Path, onto: str, commits: Mapping[str, str]) -> GitMerge:
    """`commits` are by the name that their side of a conflict gets."""
    conflicts: list[str] = []
    notes, head = [], onto
    with borrowing(repo) as git:
        for name, commit in commits.items():
            git("update-ref", "refs/heads/merged-so-far", head)
            git("update-ref", f"refs/heads/pizarra/{name}", commit)
            output = git("merge-tree", "-z", "--name-only", "merged-so-far", f"pizarra/{name}", ok=1)
            listing, _, messages = line(output).partition("\0\0")
            tree, *paths = listing.rstrip("\0").split("\0")
            conflicts += paths
            notes += [said for said in messages.split("\0") if said.startswith("CONFLICT") and "\n" in said]
            head = line(git(*_NOBODY, "commit-tree", "-m", name, "-p", head, "-p", commit, tree))
        patch = git("diff-tree", "-p", "--binary", onto, head)
    return GitMerge(patch, tuple(dict.fromkeys(conflicts)), "".join(notes))


def is_moved_aside(path: str) -> bool:
    """Git gives such a name to a file whose own name the other side uses for a folder."""
    return bool(_MOVED_ASIDE.search(path))


def markers(text: str) -> set[str]:
    return set(_MARKER.findall(text))
