"""Sorts a Python project's steps into installs, chores and tests, and writes them as one command."""

import posixpath
import re
import shlex
from itertools import pairwise

from workspace.runners.declared.candidate import Candidate, Needs
from workspace.runners.declared.steps import UNKNOWN, Step, of_script
from workspace.runners.project import Project

_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_LAUNCHERS = ("uv", "poetry", "pdm", "pipenv")
_INSTALLER = re.compile(r"(pip|uv|poetry|pdm|pipenv|nox|tox(-[\w-]+)?|codecov|coveralls)([<>=~].*)?")
_MODULES = {"pytest": "pytest", "py.test": "pytest", "django-admin": "django", "django-admin.py": "django"}
_TESTS = re.compile(
    r"(python (-\S+ ([^-]\S* )??)*)?("
    r"(-m )?(pytest|unittest|doctest|nose2?|nosetests|trial|twisted\.trial|stestr|green|ward)"
    r"|(-m django|\S*manage\.py|setup\.py) test"
    r"|(-m )?\S*(run_?tests?|load_tests)(\.py)?|(\S*/)?(tests?|test_\w+)\.py"
    r")( |$)"
)
# They install, lint, report or tidy up. Linters become `checks`, which judge only what is new.
_CHORES = frozenset(
    (
        *("pip", "pip3", "uv", "uvx", "poetry", "pdm", "pipenv", "venv", "virtualenv", "tox", "nox"),
        *("coverage", "codecov", "coveralls", "diff-cover", "echo", "printf", "rm", "true", "set", "source"),
        *("ruff", "flake8", "pyflakes", "pycodestyle", "pydocstyle", "pylint", "black", "isort", "mypy"),
        *("pyright", "bandit", "pre-commit", "check-manifest", "twine", "build", ".", "--version", "-V"),
    )
)
_LAUNCHER_VALUES = ("--group", "--only-group", "--extra", "--with", "--python", "-p", "--with-requirements")
_COVERAGE_VALUES = (
    "--source",
    "--include",
    "--omit",
    "--rcfile",
    "--data-file",
    "--concurrency",
    "--context",
)
# Pizarra asks for a report of its own, and coverage with no threshold only takes time.
_REPORT_OPTION = re.compile(r"--(cov|cov-report|cov-config|cov-context|junit-?xml)")
_REPORT_FLAG = re.compile(r"--(cov(-[\w-]+)?|junit-?xml|no-cov-on-fail)(=.*)?")
_JUNIT_OPTION = re.compile(r"--junit-?xml(=.*)?")
_COVERAGE_SETTINGS = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml")
_THRESHOLD = re.compile(r"(?m)^\s*(\w+\.)*fail_under\s*[=:]|--(cov-)?fail-under")
# Each fails if the threshold is missed.
_COVERAGE_REPORTS = ("report", "xml", "html", "json", "lcov")
_SET_FOR_EVERY_RUN = re.compile(
    r"PATH|HOME|CI|TMPDIR|PYTHONDONTWRITEBYTECODE|(FORCE|NO)_COLOR|PY_COLORS|(PIP|UV|POETRY|TOX|CIBW|COVERAGE)_\w+"
)


def candidate(project: Project, source: str, steps: list[Step], needs: Needs) -> Candidate | None:
    """None if the steps run nothing, or something that cannot be worked out."""
    if all(map(is_chore, steps)):
        return None
    commands, folder = [], "."
    has_threshold = _has_threshold(project, steps)
    is_reported = has_threshold and any(_coverage_verb(step) in _COVERAGE_REPORTS for step in steps)
    for step in steps:
        needs += installed_by(step)
        if _coverage_verb(step) in _COVERAGE_REPORTS and UNKNOWN in "".join(step.words):
            continue
        if is_reported and _coverage_verb(step) in ("run", "combine", *_COVERAGE_REPORTS):
            words = _as_coverage(step)
        elif is_chore(step):
            continue
        else:
            words = _plain(step.words)
        if "pytest" in words and has_threshold:
            words = _without_options(words, _JUNIT_OPTION, _JUNIT_OPTION)
        elif "pytest" in words:
            words = _without_options(words, _REPORT_FLAG, _REPORT_OPTION)
        words = _without_unknown_options(words)
        if UNKNOWN in "".join(words) + step.folder:
            return None
        if step.folder != folder:
            commands.append(f"cd {shlex.quote(posixpath.relpath(f'/{step.folder}', f'/{folder}'))}")
            folder = step.folder
        command = " ".join([*_variables(step.env), started(project, words)])
        if command not in commands[-1:]:  # As with and without coverage.
            commands.append(command)
    return Candidate("python", source, " && ".join(commands), needs)


def _has_threshold(project: Project, steps: list[Step]) -> bool:
    """Then coverage is one of the tests."""
    settings = list(_COVERAGE_SETTINGS)
    words = _apart([word for step in steps for word in step.words])
    for option, value in pairwise(words):
        if option in ("--rcfile", "--cov-config"):
            settings.append(posixpath.normpath(value))
    return any(_THRESHOLD.search(text) for text in (*words, *map(project.text, settings)))


def _as_coverage(step: Step) -> list[str]:
    """The step as `python -m coverage ...`, with Python's own options. Empty unless it starts coverage."""
    names = [posixpath.basename(word) for word in step.words]
    if "coverage" not in names:
        return []
    at, options = names.index("coverage"), []
    if _PYTHON.fullmatch(names[0]):
        options = step.words[1 : at - 1]
    return ["python", *options, "-m", "coverage", *step.words[at + 1 :]]


def _coverage_verb(step: Step) -> str:
    for word, verb in pairwise(_as_coverage(step)):
        if word == "coverage":
            return verb
    return ""


def started(project: Project, words: list[str]) -> str:
    """The command, in the project's environment. `.venv/bin` is first on the PATH of every run."""
    if "uv.lock" in project.locks:
        if words[:3] == ["python", "-m", "pytest"]:
            words = words[2:]
        return shlex.join(["uv", "run", *words])
    if words[0] == "python":
        words = ["python3", *words[1:]]
    return shlex.join(words)


def is_test(step: Step) -> bool:
    return not is_chore(step) and bool(_TESTS.match(" ".join(_plain(step.words))))


def is_chore(step: Step) -> bool:
    words = _plain(step.words)
    if words[:2] == ["python", "-m"]:
        words = words[2:]
    elif words[:1] == ["python"]:
        words = words[1:]
    return not words or words[0] in _CHORES


def installed_by(step: Step) -> Needs:
    words = [posixpath.basename(step.words[0]), *step.words[1:]]
    for at in range(min(len(words), 4)):
        if words[at : at + 2] in (["pip", "install"], ["pip3", "install"]):
            return of_pip(words[at + 2 :])
    if words[0] not in _LAUNCHERS:
        return Needs()
    needs = Needs()
    for option, value in zip(_apart(words), _apart(words)[1:], strict=False):
        names = tuple(re.split("[, ]", value))
        if UNKNOWN in value:
            continue
        if option in ("--extra", "--extras", "-E"):
            needs += Needs(extras=names)
        elif option == "--with" and words[0] == "uv":
            needs += Needs(packages=(value,))
        elif option in ("--group", "--with", "-G"):
            needs += Needs(groups=names)
    return needs


def of_pip(arguments: list[str]) -> Needs:
    """What these arguments of `pip install` ask for. Where it comes from is the user's own setting."""
    needs, words = Needs(), iter(_apart(arguments))
    for word in words:
        if word in ("-r", "--requirement", "-c", "--constraint", "--group"):
            value = next(words, UNKNOWN)
            if UNKNOWN in value:
                continue
            if word == "--group":
                needs += Needs(groups=(value,))
            else:
                needs += Needs(packages=("-" + word.lstrip("-")[0], posixpath.normpath(value)))
        elif re.fullmatch(r"-[if]|--(\S+-binary|\S*index-url|find-links|upgrade-strategy|python)", word):
            next(words, None)
        elif own := re.fullmatch(r"\./?\[(.*)\]", word):
            needs += Needs(extras=tuple(re.findall(r"[\w.-]+", own[1])))
        elif re.match(r"\w|\.\.?/\w", word) and UNKNOWN not in word and not _INSTALLER.fullmatch(word):
            needs += Needs(packages=(word,))
    return needs


def _apart(words: list[str]) -> list[str]:
    """With each option apart from its value."""
    found: list[str] = []
    for word in words:
        if joined := re.fullmatch(r"(--[\w-]+)=(.*)", word) or re.fullmatch(r"(-[rce])\s*(.+)", word):
            found += joined.groups()
        else:
            found.append(word)
    return found


def _plain(words: list[str]) -> list[str]:
    """Without what only chooses an environment or measures coverage."""
    if not words:
        return []
    program, arguments = words[0], words[1:]
    if re.search(rf"(env|{UNKNOWN})[^/]*/bin/|^{UNKNOWN}/", program):
        program = posixpath.basename(program)
    if program in _LAUNCHERS and arguments[:1] == ["run"]:
        return _plain(_after_options(arguments[1:], _LAUNCHER_VALUES))
    if program == "coverage" and arguments[:1] == ["run"]:
        return _plain(["python", *_after_options(arguments[1:], _COVERAGE_VALUES)])
    if program in _MODULES:
        return _plain(["python", "-m", _MODULES[program], *arguments])
    if program.endswith(".py"):
        return ["python", program.removeprefix("./"), *arguments]
    if not _PYTHON.fullmatch(program):
        return [program, *arguments]
    if arguments and re.fullmatch(r"-[bBIsu]+m", arguments[0]):
        arguments = ["-m", *arguments[1:]]
    for at in range(len(arguments)):
        if arguments[at : at + 3] == ["-m", "coverage", "run"]:
            return _plain(["python", *arguments[:at], *_after_options(arguments[at + 3 :], _COVERAGE_VALUES)])
    if "--testrunner" in arguments[:-1]:
        at = arguments.index("--testrunner")
        if arguments[at + 1].startswith("xmlrunner."):  # It only writes a report, in place of the names.
            arguments = arguments[:at] + arguments[at + 2 :]
    return ["python", *arguments]


def _after_options(words: list[str], with_values: tuple[str, ...]) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-") and words[at] != "-m":
        if words[at] in with_values:
            at += 1
        at += 1
    return words[at:]


def _without_options(words: list[str], options: re.Pattern[str], with_values: re.Pattern[str]) -> list[str]:
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        is_value = with_values.fullmatch(before) and "=" not in before and not word.startswith("-")
        if not is_value and not options.fullmatch(word):
            kept.append(word)
    return kept


def _without_unknown_options(words: list[str]) -> list[str]:
    kept: list[str] = []
    for word in words:
        if UNKNOWN not in word:
            kept.append(word)
        elif word.startswith("-"):
            continue
        elif kept and re.fullmatch(r"-[nkW]|--(basetemp|durations|color|numprocesses|html)", kept[-1]):
            kept.pop()
        else:
            kept.append(word)
    return kept


def _variables(env: dict[str, str]) -> list[str]:
    found = []
    for name, value in env.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or _SET_FOR_EVERY_RUN.fullmatch(name):
            continue
        # A run's own values of these two make it import the change, and name its tests.
        if name == "PYTHONPATH":
            folders = [posixpath.normpath(one) for one in value.split(":") if UNKNOWN not in one]
            if more := [one for one in folders if one not in (".", "src")]:
                found.append(f'{name}={shlex.quote(":".join(more))}:"$PYTHONPATH"')
        elif UNKNOWN in value:
            continue
        elif name == "PYTEST_ADDOPTS":
            found.append(f'{name}={shlex.quote(value)}" $PYTEST_ADDOPTS"')
        else:
            found.append(f"{name}={shlex.quote(value)}")
    return found


def through_scripts(project: Project, steps: list[Step], outer: tuple[str, ...] = ()) -> list[Step]:
    """With each shell script that starts the tests spelt out, since it may set what they need."""
    found = []
    for step in steps:
        words, inner = _plain(step.words), []
        if words[:1] in (["bash"], ["sh"]):
            words = words[1:]
        path = posixpath.normpath(posixpath.join(step.folder, "".join(words[:1])))
        if path.endswith(".sh") and path in project.files and path not in outer:
            script = of_script(project.text(path), step.env, step.folder)
            inner = through_scripts(project, script, (*outer, path))
        if any(map(is_test, inner)):
            found += inner
        else:
            found.append(step)
    return found


def tests_and_installs(steps: list[Step]) -> list[Step]:
    """For a script that does much else, such as deploying."""
    return [step for step in steps if is_test(step) or installed_by(step) or _coverage_verb(step)]
