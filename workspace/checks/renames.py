"""Recognises a change that gives new names to files and definitions, and does nothing else."""

import re
from collections.abc import Callable

from workspace.git.draft import Draft

_TOKEN = re.compile(r"\w+|\S")
_DEFINED = re.compile(r"\b(?:def|class|function|fn|func|struct|type|const|interface|enum)\s+(\w+)")


def only_renames(base: Draft, changed: Draft, is_test: Callable[[str], bool]) -> bool:
    """Each name must be defined in the changed files, and be replaced all through them by an unused one."""
    paths = [file.path for file in base.store.changes(base.tree(), changed.tree()) if not is_test(file.path)]
    gone = [path for path in paths if path not in changed.files]
    added = [path for path in paths if path not in base.files]
    edited = [path for path in paths if path in base.files and path in changed.files]
    before = "\n".join(base.text(path) for path in edited + gone)
    after = "\n".join(changed.text(path) for path in edited + added)
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if len(old) != len(new) or len(gone) != len(added):
        return False
    names = {*_DEFINED.findall(before), *re.findall(r"\w+", " ".join(gone))}
    pairs = {(was, now) for was, now in zip(old, new, strict=True) if was != now}
    replaced, fresh = {was for was, _ in pairs}, {now for _, now in pairs}
    is_one_to_one = len(pairs) == len(replaced) == len(fresh)
    is_whole = replaced.isdisjoint(new) and fresh.isdisjoint(old)
    return bool(pairs or gone) and is_one_to_one and is_whole and replaced <= names
