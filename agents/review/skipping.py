"""The rules that keep a file from review. Whatever they skip is listed in the report."""

import re
from pathlib import PurePosixPath

from agents.review.diff import FileDiff
from agents.review.names import readable
from agents.workspace.git import paths
from agents.workspace.git.text_diff import is_named_as_text
from schemas.errors import Invalid
from schemas.review import Gap

_LOCKS = ("*.lock", "*.lockb", "*.lockfile", "npm-shrinkwrap.json", "packages.lock.json", "Package.resolved")
_GENERATED = (
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.generated.*", "node_modules/", "dist/"),
    *("*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*.pb.go", "*.pb.cc", "*.pb.h", "*.g.dart"),
)
_MARK = re.compile(r"(?i)\s*(#|//|/?\*|<!--|--|;).*(@generated\b|generated\b.*\bdo not (edit|modify))")
_MARK_ROWS = 5
_DECLARED = re.compile(r"(?m)^([^#\s]\S*)[ \t].*?(-?)\blinguist-generated(=false)?")


def rules_for(files: list[FileDiff], attributes: str) -> list[Gap | None]:
    """For each file, the rule that skips it. `attributes` is the base's `.gitattributes`."""
    # A file that is moved under a skipped name is still reviewed: both of its names must match.
    names = {readable(name) for file in files for name in (file.path, file.old_path) if name}
    locks = {*paths.matching(_LOCKS, names), *filter(paths.is_lock, names)}
    declared = [
        ("!" if minus or false else "") + glob for glob, minus, false in _DECLARED.findall(attributes)
    ]
    try:
        generated = set(paths.matching([*_GENERATED, *declared], names))
    except Invalid:
        generated = set(paths.matching(_GENERATED, names))
    return [_rule(file, locks, generated) for file in files]


def _rule(file: FileDiff, locks: set[str], generated: set[str]) -> Gap | None:
    names = {readable(file.path), readable(file.old_path or file.path)}
    if file.only_named:
        return "no_content"
    if file.binary:
        # A name with no suffix is often a script's.
        may_be_code = any(is_named_as_text(name) or not PurePosixPath(name).suffix for name in names)
        return "no_content" if may_be_code and not (file.deleted or names <= locks | generated) else "binary"
    if names <= locks:
        return "lock_file"
    return "generated" if names <= generated or _is_marked(file) else None


def _is_marked(file: FileDiff) -> bool:
    """A mark that this very change adds to an existing file does not count."""
    if not file.hunks or file.hunks[0].new_start > 1:
        return False
    top = file.hunks[0].rows[:_MARK_ROWS]
    return any(_MARK.match(row[1:300]) for row in top if row[0] == " " or file.created or file.deleted)
