"""Tells an edit that only adds cases to a test file from one that alters what was there."""

import re
from pathlib import PurePosixPath

from agents.workspace.testing.additions import lines

_SNAPSHOT = re.compile(r"(?i)snapshot|golden|expected|approved|baseline|\.(snap|ambr|out|stdout|stderr)$")


def alteration(path: str, old: str, new: str) -> str | None:
    """How the edit alters the existing tests, or None if it only adds to them."""
    # Most changes edit no existing test, and need no parser.
    from agents.workspace.testing.additions import embedding, syntax

    if new == old:
        return None
    suffix = PurePosixPath(path).suffix.lower()
    before, after = syntax.parse(suffix, old), syntax.parse(suffix, new)
    if before and after:
        try:
            return embedding.alteration(before, after)
        except RecursionError:
            return "it is changed, and is nested too deeply to compare"
    if before:
        return "it no longer parses"
    if _SNAPSHOT.search(path):
        return lines.snapshot_alteration(old, new)
    if suffix == ".json":
        return lines.json_alteration(old, new)
    if suffix in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".dat"):
        return lines.rows_alteration(old, new, row=".")
    if suffix in (".yaml", ".yml"):
        return lines.rows_alteration(old, new, row=r"\s*- \w+:|- ")
    return lines.code_alteration(old, new)
