"""Reads the names of the tests that a file declares. No code runs for this, so none can hide a test."""

import ast
import re
import warnings
from pathlib import PurePosixPath

from schemas.outcomes import NewTest
from workspace.git import paths
from workspace.git.draft import Draft

_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_TITLE = r"""^\s*(?:it|test)(?:\.(?:only|skip|concurrent))?\(\s*(['"`])(?P<name>[^\n\\$]+?)\1\s*,"""
_DECLARATIONS = {
    ".go": r"^func (?P<name>Test(?!Main\b|[a-z])\w*)\(",
    ".rs": r"^\s*#\[(?:\w+::)?test\]\s*(#\[.*\]\s*)*(?:pub )?(?:async )?fn (?P<name>\w+)",
    ".java": r"^\s*@Test\b.*?\s+(?:public )?void (?P<name>\w+)\(\)",
    ".kt": r"^\s*@Test\s+fun (`)?(?P<name>(?(1)[^`\n]+|\w+))`?\(\)",
    **dict.fromkeys(_JAVASCRIPT, _TITLE),
}
_CMAKE_TEST = re.compile(r"(?im)^add_test\s*\(\s*(?:NAME\s+|(?!NAME\s))([\w.-]+)\s")
_BLOCK_COMMENT = re.compile(r"(?ms)^\s*/\*.*?\*/")
_COLLECTED_BY_FOLDER = re.compile(r"(^|/)(tests/[^/]+\.rs$|__tests__/|test/.*[jt]s$|CMakeLists\.txt$)")


def new_tests(base: Draft, changed: Draft) -> tuple[NewTest, ...]:
    """The tests that the change adds to files that are named as tests are."""
    found = []
    for file in base.store.changes(base.tree(), changed.tree()):
        path = file.path
        if paths.is_test(PurePosixPath(path).name) or _COLLECTED_BY_FOLDER.search(path):
            for name in sorted(_names(path, changed.text(path)) - _names(path, base.text(path))):
                found.append(NewTest(path, name))
    return tuple(found)


def _names(path: str, text: str) -> set[str]:
    """Each test's own name, without its class or group. Names that are made at run time are not found."""
    suffix = PurePosixPath(path).suffix
    if suffix == ".py":
        return _python_names(text)
    if path.endswith("CMakeLists.txt"):
        return set(_CMAKE_TEST.findall(text))  # One that is indented may be for another platform.
    if suffix in (".java", ".kt") and re.search(r"@DisplayName|abstract class|interface ", text):
        return set()  # A report has the title in place of the name, or the class that inherits the test.
    if pattern := _DECLARATIONS.get(suffix):
        return {found["name"] for found in re.finditer(pattern, _BLOCK_COMMENT.sub("", text), re.MULTILINE)}
    return set()


def _python_names(text: str) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return set()
    nodes = list(module.body)
    for node in module.body:
        if isinstance(node, ast.ClassDef):
            nodes += node.body
    names = set()
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            decorators = " ".join(map(ast.dump, node.decorator_list))
            if "fixture" not in decorators:
                names.add(node.name)
    return names
