"""Reads the names of the tests that a file declares. No code runs for this, so none can hide a test."""

import ast
import re
import warnings
from pathlib import PurePosixPath

from schemas.outcomes import NewTest
from workspace.git import paths
from workspace.git.draft import Draft

_TITLE = re.compile(r"""^\s*(?:it|test)(?:\.(?:only|skip|concurrent))?\(\s*(['"`])([^\n\\$]+?)\1\s*,""", re.M)
_PATTERNS = {
    ".go": re.compile(r"^func ()(Test(?!Main\b|[a-z])\w*)\(", re.M),
    ".rs": re.compile(r"^\s*#\[(?:\w+::)?test\]\s*(#\[.*\]\s*)*(?:pub )?(?:async )?fn (\w+)", re.M),
} | dict.fromkeys((".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"), _TITLE)


def new_tests(base: Draft, changed: Draft) -> tuple[NewTest, ...]:
    """The tests that the change adds to files that are named as tests are."""
    edited = (file.path for file in base.store.changes(base.tree(), changed.tree()))
    return tuple(
        NewTest(path, name)
        for path in edited
        if paths.is_test(PurePosixPath(path).name)
        or re.search(r"(^|/)(tests/[^/]+\.rs$|__tests__/|test/.*[jt]s$)", path)
        for name in sorted(_declared(path, changed.text(path)) - _declared(path, base.text(path)))
    )


def _declared(path: str, text: str) -> set[str]:
    """Each test's own name, without its class or group. Names that are made at run time are not found."""
    suffix = PurePosixPath(path).suffix
    if suffix == ".py":
        return _python(text)
    if pattern := _PATTERNS.get(suffix):
        return {found[2] for found in pattern.finditer(re.sub(r"(?ms)^\s*/\*.*?\*/", "", text))}
    return set()


def _python(text: str) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return set()
    members = [member for node in module.body if isinstance(node, ast.ClassDef) for member in node.body]
    return {
        node.name
        for node in module.body + members
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.name.startswith("test")
        and not any("fixture" in ast.dump(decorator) for decorator in node.decorator_list)
    }
