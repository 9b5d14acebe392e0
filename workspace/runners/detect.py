"""Works out how a project runs its tests, from its own files. No model is asked."""

import re
import shlex

from workspace.git import paths
from workspace.git.draft import Draft
from workspace.runners import narrowing
from workspace.runners.project import Project

_PYTEST_CONFIG = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")


def detect_test(draft: Draft, folder: str = "") -> str | None:
    project = Project(draft, folder)
    files = project.files
    python = _python(project)
    if "Cargo.toml" in files and not (python and "pyproject.toml" in files):
        return "cargo test --no-fail-fast"
    if "go.mod" in files:
        return "go test -v ./..."
    has_target = re.search(r"^test\s*:(?!=)", project.text("Makefile"), re.MULTILINE)
    return python or _node(project) or ("make test" if has_target else None)


def _node(project: Project) -> str | None:
    script = narrowing.scripts(project.text("package.json")).get("test", "")
    if not script or "no test specified" in script:
        return None
    program = package_manager(project)
    if re.search(r"(^|&& )vitest\b[^;&|]*$", script) and "--reporter" not in script:
        return f"{program} test{' --' * (program == 'npm')}{narrowing.VITEST_REPORT}"
    return f"{program} test"


def package_manager(project: Project) -> str:
    return "pnpm" if "pnpm-lock.yaml" in project.locks else "yarn" if "yarn.lock" in project.locks else "npm"


def _python(project: Project) -> str | None:
    tests = [path for path in project.files if path.endswith(".py") and paths.is_test(path)]
    cases = [path for path in tests if "test" in path.rpartition("/")[2]]
    if not cases or (len(tests) * 10 < len(project.files) and _is_node_project(project)):
        return None
    configured = any("pytest" in project.text(name) for name in _PYTEST_CONFIG)
    configured |= any(path.endswith(("conftest.py", "pytest.ini", "pytest.toml")) for path in project.files)
    python = "uv run python" if "uv.lock" in project.locks else "python3"
    samples = [project.text(path) for path in cases[:10]]
    if configured or not all(
        "TestCase" in text and not re.search(r"(?m)^def test|pytest", text) for text in samples
    ):
        return "uv run pytest -q" if "uv.lock" in project.locks else "python3 -m pytest -q"
    folder = cases[0].rpartition("/")[0]
    start = (
        f" discover -s {shlex.quote(folder)}"
        if folder and f"{folder}/__init__.py" not in project.files
        else ""
    )
    return f"{python} -m unittest{start} -v"


def _is_node_project(project: Project) -> bool:
    return "package.json" in project.files and not {"pyproject.toml", "setup.py"} & set(project.files)
