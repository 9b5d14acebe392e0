"""Finds names that macOS takes for one: it ignores case, and how accents are composed."""

import unicodedata
from collections.abc import Collection

from workspace.git import paths, trees


def collisions(before: Collection[str], after: Collection[str]) -> dict[str, str]:
    """What is wrong with each new file. A name that was there before is the repository's own affair."""
    added = [path for path in after if path not in before]
    if not added:
        return {}
    old = {*before, *trees.folders_above(before)}
    spellings: dict[str, set[str]] = {}
    for name in {*after, *trees.folders_above(after)}:
        spellings.setdefault(_folded(name), set()).add(name)
    found = {}
    for path in added:
        for name in paths.upwards(path):
            twins = spellings[_folded(name)] - {name}
            if twins and name not in old:
                found[path] = (
                    f"{name} and {min(twins)} differ only in case or in Unicode form, so they collide on "
                    "macOS. Use the existing name or a different one, or finish the rename"
                )
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
