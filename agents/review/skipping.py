"""The rules that keep a file from review. Whatever they skip is listed in the report."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from agents.review.diff import FileDiff
from agents.review.names import readable
from schemas.review import Gap
from workspace.git import paths, rules
from workspace.git.command import GitError, git, line
from workspace.git.text_diff import is_named_as_text

_LOCKS = ("*.lock", "*.lockb", "*.lockfile", "npm-shrinkwrap.json", "packages.lock.json", "Package.resolved")
_ATTRIBUTES: dict[str, Gap] = {
    "linguist-generated": "generated",
    "gitlab-generated": "generated",
    "linguist-vendored": "vendored",
}


def rules_for(files: list[FileDiff], repo: Path, base: str, *, from_commits: bool) -> list[Gap | None]:
    """For each file, the rule that skips it. In a diff `from_commits`, content alone made a file binary."""
    edits = [file for file in files if ".gitattributes" in {PurePosixPath(n).name for n in _names(file)}]
    declared: dict[str, Gap] = {}
    # A first commit is its own base, and a diff is often piped in from the branch that holds it.
    if all(_is_yet_to_come(edit, repo, base) for edit in edits):
        names = {name for file in files for name in _names(file)}
        for name, attribute in rules.attributes_set(repo, base, names, _ATTRIBUTES):
            declared.setdefault(name, _ATTRIBUTES[attribute])
    doubts_binary = not from_commits and any(map(_may_call_text_binary, edits))
    return [_rule(file, declared, doubts_binary) for file in files]


def _rule(file: FileDiff, declared: Mapping[str, Gap], doubts_binary: bool) -> Gap | None:
    # A file that is moved under a skipped name is still reviewed: both of its names must match.
    names = _names(file)
    if file.only_named:
        return "no_content"
    if all(map(_is_lock, names)):
        return "lock_file"
    if names <= declared.keys():
        return declared[readable(file.path)]
    if not file.binary:
        return None
    # A name with no suffix is often a script's.
    may_be_code = any(is_named_as_text(name) or not PurePosixPath(name).suffix for name in names)
    if doubts_binary or (may_be_code and not file.deleted):
        return "no_content"
    return "binary"


def _names(file: FileDiff) -> set[str]:
    return {readable(file.path), readable(file.old_path or file.path)}


def _is_lock(name: str) -> bool:
    return paths.is_lock(name) or any(map(PurePosixPath(name).match, _LOCKS))


def _is_yet_to_come(edit: FileDiff, repo: Path, base: str) -> bool:
    """Whether `base` has the file as it was before the edit."""
    asked = f"{base}:{readable(edit.old_path or edit.path)}\n".encode()
    try:
        answer = line(git(repo, "cat-file", "--batch-check", stdin=asked))
    except GitError:  # The path leads out of the repository.
        return False
    if answer.endswith(" missing"):
        return edit.created
    return bool(edit.old_blob) and answer.startswith(edit.old_blob)


def _may_call_text_binary(edit: FileDiff) -> bool:
    rows = (row for hunk in edit.hunks for row in hunk.rows)
    return edit.binary or any(re.match(r"\+.*\s(binary|-diff)\b", row) for row in rows)
