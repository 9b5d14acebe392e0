"""Finds the files that decide a run's result, whatever they are called.

They are those in which the runner reports tests, and those that the command runs or is configured by."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise

from schemas.outcomes import TestResults
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners.javascript import steps
from workspace.runners.make import MAKEFILES
from workspace.runners.project import package_scripts
from workspace.runners.runner import program_names

# These read the work and judge it, so what they are given is no part of the check.
_READERS = {
    *("grep", "egrep", "rg", "test", "[", "cat", "echo", "printf", "ls", "touch", "wc", "head", "tail"),
    *("ruff", "mypy", "pyright", "flake8", "pylint", "black", "isort", "eslint", "prettier", "tsc", "gofmt"),
    *("py_compile", "compileall", "doctest", "cc", "gcc", "g++", "clang", "rustc", "javac", "shellcheck"),
    "git",
}
_CONFIGURES = ("-c", "-f", "-p", "--config", "--config-file", "--project")
_SHELL_SCRIPT = re.compile(r"(^|/)[^./]+$|\.(sh|bash|zsh|mk)$")
_RECIPE = re.compile(r"^\t[@+-]*(?!.*\bmake\b)(.*)", re.MULTILINE)
_INCLUDE = re.compile(r"^ *[-s]?include[ \t]+([^#\n]*)", re.MULTILINE)

# A tracked file's text, or "" if there is none.
Read = Callable[[str], str]


def files_with_tests(results: TestResults, base: Draft, folder: str) -> set[str]:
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
    if modules:  # unittest names a module from the folder in which it started to look.
        for path in base.files:
            parts = path.split("/")
            for start in range(len(parts)):
                if methods := modules.get("/".join(parts[start:])):
                    tests[path] |= methods
    found = set()
    for path, names in tests.items():
        if path in base.files and not paths.is_test(path) and _is_for_tests(path, base.text(path), names):
            found.add(path)
    return found


def _is_for_tests(path: str, text: str, names: set[str]) -> bool:
    if path.endswith(".py"):
        return not names.isdisjoint(re.findall(r"\bdef (\w+)", text))
    return not (paths.is_document(path) or path.endswith(".rs") or "import.meta.vitest" in text)


def named_by(command: str, read: Read, folder: str = "") -> set[str]:
    """The paths that `command` names, and the scripts that those run in turn. They need not exist.

    Test files are left out: their edits are judged on the diff. So are manifests: see `runner_settings`.
    But that sees only the command, so the makefiles count here when it is a script that runs make."""
    found = set(_named_in(command, read, folder))
    unread = sorted(path for path in found if not _is_makefile(path))
    if re.search(r"\bmake\b", command):
        found = set(unread)
    while unread and len(found) < 1000:
        script = unread.pop()
        if not _SHELL_SCRIPT.search(script):
            continue
        for start in {folder, posixpath.dirname(script)}:
            for path in _named_in(read(script), read, start):
                if _is_makefile(path):
                    found.add(path)
                if path in found or not read(path):
                    continue
                # A script also names the program that it tests.
                if _SHELL_SCRIPT.search(path) or "test" in path or "check" in path:
                    found.add(path)
                    unread.append(path)
    return found


def _is_makefile(path: str) -> bool:
    return posixpath.basename(path) in MAKEFILES


def _named_in(script: str, read: Read, folder: str) -> Iterator[str]:
    scripts = package_scripts(read(posixpath.join(folder, "package.json")))
    for row in script.replace("\\\n", " ").splitlines():
        for words in _commands(" && ".join(steps(row, scripts))):
            names = program_names(words)
            if names[0] in ("cd", "pushd") and len(words) > 1:
                folder = posixpath.join(folder, words[1])
                continue
            yield from _named_in_command(words, read, folder)
            if "make" in names:
                # A file that is named as the goal makes it up to date, and then nothing runs.
                for goal in words[names.index("make") + 1 :]:
                    yield posixpath.join(folder, goal)
                yield from _named_in_makefiles(read, folder)


def _named_in_command(words: list[str], read: Read, folder: str) -> Iterator[str]:
    after_a_reader, after_a_shell = False, False
    for last, word in pairwise(["", *words]):
        after_a_reader |= last in _READERS
        after_a_shell |= last.endswith("sh")
        if after_a_reader and last not in _CONFIGURES:
            continue
        if after_a_shell and re.fullmatch(r"-[a-z]*c", last):
            yield from _named_in(word, read, folder)
            continue
        for spelling in _spellings(word, last):
            path = posixpath.normpath(posixpath.join(folder, spelling))
            if paths.is_manifest(path) or (paths.is_test(path) and not _SHELL_SCRIPT.search(path)):
                continue
            if read(path) or "." in path[1:]:
                yield path


def _named_in_makefiles(read: Read, folder: str) -> Iterator[str]:
    for name in MAKEFILES:
        makefile = posixpath.normpath(posixpath.join(folder, name))
        yield makefile
        for included in " ".join(_INCLUDE.findall(read(makefile))).split():
            yield posixpath.normpath(posixpath.join(folder, included))
        recipes = _RECIPE.findall(read(makefile))
        for path in _named_in("\n".join(recipes), read, folder):
            if read(path) and re.search(r"test|check|\.sh$", path):
                yield path


def _spellings(word: str, last: str) -> list[str]:
    if last in ("-m", "-p") and re.fullmatch(r"[\w.]+", word):
        module = word.replace(".", "/")
        return [word, f"{module}.py", f"{module}/__main__.py"]
    option, _, value = word.rpartition("=")
    if not value or option.startswith("--cov") or last in (">", ">>", "--cov"):
        return []
    return [re.sub(r"^\$(\{?PWD\}?|\(pwd\))/", "", value)]


def _commands(row: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(row.replace("`", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = row.split()
    words: list[str] = []
    for token in [*tokens, ";"]:
        if not re.fullmatch(r"[;&|()]+", token):
            words.append(token)
        elif words:
            yield words
            words = []
