"""Finds the formatters, linters and type checkers that a project's own files say it uses."""

import fnmatch
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from workspace.checks.linting import names_a_file
from workspace.runners.javascript import steps
from workspace.runners.project import Project
from workspace.runners.suite import SuiteRun

_AUTOMATION = (
    *("[Mm]akefile", "[Jj]ustfile", ".github/workflows/*", ".gitlab-ci.yml", ".ci/*"),
    *("tox.ini", "noxfile.py", "pyproject.toml", ".pre-commit-config.yaml"),
)
_RUFF_FILES = ("ruff.toml", ".ruff.toml")
_MODES = {"--fix", "--exit-non-zero-on-fix", "--exit-non-zero-on-format", "--show-fixes", "--check"}
_MODES |= {"--check-only", "--diff", "--install-types", "--non-interactive"}
_SCRIPTS = re.compile(
    r"(lint|format|fmt|prettier|eslint)([:-](fix|check|write))?|fix|type-?check|check[:-](types|format)"
)
_REWRITES = re.compile(r"--(fix|write|apply)\b|\bprettier\b.* -w\b")
_NODE_TOOLS = {
    "eslint": (("eslint.config.*", ".eslintrc*"), "eslint --fix .", "eslint ."),
    "biome": (("biome.json", "biome.jsonc"), "biome check --write .", "biome check ."),
    "prettier": (("prettier.config.*", ".prettierrc*"), "prettier --write .", "prettier --check ."),
}


@dataclass(frozen=True)
class Linter:
    """`codes` are the exit codes with which it reports findings, as opposed to its own failure.

    One that is `presumed` comes with the language, and counts as used only if the base satisfies it."""

    fix: str | None = None
    check: str | None = None
    codes: tuple[int, ...] = (1,)
    presumed: bool = False


def detect_linters(project: Project, test: str) -> list[Linter]:
    """In the order in which their fixes should run. They are started as the test command `test` is.

    With no test command, nothing else would show that the project still builds."""
    run = ""
    if " uv run " in f" {test}" or (not test and "uv.lock" in project.locks):
        run = "uv run "
    found = [*_python(project, run), *_node(project), *_go(project), *_rust(project)]
    if not test and "build" in project.scripts:
        found.append(Linter(check=f"{project.package_manager} run build", codes=()))
    return found


def why_unusable(linter: Linter, tried: SuiteRun, project: Project) -> str | None:
    """Why a command of `linter` is of no use, to judge by its run on the base."""
    if tried.code == 0:
        return None
    if tried.ending == "timeout":
        return "it ran out of time"
    said = " ".join(row.strip() for row in tried.output.strip().splitlines()[-3:])[-300:]
    if tried.ending == "cannot_start":
        return f"it cannot start: {said}"
    if tried.code not in linter.codes or not names_a_file(tried.output, project.draft.files, project.folder):
        return f"it fails with exit code {tried.code}: {said}"
    if linter.presumed:
        return "nothing configures it, and the code is not in its format"
    return None


def _python(project: Project, run: str) -> Iterator[Linter]:
    if not any(path.endswith(".py") for path in project.files):
        return
    hooks = _hooks(project)

    def command(program: str, *hook_ids: str) -> str:
        words = [run + program]
        for name in hook_ids:
            words += map(shlex.quote, hooks.get(name, ()))
        return " ".join(words)

    # ruff, black and isort look for their settings in the folders above too; mypy and flake8 do not.
    if _has(project, *_RUFF_FILES) or _configures(project, "ruff") or hooks.keys() & {"ruff", "ruff-check"}:
        ruff = command("ruff check", "ruff", "ruff-check")
        yield Linter(f"{ruff} --fix .", f"{ruff} .")
    if "isort" in hooks or _configures_isort(project):
        isort = command("isort", "isort")
        yield Linter(f"{isort} .", f"{isort} --check-only .")
    # Many use ruff as a linter alone, and a `[tool.black]` often outlives a move to ruff's formatter.
    if "black" not in hooks and ("ruff-format" in hooks or _formats_with_ruff(project)):
        formatter = command("ruff format", "ruff-format")
        yield Linter(f"{formatter} .", f"{formatter} --check .")
    elif "black" in hooks or _configures(project, "black"):
        black = command("black", "black")
        yield Linter(f"{black} .", f"{black} --check .")
    flake8 = _own_section(project, "flake8", ".flake8", "setup.cfg", "tox.ini")
    if flake8 is not None or "flake8" in hooks:
        yield Linter(check=command("flake8", "flake8") + _flake8_exclusions(flake8 or {}))
    mypy = _own_section(project, "mypy", "mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
    if mypy is not None or "mypy" in hooks:
        yield Linter(check=command("mypy", "mypy") + _mypy_target(project, mypy or {}))


def _configures_isort(project: Project) -> bool:
    if _configures(project, "isort") or _has(project, ".isort.cfg"):
        return True
    return any(_has_section(project, ("setup.cfg", "tox.ini"), name) for name in ("isort", "tool:isort"))


def _formats_with_ruff(project: Project) -> bool:
    if _configures(project, "ruff", "format") or _has_section(project, _RUFF_FILES, "format"):
        return True
    return _automates(project, r"\bruff\W+format\b")


def _flake8_exclusions(settings: dict[str, Any]) -> str:
    """It would read the installed packages, and the option replaces the setting of the same name."""
    listed = settings.get("extend-exclude", settings.get("extend_exclude", ""))
    excluded = [*listed.replace(",", " ").split(), ".venv", "venv", "node_modules"]
    return f" --extend-exclude={shlex.quote(','.join(excluded))}"


def _mypy_target(project: Project, settings: dict[str, Any]) -> str:
    if settings.keys() & {"files", "packages", "modules"}:
        return ""
    if fnmatch.filter(project.files, "src/*.py"):
        return " src"
    return " ."


def _node(project: Project) -> Iterator[Linter]:
    if "package.json" not in project.files:
        return
    fixes, checks = "", ""
    for name in sorted(filter(_SCRIPTS.fullmatch, project.scripts), key=lambda name: "lint" not in name):
        call = f"{project.package_manager} run {name}"
        body = " && ".join(steps(call, project.scripts))
        if "--watch" in body:
            continue
        if _REWRITES.search(body) or name.endswith(("fix", "write")):
            fixes += f" {body}"
            yield Linter(fix=call)
        elif body not in checks:
            checks += f" {body}"
            yield Linter(check=call, codes=(1, 2) if "tsc" in body else (1,))
    for tool, (files, fix, check) in _NODE_TOOLS.items():
        if _has(project, *files) or _is_set_in_package(project, tool):
            yield Linter(None if tool in fixes else fix, None if tool in checks else check)
    if "tsconfig.json" in project.files and "tsc" not in checks:
        yield Linter(check="tsc --noEmit", codes=(1, 2))


def _is_set_in_package(project: Project, tool: str) -> bool:
    return any(project.setting("package.json", key) is not None for key in (tool, f"{tool}Config"))


def _go(project: Project) -> Iterator[Linter]:
    if "go.mod" in project.files:
        # `gofmt -l` exits with 0 whatever it lists.
        check = 'unformatted=$(gofmt -l .) && echo "$unformatted" && test -z "$unformatted"'
        yield Linter("gofmt -w .", check, presumed=not _automates(project, r"\bgo[ -]?fmt\b"))
        yield Linter(check="go vet ./...")


def _rust(project: Project) -> Iterator[Linter]:
    if "Cargo.toml" in project.files:
        used = _has(project, "rustfmt.toml", ".rustfmt.toml")
        used |= _automates(project, r"cargo (\+\S+ )?fmt|rustfmt")
        yield Linter("cargo fmt", "cargo fmt --check", presumed=not used)
        # Warnings alone leave its exit code at 0.
        yield Linter(check="cargo clippy --all-targets -- -D warnings", codes=(101,))


def _files(project: Project, *globs: str) -> Iterator[tuple[Project, str]]:
    """The files of such names in the project's folder, and in those above it."""
    for outer in (project, *project.above):
        for glob in globs:
            for path in fnmatch.filter(outer.files, glob):
                yield outer, path


def _has(project: Project, *globs: str) -> bool:
    return any(_files(project, *globs))


def _has_section(project: Project, files: tuple[str, ...], *keys: str) -> bool:
    return any(outer.section(path, *keys) is not None for outer, path in _files(project, *files))


def _configures(project: Project, *tool: str) -> bool:
    return _has_section(project, ("pyproject.toml",), "tool", *tool)


def _own_section(project: Project, tool: str, *files: str) -> dict[str, Any] | None:
    """The tool's settings, from the first of the project's own files that has any."""
    for path in files:
        if path == "pyproject.toml":
            section = project.section(path, "tool", tool)
        else:
            section = project.section(path, tool)
        if section is not None:
            return section
    return None


def _automates(project: Project, command: str) -> bool:
    """Whether a Makefile, a CI job or the like runs what matches this pattern."""
    for outer, path in _files(project, *_AUTOMATION):
        script = outer.text(path)
        if path.endswith((".yaml", ".yml")):
            script = "\n".join(_yaml_scalars(script))
        elif path.endswith((".toml", ".ini")):
            script = "\n".join(_strings(outer.setting(path)))
        uncommented = "\n".join(row.partition("#")[0] for row in script.splitlines())
        if re.search(command, uncommented):
            return True
    return False


def _yaml_scalars(text: str) -> Iterator[str]:
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text):
            if isinstance(token, yaml.ScalarToken):
                yield token.value


def _strings(value: object) -> Iterator[str]:
    """A parsed file's keys and values. The name of a table, as in `[tool.ruff.format]`, is no command."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(item, dict):
                yield key
            yield from _strings(item)


def _hooks(project: Project) -> dict[str, list[str]]:
    """pre-commit's hooks, each with the options that it is given, less those that choose a mode."""
    found: dict[str, list[str]] = {}
    for outer, path in _files(project, ".pre-commit-config.yaml"):
        # The file may hold anything. pre-commit will say what is wrong with it.
        with suppress(TypeError, KeyError, AttributeError):
            for repo in outer.setting(path, "repos"):
                for hook in repo["hooks"]:
                    options = [option for option in hook.get("args", ()) if option not in _MODES]
                    found.setdefault(hook["id"], options)
    return found
