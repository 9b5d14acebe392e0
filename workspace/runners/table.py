"""The table of test runners, and what is asked of whichever of them a command starts."""

import configparser
import posixpath
import re
import shlex
from pathlib import Path

from workspace.git.draft import Draft
from workspace.runners import chains, javascript, monorepo
from workspace.runners.ava import Ava
from workspace.runners.cargo import Cargo
from workspace.runners.ctest import CTest
from workspace.runners.django import Django
from workspace.runners.go import Go
from workspace.runners.jest import Jest
from workspace.runners.junit import JUnit
from workspace.runners.jvm import Jvm
from workspace.runners.make import Make
from workspace.runners.mocha import Mocha
from workspace.runners.nextest import Nextest
from workspace.runners.node import Node
from workspace.runners.node_hook import NodeHook
from workspace.runners.npm import Npm
from workspace.runners.others import Others
from workspace.runners.project import Project
from workspace.runners.pytest import Pytest
from workspace.runners.runner import Log, Report, Runner, find
from workspace.runners.unittest import Unittest
from workspace.runners.vitest import Vitest

# Where only one can answer, the first that does wins.
RUNNERS: tuple[Runner, ...] = (
    Nextest(),
    Cargo(),
    Go(),
    Jest(),
    Vitest(),
    Mocha(),
    Node(),
    NodeHook(),
    Ava(),
    Pytest(),
    Django(),
    Unittest(),
    CTest(),
    Jvm(),
    Npm(),
    Make(),
    Others(),
    JUnit(),
)

_MAX_REPORT_BYTES = 100_000_000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Words are split and quoted again, which would change the meaning of these.
_SHELL_SYNTAX = re.compile(r"""[;&|<>`$()\n#*~]|^\s*(\w+=\S*\s+)*\w+=['"]""")
_PYTHON_RUNNER = re.compile(r"\b(pytest|unittest|manage\.py|django)\b")
# After such a step, the paths of the tests are others.
_MOVES = re.compile(r"(^|[\s;({])(cd|pushd)\s")
_INSTALLS = re.compile(r"\s(install|add)\s")
_LINTER = re.compile(
    r"(?:npx |pnpm exec |yarn |uv run |poetry run |\S*python[\d.]* -m )*(?:\S*/)?"
    r"(?:eslint|standard|prettier|biome|oxlint|xo|ruff|flake8|pyflakes|pylint|black|isort|mypy|pyright"
    r"|gofmt|go vet|golangci-lint|staticcheck|cargo fmt|cargo clippy|rubocop|shellcheck"
    r"|(?:make )?lint)(?: [^;|]*)?"
)
# What the shell, the sandbox, Python and uv say, whichever runner they were to start.
_CANNOT_START_LINES = (
    r"^\S*sh: .*not found$",
    r"^bwrap: ",
    r"^\S*python[\d.]*: (No module named|can't open file)",
    r"^error: Failed to spawn",
    # A version manager lacks the pinned tool.
    r"^mise ERROR ",
    r"^\w+env: version .* is not installed",
    r"^No (preset version installed|version is set) for command ",
)


def ask_for_names(command: str, scripts: dict[str, str]) -> str:
    """`command`, made to name each test where that cannot change its result."""
    for runner in RUNNERS:
        if asked := runner.ask_for_names(command, scripts):
            return asked
    return command


def narrow(command: str, targets: list[str], draft: Draft, folder: str = "") -> str:
    """`command` for these test files only, or whole if its runner cannot be narrowed.

    `targets` are from the repository's root, and the command runs in `folder`."""
    prefix = posixpath.join(folder, "")
    own = []
    for target in targets:
        if not target.startswith(prefix):
            return command
        path = target.removeprefix(prefix)
        if path.startswith(("-", "@")):  # It would be taken for an option.
            path = f"./{path}"
        own.append(path)
    if not own:
        return command
    return try_to_narrow(command, own, Project(draft, folder).scripts) or command


def try_to_narrow(command: str, targets: list[str], scripts: dict[str, str]) -> str | None:
    """None if that cannot be done safely."""
    in_scripts = javascript.ScriptRunners(RUNNERS, scripts)
    if in_scripts.recognise(command):
        return in_scripts.narrow(command, targets)
    if "&&" in command:
        return _narrowed_chain(command, targets, scripts)
    words = _plain_words(command)
    if words is None:
        return None
    for runner in RUNNERS:
        if narrowed := runner.narrow(words, targets):
            return shlex.join(narrowed)
    return None


def _narrowed_chain(command: str, targets: list[str], scripts: dict[str, str]) -> str | None:
    """At its last step. The steps before it stay, but for the suites of other languages."""
    *before, last = map(str.strip, command.split("&&"))
    suffixes = {posixpath.splitext(target.partition("::")[0])[1] for target in targets} - {""}
    is_python = bool(_PYTHON_RUNNER.search(last))
    if any((suffix == ".py") != is_python for suffix in suffixes):
        return None
    kept = []
    for step in before:
        if _MOVES.search(step) or step.count("'") % 2 or step.count('"') % 2:
            return None
        if _INSTALLS.search(step) or not try_to_narrow(step, targets, scripts):
            kept.append(step)
        elif bool(_PYTHON_RUNNER.search(step)) == is_python:
            return None  # Either step may be the one for these files.
    narrowed = try_to_narrow(last, targets, scripts)
    return narrowed and " && ".join([*kept, narrowed])


def stop_early(command: str) -> str:
    """`command`, made to end at its first failure where its last step is a runner that can."""
    before, joint, last = command.rpartition("&& ")
    words = _plain_words(last)
    if words is None:
        return command
    for runner in RUNNERS:
        if stopping := runner.stop_early(words):
            return before + joint + shlex.join(stopping)
    return command


def _plain_words(command: str) -> list[str] | None:
    """None unless the command means the same once its words are joined again."""
    if _SHELL_SYNTAX.search(command):
        return None
    try:
        return shlex.split(command)
    except ValueError:
        return None


def without_linters(command: str, scripts: dict[str, str]) -> str:
    """A guess, by their names. Run it before relying on it."""
    steps = javascript.steps(command, scripts)
    kept = [step for step in steps if not _LINTER.fullmatch(step)]
    if not kept or kept == steps:
        return command
    return " && ".join(kept)


def read_report(path: Path, project: Path) -> Report:
    # The code under test wrote this file: it may be a link to a secret, a pipe, or no report at all.
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_REPORT_BYTES:
            return Report()
        for runner in RUNNERS:
            if runner.report_name and path.match(runner.report_name):
                return runner.read_report(path, project)
    except Exception:  # The parsers raise their own errors and those of two XML libraries.
        pass
    return Report()


def read_log(output: str, project: Path) -> Log:
    text = _plain(output)
    for runner in RUNNERS:
        text = runner.tidy(text)
    parts = monorepo.untangled(text)
    log = Log("\n".join(parts), project)
    for part in parts:
        failed_before = log.totals.failed
        for runner in RUNNERS:
            log.totals.add(runner.read_totals(part))
        # One package's known failure must not excuse another's build, or its crash.
        if part is not parts[0] and monorepo.has_failed(part) and log.totals.failed == failed_before:
            log.unnamed_failure = True
    for runner in RUNNERS:
        cases = runner.read_cases(log)
        log.cases += cases
        if not runner.logs_only_failures:
            log.listed += cases
        if _has_line(runner.error_lines + runner.low_coverage_lines, log.text):
            log.unnamed_failure = True
    explained = [_shows_a_failed_test(step, project) for step in monorepo.failed_steps(log.text)]
    # If none is, the runner may tell of its tests only in a report.
    if any(explained) and not all(explained):
        log.unnamed_failure = True
    steps = ["\n".join(monorepo.untangled(step)) for step in chains.failed_steps(text)]
    if len(steps) > 1 and not all(_shows_a_failed_test(step, project) for step in steps):
        log.unnamed_failure = True
    return log


def _shows_a_failed_test(text: str, project: Path) -> bool:
    log = Log(text, project)
    for runner in RUNNERS:
        log.totals.add(runner.read_totals(text))
    if log.totals.failed:
        return True
    return any(case.state == "failed" for runner in RUNNERS for case in runner.read_cases(log))


def misses_coverage(output: str) -> bool:
    text = _plain(output)
    return any(_has_line(runner.low_coverage_lines, text) for runner in RUNNERS)


def could_not_start(output: str) -> bool:
    patterns: tuple[str, ...] = _CANNOT_START_LINES
    for runner in RUNNERS:
        patterns += runner.cannot_start_lines
    return _has_line(patterns, output[-4000:])


def runner_settings(path: str, text: str, command: str) -> object:
    """The part of a manifest that says how tests run. The rest of it is free to change."""
    try:
        return [runner.settings(posixpath.basename(path), text, command) for runner in RUNNERS]
    except (ValueError, AttributeError, configparser.Error):
        return text


def _plain(output: str) -> str:
    """Long lines are cut, which also keeps the patterns linear."""
    return "\n".join(row[:500] for row in _COLOUR.sub("", output).splitlines() if row.strip())


def _has_line(patterns: tuple[str, ...], text: str) -> bool:
    return any(find(pattern, text) for pattern in patterns)
