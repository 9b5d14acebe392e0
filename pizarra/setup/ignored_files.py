"""Finds which of the user's ignored files the tests need, by running them with and without."""

import os
import posixpath
import re
from collections.abc import Callable

from schemas.config import TestPolicy
from workspace.git import paths
from workspace.git.store import Store
from workspace.sandbox import ignored
from workspace.sandbox.ignored import is_secret

# Caches, editors' files, what earlier runs left, and compiled code, which would not follow a change.
_NO_INPUT = (
    *(".*", "htmlcov", "coverage", "coverage.*", "junit*.xml", "*.egg-info", "*.log", "*~", "*.swp", "*.bak"),
    *("target", "*.pyc", "*.so", "*.o", "*.pyd", "*.dylib", "*.node", "*.class", "*.whl"),
)
_GENERATED = (".generated", ".gen", ".build", ".nuxt", ".svelte-kit")


def candidates(store: Store, policy: TestPolicy) -> list[str]:
    """Globs for the ignored files that may be of use, one for each kind of file under each top folder."""
    everything = ignored.ignored_files(store, ["*"])
    useless = set(paths.matching([*_NO_INPUT, *(f"!{name}" for name in _GENERATED)], everything))
    prefix = posixpath.join(policy.folder, "")
    kinds: dict[tuple[str, str], list[str]] = {}
    for name in everything:
        if name not in useless and name.isprintable() and not _is_private_test(name):
            top = name.removeprefix(prefix).partition("/")[0]
            kinds.setdefault((top, posixpath.splitext(name)[1]), []).append(name)
    globs: list[str] = []
    taken: dict[str, os.stat_result] = {}
    for names in sorted(kinds.values(), key=lambda names: sum(everything[name].st_size for name in names)):
        more = taken | {name: everything[name] for name in names}
        if ignored.too_much(more):
            continue
        taken = more
        safe = [name for name in names if not is_secret(store.repo, name, policy)]
        glob = f"{_literal(posixpath.commonpath(names))}/**/*{_literal(posixpath.splitext(names[0])[1])}"
        if len(safe) > 1 and not glob.startswith("/") and paths.matching([glob], everything) == safe:
            globs.append(glob)
            continue
        for name in safe:
            if "/" not in name:  # It would match at any depth.
                name = f"/{name}"
            globs.append(_literal(name))
    return globs


def fewest(globs: list[str], suffice: Callable[[list[str]], bool]) -> list[str]:
    """Those of `globs` that cannot be done without. All of them together suffice, and none do not."""

    def needed(kept: list[str], among: list[str]) -> list[str]:
        if len(among) == 1:
            return among
        first, second = among[: len(among) // 2], among[len(among) // 2 :]
        if suffice(kept + first):
            return needed(kept, first)
        of_second = needed(kept + first, second)
        if suffice(kept + of_second):
            return of_second
        return needed(kept + of_second, first) + of_second

    return needed([], globs)


def _is_private_test(name: str) -> bool:
    """It would add to the passes, and is no part of the project."""
    file = posixpath.basename(name)
    if paths.is_runner(file):
        return True
    return paths.is_test(file) and bool(re.search(r"\.(py|go|[cm]?[jt]sx?)$", file))


def _literal(path: str) -> str:
    return re.sub(r"[*?\[\]\\]|^[!#]", r"\\\g<0>", path)
