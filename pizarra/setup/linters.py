"""Finds the formatters, linters and type checkers that a project's own files say it uses."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from workspace.checks.linting import names_a_file
from workspace.git import paths
from workspace.runners import narrowing
from workspace.runners.detect import package_manager
from workspace.runners.project import Project
from workspace.runners.suite import SuiteRun

_AUTOMATION = re.compile(
    r"(?i)makefile|justfile|tox\.ini|noxfile\.py|\.gitlab-ci\.yml|\.github/workflows/.*|\.ci/.*"
    r"|\.pre-commit-config\.yaml|pyproject\.toml"
)
_MODES = {"--fix", "--exit-non-zero-on-fix", "--exit-non-zero-on-format", "--show-fixes", "--check"}
_MODES |= {"--check-only", "--diff", "--install-types", "--non-interactive"}
_SCRIPTS = re.compile(
    r"(lint|format|fmt|prettier|eslint)([:-](fix|check|write))?|fix|type-?check|check[:-](types|format)"
)
_REWRITES = re.compile(r"--(fix|write|apply)\b|\bprettier\b.* -w\b")
_NODE_TOOLS = {
    "eslint": (r"eslint\.config\..*|\.eslintrc.*", "eslint --fix .", "eslint ."),
    "biome": (r"biome\.jsonc?", "biome check --write .", "biome check ."),
    "prettier": (r"prettier\.config\..*|\.prettierrc.*", "prettier --write .", "prettier --check ."),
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
    """In the order in which their fixes should run. They are started as the test command `test` is."""
    run = "uv run " if test.startswith("uv run ") else ""
    return [*_python(project, run), *_node(project), *_go(project), *_rust(project)]


def objection(linter: Linter, tried: SuiteRun, project: Project) -> str | None:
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
    # ruff, black and isort look for their settings in the folders above too; mypy and flake8 do not.
    pyproject = _around(project, r"pyproject\.toml")
    ruff = _around(project, r"\.?ruff\.toml")
    hooks = _hooks(project)

    def command(program: str, *hook_ids: str) -> str:
        return " ".join([run + program, *(hooks[name] for name in hook_ids if hooks.get(name))])

    has_ruff = _has(project, r"\.?ruff\.toml") or _section(pyproject, "tool.ruff")
    if has_ruff or hooks.keys() & {"ruff", "ruff-check"}:
        check = command("ruff check", "ruff", "ruff-check")
        yield Linter(f"{check} --fix .", f"{check} .")
    shared = pyproject + _around(project, r"setup\.cfg|tox\.ini")
    has_isort = _section(shared, "tool.isort", "isort", "tool:isort") or _has(project, r"\.isort\.cfg")
    if has_isort or "isort" in hooks:
        isort = command("isort", "isort")
        yield Linter(f"{isort} .", f"{isort} --check-only .")
    # Many use ruff as a linter alone, and a `[tool.black]` often outlives a move to ruff's formatter.
    runs_ruff_format = "ruff-format" in hooks or _automates(project, r"\bruff\W+format\b")
    has_black = _section(pyproject, "tool.black") or "black" in hooks
    has_ruff_format = _section(pyproject, "tool.ruff.format") or _section(ruff, "format")
    if "black" not in hooks and (runs_ruff_format or has_ruff_format):
        formatter = command("ruff format", "ruff-format")
        yield Linter(f"{formatter} .", f"{formatter} --check .")
    elif has_black:
        black = command("black", "black")
        yield Linter(f"{black} .", f"{black} --check .")
    flake8 = _own_section(project, (".flake8", "setup.cfg", "tox.ini"), "flake8")
    if flake8 or "flake8" in hooks:
        # It would read the installed packages, and the option replaces the setting of the same name.
        listed = re.search(r"(?m)^extend[-_]exclude\s*=(.*(?:\n[ \t]+.*)*)", re.sub("#.*", "", flake8))
        skipped = [*re.findall(r"[^\s,]+", listed[1] if listed else ""), ".venv", "venv", "node_modules"]
        yield Linter(check=f"{command('flake8', 'flake8')} --extend-exclude={shlex.quote(','.join(skipped))}")
    mypy = _own_section(
        project, ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"), "mypy", "tool.mypy"
    )
    if mypy or "mypy" in hooks:
        check = command("mypy", "mypy")
        if not re.search(r"(?m)^(files|packages|modules)\s*=", mypy):
            check += " src" if any(re.fullmatch(r"src/.*\.py", path) for path in project.files) else " ."
        yield Linter(check=check)


def _node(project: Project) -> Iterator[Linter]:
    if "package.json" not in project.files:
        return
    package = project.text("package.json")
    scripts = narrowing.scripts(package)
    fixes, checks = "", ""
    for name in sorted(filter(_SCRIPTS.fullmatch, scripts), key=lambda name: "lint" not in name):
        call = f"{package_manager(project)} run {name}"
        body = " && ".join(narrowing.steps(call, scripts))
        if "--watch" in body:
            continue
        if _REWRITES.search(body) or name.endswith(("fix", "write")):
            fixes += f" {body}"
            yield Linter(fix=call)
        elif body not in checks:
            checks += f" {body}"
            yield Linter(check=call, codes=(1, 2) if "tsc" in body else (1,))
    for tool, (config, fix, check) in _NODE_TOOLS.items():
        if _has(project, config) or re.search(rf'"{tool}(Config)?"\s*:\s*(\{{|"[@.a-z][^":]*/)', package):
            yield Linter(None if tool in fixes else fix, None if tool in checks else check)
    if "tsconfig.json" in project.files and "tsc" not in checks:
        yield Linter(check="tsc --noEmit", codes=(1, 2))


def _go(project: Project) -> Iterator[Linter]:
    if "go.mod" in project.files:
        # `gofmt -l` exits with 0 whatever it lists.
        check = 'unformatted=$(gofmt -l .) && echo "$unformatted" && test -z "$unformatted"'
        yield Linter("gofmt -w .", check, presumed=not _automates(project, r"\bgo[ -]?fmt\b"))
        yield Linter(check="go vet ./...")


def _rust(project: Project) -> Iterator[Linter]:
    if "Cargo.toml" in project.files:
        used = _has(project, r"\.?rustfmt\.toml") or _automates(project, r"cargo (\+\S+ )?fmt|rustfmt")
        yield Linter("cargo fmt", "cargo fmt --check", presumed=not used)
        # Warnings alone leave its exit code at 0.
        yield Linter(check="cargo clippy --all-targets -- -D warnings", codes=(101,))


def _named(project: Project, pattern: str | re.Pattern[str]) -> Iterator[tuple[Project, str]]:
    """The files of such a name in the project's folder, and in those above it."""
    for folder in paths.upwards(project.folder):
        outer = Project(project.draft, folder)
        yield from ((outer, path) for path in outer.files if re.fullmatch(pattern, path))


def _has(project: Project, pattern: str) -> bool:
    return any(_named(project, pattern))


def _around(project: Project, pattern: str | re.Pattern[str]) -> str:
    return "".join(f"{outer.text(path)}\n" for outer, path in _named(project, pattern))


def _automates(project: Project, pattern: str) -> bool:
    """Whether a Makefile, a CI job or the like runs it. A section's heading is no command."""
    return bool(re.search(pattern, re.sub(r"(?m)#.*|^\[.*", "", _around(project, _AUTOMATION))))


def _section(text: str, *names: str) -> str:
    """The first section of a TOML or INI file that has one of these names or lies under it."""
    heading = rf"^\[+(?:{'|'.join(map(re.escape, names))})(?:\.[^\]\n]*)?\]"
    found = re.search(rf"{heading}.*?(?=^\[|\Z)", text, re.MULTILINE | re.DOTALL)
    return found[0] if found else ""


def _own_section(project: Project, files: tuple[str, ...], *names: str) -> str:
    return _section("\n".join(map(project.text, files)), *names)


def _hooks(project: Project) -> dict[str, str]:
    """pre-commit's hooks, each with the options that it is given, less those that choose a mode."""
    config = re.sub(r"(?m)(^|\s)#.*", "", _around(project, r"\.pre-commit-config\.yaml"))
    found: dict[str, str] = {}
    for name, body in re.findall(r"""(?s)-\s+id:\s*["']?([\w-]+)(.*?)(?=-\s+(?:id|repo):|\Z)""", config):
        given = re.search(r"\bargs:\s*(?:\[([^\]]*)\]|((?:-\s.*\s*)+))", body)
        items = re.findall(r""""[^"]*"|'[^']*'|[^,\s]+""", given[1] or "") if given else []
        items += re.findall(r"(?m)^\s*-\s+(.*\S)", given[2] or "") if given else []
        options = [item.strip("\"'") for item in items]
        found.setdefault(name, shlex.join(option for option in options if option not in _MODES))
    return found
