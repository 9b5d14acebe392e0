"""Finds the files that a test command runs or is configured by. Whoever edits those decides the result."""

import configparser
import json
import posixpath
import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator

from schemas.outcomes import TestResults
from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners import narrowing

# These read the work and judge it, so what they are given is no part of the check.
_READERS = {
    *(
        "grep",
        "egrep",
        "rg",
        "test",
        "[",
        "cat",
        "echo",
        "printf",
        "ls",
        "touch",
        "wc",
        "head",
        "tail",
        "git",
    ),
    *("ruff", "mypy", "pyright", "flake8", "pylint", "black", "isort", "eslint", "prettier", "tsc", "gofmt"),
    *("py_compile", "compileall", "doctest", "cc", "gcc", "g++", "clang", "rustc", "javac", "shellcheck"),
}
_CONFIGURES = ("-c", "-f", "-p", "--config", "--config-file", "--project")
_SHELL_SCRIPT = re.compile(r"(^|/)[^./]+$|\.(sh|bash|zsh|mk)$")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_NODE_SETTINGS = ("jest", "mocha", "ava", "vitest", "c8", "nyc", "tap")

# A tracked file's text, or "" if there is none.
Read = Callable[[str], str]


def named_by(command: str, read: Read, folder: str = "") -> set[str]:
    """The paths that `command` names, and the scripts that those run in turn. They need not exist.

    Test files are left out: their edits are judged on the diff. So are manifests: see `runner_settings`."""
    found = set(_named(command, read, folder))
    unread = sorted(found)
    while unread and len(found) < 1000:
        if _SHELL_SCRIPT.search(script := unread.pop()):
            inner = {
                path
                for start in {folder, posixpath.dirname(script)}
                for path in _named(read(script), read, start)
            }
            # A script also names the program that it tests.
            inner = {
                p
                for p in inner - found
                if read(p) and (_SHELL_SCRIPT.search(p) or re.search("test|check", p))
            }
            found |= inner
            unread += inner
    return found


def runner_settings(path: str, text: str, command: str) -> object:
    """The part of a manifest that says how tests run. The rest of it is free to change."""
    try:
        match posixpath.basename(path):
            case "pyproject.toml":
                return tomllib.loads(text).get("tool", {}).get("pytest") or None
            case "setup.cfg":
                (parser := configparser.RawConfigParser(strict=False)).read_string(text)
                return dict(parser["tool:pytest"]) if "tool:pytest" in parser else None
            case "Cargo.toml":
                return re.findall(r"(?m)^\s*(?:harness|test|doctest|autotests)\s*=\s*false", text) or None
            case "package.json" if text:
                settings = {key: value for key, value in json.loads(text).items() if key in _NODE_SETTINGS}
                steps = narrowing.steps(command, narrowing.scripts(text))
                return (settings, steps) if settings or steps != narrowing.steps(command, {}) else None
            case name if name in _MAKEFILES and re.search(r"\bmake\b", command):
                return text
    except (ValueError, AttributeError, configparser.Error):
        return text
    return None


def _named(text: str, read: Read, folder: str) -> Iterator[str]:
    scripts = narrowing.scripts(read(posixpath.join(folder, "package.json")))
    for row in text.replace("\\\n", " ").splitlines():
        for words in _commands(" && ".join(narrowing.steps(row, scripts))):
            names = [posixpath.basename(word) for word in words]
            if names[0] in ("cd", "pushd") and words[1:]:
                folder = posixpath.join(folder, words[1])
                continue
            reads_from = next(
                (n for n, name in enumerate(names) if name in _READERS and "/" not in words[n]), len(words)
            )
            for number, word in enumerate(words):
                last = words[number - 1] if number else ""
                if number > reads_from and last not in _CONFIGURES:
                    continue
                if re.fullmatch(r"-[a-z]*c", last) and any(name.endswith("sh") for name in names[:number]):
                    yield from _named(word, read, folder)
                    continue
                for path in _spellings(word, last):
                    path = posixpath.normpath(posixpath.join(folder, path))
                    free = paths.is_test(path) and not _SHELL_SCRIPT.search(path)
                    if not (free or paths.is_manifest(path)) and (read(path) or "." in path[1:]):
                        yield path
            if "make" in names:
                for name in _MAKEFILES:
                    recipes = re.findall(
                        r"(?m)^\t[@+-]*(?!.*\bmake\b)(.*)", read(posixpath.join(folder, name))
                    )
                    inner = _named("\n".join(recipes), read, folder)
                    yield from (p for p in inner if read(p) and re.search(r"test|check|\.sh$", p))


def _spellings(word: str, last: str) -> list[str]:
    if last in ("-m", "-p") and re.fullmatch(r"[\w.]+", word):
        module = word.replace(".", "/")
        return [word, f"{module}.py", f"{module}/__main__.py"]
    option, _, value = word.rpartition("=")
    if option.startswith("--cov") or last in (">", ">>", "--cov"):
        return []
    return [re.sub(r"^\$(\{?PWD\}?|\(pwd\))/", "", value)] if value else []


def _commands(row: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(row.replace("`", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:
        tokens = row.split()
    words: list[str] = []
    for token in [*tokens, ";"]:
        if re.fullmatch(r"[;&|()]+", token):
            yield from [words] if words else []
            words = []
        else:
            words.append(token)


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
