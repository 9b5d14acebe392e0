"""The ways to test a Python project: what it declares, and then what is customary."""

import configparser
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from workspace.runners.declared import ci, makefile, nox, python_steps, tox
from workspace.runners.declared.candidate import Candidate, Needs
from workspace.runners.declared.python_steps import is_chore, is_test, started, tests_and_installs
from workspace.runners.declared.steps import Step, of_script
from workspace.runners.project import Project

_MAY_MENTION_PYTEST = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
_PYTESTS_FILES = ("conftest.py", "pytest.ini", "pytest.toml")
_PYTESTS_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml")
_RUNNER_SCRIPT = re.compile(r"(tests?/)?run_?tests\.py")
_SCRIPT_TABLES = (
    ("pyproject.toml", "tool", "pdm", "scripts"),
    ("pyproject.toml", "tool", "poe", "tasks"),
    ("pyproject.toml", "tool", "taskipy", "tasks"),
    ("Pipfile", "scripts"),
)
# A declaration may hold anything. Its own tool will say what is wrong with it.
_MALFORMED = (ValueError, TypeError, AttributeError, SyntaxError, RecursionError, configparser.Error)


def candidates(project: Project) -> Iterator[Candidate]:
    for reader in (tox.read, nox.read, _scripts, _make, _ci, _django, _customary):
        with suppress(*_MALFORMED):
            for found in filter(None, reader(project)):
                yield found
                if found.needs:  # Its pins may not install on this Python.
                    yield replace(found, needs=Needs())


def _scripts(project: Project) -> Iterator[Candidate | None]:
    for table in _SCRIPT_TABLES:
        script = project.setting(*table, "test")
        if isinstance(script, dict):
            script = script.get("cmd") or script.get("shell")
        if isinstance(script, str):
            steps = of_script(script.replace("{args}", ""), {})
            if any(map(is_test, steps)):
                yield python_steps.candidate(project, table[0], steps, Needs())


def _make(project: Project) -> Iterator[Candidate | None]:
    """A recipe that only starts a runner is run without make, so that single tests can be picked."""
    rules = makefile.read(project)
    if not rules.target:
        return
    steps = rules.steps(rules.target, set())
    if not any(map(is_test, steps)):
        return
    direct = python_steps.candidate(project, "Makefile", tests_and_installs(steps), Needs())
    if not direct or not all(is_test(step) or is_chore(step) for step in steps):
        yield Candidate("python", "Makefile", f"make {rules.target}")
    yield direct


def _ci(project: Project) -> Iterator[Candidate | None]:
    for job in ci.jobs(project):
        steps = python_steps.through_scripts(project, job.steps)
        if any(map(is_test, steps)):
            yield python_steps.candidate(project, job.file, tests_and_installs(steps), Needs())
            return


def _django(project: Project) -> Iterator[Candidate | None]:
    settings = [text for text in map(project.text, _PYTESTS_SETTINGS) if "pytest" in text]
    if "DJANGO_SETTINGS_MODULE" in "".join(settings) or any(p.endswith("conftest.py") for p in project.files):
        yield from _customary(project)  # pytest sets Django up, and runs tests that Django would not find.
    for path in filter(_RUNNER_SCRIPT.fullmatch, project.files):
        yield Candidate("python", path, started(project, ["python", path]))
    if "django" in project.text("manage.py").lower():
        yield Candidate("python", "manage.py", started(project, ["python", "manage.py", "test"]))
    for path in filter(re.compile(r"[^/]+/manage\.py").fullmatch, project.files):
        # Django looks for tests from the working folder. A manage.py beside few belongs to an example.
        folder = posixpath.dirname(path)
        inside = [test for test in project.python_tests if test.startswith(f"{folder}/")]
        if len(inside) * 2 > len(project.python_tests):
            yield python_steps.candidate(project, path, [Step(["manage.py", "test"], {}, folder)], Needs())
    for path in project.files:
        is_settings = re.fullmatch(r"tests?/(test_)?settings\.py|test_settings\.py", path)
        if is_settings and "INSTALLED_APPS" in project.text(path) and not _needs_pytest(project):
            module = path.removesuffix(".py").replace("/", ".")
            words = ["python", "-m", "django", "test", f"--settings={module}"]
            yield Candidate("python", path, started(project, words))


def _customary(project: Project) -> Iterator[Candidate]:
    if not project.python_tests:
        return
    words = ["python", "-m", "pytest", "-q"]
    if not _needs_pytest(project):
        words = ["python", "-m", "unittest", "-v"]
        folder = posixpath.dirname(project.python_tests[0])
        if folder and f"{folder}/__init__.py" not in project.files:
            words[3:3] = ["discover", "-s", folder]
    yield Candidate("python", "its Python tests", started(project, words))


def _needs_pytest(project: Project) -> bool:
    """It does, unless nothing mentions it and the tests are all unittest's."""
    if any("pytest" in project.text(name) for name in _MAY_MENTION_PYTEST):
        return True
    if any(path.endswith(_PYTESTS_FILES) for path in project.files):
        return True
    for path in project.python_tests[:10]:
        text = project.text(path)
        if "INSTALLED_APPS" not in text and (
            "TestCase" not in text or re.search(r"(?m)^def test|pytest", text)
        ):
            return True
    return False
