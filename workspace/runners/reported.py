"""Finds the files in which a runner reports tests, whatever those files are called."""

import posixpath
import re
from collections import defaultdict

from schemas.outcomes import TestResults
from workspace.git import paths
from workspace.git.draft import Draft


def reported_files(results: TestResults, base: Draft, folder: str) -> set[str]:
    """Source is left out, though a doctest, a linter or a unit test beside the code is reported in it."""
    tests: dict[str, set[str]] = defaultdict(set)
    modules: dict[str, set[str]] = defaultdict(set)
    for file in results.files:
        tests[posixpath.join(folder, file)] = set()
    for name in (*results.passed, *results.failed, *results.skipped):
        place = name.partition("[")[0].split("::")
        dotted = name.split(".")
        if len(place) > 1:
            tests[posixpath.join(folder, place[0])].add(place[-1])
        elif len(dotted) > 2 and dotted[-1].startswith("test"):
            modules["/".join(dotted[:-2]) + ".py"].add(dotted[-1])
    # unittest names a module from the folder in which it started to look.
    for path in base.files if modules else ():
        parts = path.split("/")
        for start in range(len(parts)):
            if methods := modules.get("/".join(parts[start:])):
                tests[path] |= methods
    unlisted = [path for path in tests if path in base.files and not paths.is_test(path)]
    return {path for path in unlisted if _is_for_tests(path, base.text(path), tests[path])}


def _is_for_tests(path: str, text: str, names: set[str]) -> bool:
    if path.endswith(".py"):
        return not names.isdisjoint(re.findall(r"\bdef (\w+)", text))
    return not (paths.is_document(path) or path.endswith(".rs") or "import.meta.vitest" in text)
