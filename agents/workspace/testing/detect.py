"""Works out how a repository runs its tests, from its own files. No model is asked."""

import re
import shlex
import tomllib
from pathlib import Path

from agents.workspace.git import paths
from agents.workspace.git.draft import Draft
from agents.workspace.testing import narrowing
from schemas.errors import Invalid

_PYTEST_CONFIG = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")


def detect_test(draft: Draft) -> str | None:
    files = draft.files
    python = _python(draft)
    if "Cargo.toml" in files and not (python and "pyproject.toml" in files):
        return "cargo test --no-fail-fast"
    if "go.mod" in files:
        return "go test -v ./..."
    has_target = re.search(r"^test\s*:(?!=)", _text(draft, "Makefile"), re.MULTILINE)
    return python or _node(draft) or ("make test" if has_target else None)


def detect_setup(draft: Draft, repo: Path) -> str | None:
    """A command that installs the locked dependencies, unless the user's checkout already has them."""
    locks = {"uv.lock": ".venv", "pnpm-lock.yaml": "node_modules", "package-lock.json": "node_modules"}
    lacking = any(lock in draft.files and not (repo / folder).is_dir() for lock, folder in locks.items())
    # An extension built among the user's sources is never lent, as it would not follow a change to them.
    packages = {path.removesuffix("__init__.py") for path in draft.files if path.endswith("/__init__.py")}
    built = (file.relative_to(repo).as_posix() for name in packages for file in (repo / name).glob("*.so"))
    return install_command(draft) if lacking or any(path not in draft.files for path in built) else None


def install_command(draft: Draft) -> str | None:
    """What would install the dependencies of the detected test command."""
    files = draft.files
    runner = (detect_test(draft) or "").partition(" ")[0]
    if runner == "python3":
        return _pip_install(draft)
    if runner in ("uv", "make", "") and "uv.lock" in files:
        return shlex.join(["uv", "sync", *_where_pytest_is(draft)])
    if runner in ("make", "") and "package.json" in files:
        runner = _package_manager(draft)
    return {
        # CI=1 is set, under which pnpm refuses to update its lock file.
        "pnpm": "pnpm install --no-frozen-lockfile",
        "npm": "npm install",
        "yarn": "yarn install",
        "cargo": "cargo fetch",
        "go": "go mod download",
    }.get(runner)


def part_of(command: str, targets: list[str], draft: Draft) -> str:
    """`command` for these test files only, or whole if its runner cannot be narrowed."""
    return (targets and narrowing.narrowed(command, targets, _text(draft, "package.json"))) or command


def _where_pytest_is(draft: Draft) -> list[str]:
    """The option that selects the extra or the group that holds pytest, if a plain install leaves it out."""
    try:
        manifest = tomllib.loads(_text(draft, "pyproject.toml"))
        groups = manifest.get("dependency-groups", {})
        usual = manifest.get("tool", {}).get("uv", {}).get("default-groups", ["dev"])
        extras = manifest.get("project", {}).get("optional-dependencies", {})
        if usual == "all" or any("'pytest" in repr(groups.get(name)) for name in usual):
            return []
        places = [("--group", *pair) for pair in groups.items()] + [("--extra", *p) for p in extras.items()]
    except (tomllib.TOMLDecodeError, AttributeError, TypeError):
        return []
    places.sort(key=lambda place: "test" not in place[1])
    return next(([option, name] for option, name, needs in places if "'pytest" in repr(needs)), [])


def _pip_install(draft: Draft) -> str | None:
    lists = [path for path in draft.files if re.fullmatch(r"requirements([-_](dev|tests?))?\.txt", path)]
    wanted = [word for path in lists for word in ("-r", path)]
    if "setup.py" in draft.files or "[build-system]" in _text(draft, "pyproject.toml"):
        option = _where_pytest_is(draft)
        wanted += ["-e", f".[{option[1]}]" if "--extra" in option else "."]
    return f"python3 -m venv .venv && .venv/bin/pip install {shlex.join(wanted)} pytest" if wanted else None


def _node(draft: Draft) -> str | None:
    script = narrowing.scripts(_text(draft, "package.json")).get("test", "")
    if not script or "no test specified" in script:
        return None
    program = _package_manager(draft)
    if re.search(r"(^|&& )vitest\b[^;&|]*$", script) and "--reporter" not in script:
        return f"{program} test{' --' * (program == 'npm')}{narrowing.VITEST_REPORT}"
    return f"{program} test"


def _package_manager(draft: Draft) -> str:
    return "pnpm" if "pnpm-lock.yaml" in draft.files else "yarn" if "yarn.lock" in draft.files else "npm"


def _python(draft: Draft) -> str | None:
    tests = [path for path in draft.files if path.endswith(".py") and paths.is_test(path)]
    cases = [path for path in tests if "test" in path.rpartition("/")[2]]
    if not cases or (len(tests) * 10 < len(draft.files) and _is_node_project(draft)):
        return None
    configured = any("pytest" in _text(draft, name) for name in _PYTEST_CONFIG)
    configured |= any(path.endswith(("conftest.py", "pytest.ini", "pytest.toml")) for path in draft.files)
    python = "uv run python" if "uv.lock" in draft.files else "python3"
    samples = [_text(draft, path) for path in cases[:10]]
    if configured or not all(
        "TestCase" in text and not re.search(r"(?m)^def test|pytest", text) for text in samples
    ):
        return "uv run pytest -q" if "uv.lock" in draft.files else "python3 -m pytest -q"
    folder = cases[0].rpartition("/")[0]
    start = (
        f" discover -s {shlex.quote(folder)}" if folder and f"{folder}/__init__.py" not in draft.files else ""
    )
    return f"{python} -m unittest{start} -v"


def _is_node_project(draft: Draft) -> bool:
    return "package.json" in draft.files and not {"pyproject.toml", "setup.py"} & draft.files.keys()


def _text(draft: Draft, path: str) -> str:
    try:
        return draft.read(path)
    except Invalid:
        return ""
