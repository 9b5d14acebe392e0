"""Works out how a repository runs its tests, from its own files. No model is asked."""

import json
import re
import shlex
from pathlib import Path

from agents.workspace import paths
from agents.workspace.draft import Draft
from schemas.errors import Invalid

_PYTEST_CONFIG = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")


def detect_test(draft: Draft) -> str | None:
    files = draft.files
    if "Cargo.toml" in files:
        return "cargo test --no-fail-fast"
    if "go.mod" in files:
        return "go test -v ./..."
    if python := _python(draft):
        return python
    if _has_test_script(_text(draft, "package.json")):
        return (
            "pnpm test" if "pnpm-lock.yaml" in files else "yarn test" if "yarn.lock" in files else "npm test"
        )
    return "make test" if re.search(r"^test\s*:(?!=)", _text(draft, "Makefile"), re.MULTILINE) else None


def detect_setup(draft: Draft, repo: Path) -> str | None:
    """A command that installs the dependencies, unless the user's checkout already has them."""
    for lock, installed, command in (
        ("uv.lock", ".venv", "uv sync"),
        ("pnpm-lock.yaml", "node_modules", "pnpm install --no-frozen-lockfile"),
        ("package-lock.json", "node_modules", "npm install"),
    ):
        if lock in draft.files and not (repo / installed).is_dir():
            return command
    return None


def narrowed(command: str, targets: list[str]) -> str | None:
    """`command` for some test files only, or None if this runner cannot be narrowed safely."""
    if re.search(r"[;&|<>`$()\n#]", command):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    names = [word.rpartition("/")[2] for word in words]
    if "pytest" in names:
        # A folder named in the command would bring the whole suite back.
        folders = {target.partition("/")[0] for target in targets}
        tail = [word for word in words[names.index("pytest") + 1 :] if word.partition("/")[0] not in folders]
        return shlex.join(words[: names.index("pytest") + 1] + tail + targets)
    if "unittest" in names and "discover" not in names:
        return shlex.join(words + targets)
    if "unittest" in names and len(targets) == 1:
        return shlex.join([*words, "-p", targets[0].rpartition("/")[2]])
    if names[:2] == ["go", "test"]:
        packages = sorted({f"./{target.rpartition('/')[0]}" for target in targets})
        return shlex.join([word for word in words if word != "./..."] + packages)
    if names[0] in ("npm", "pnpm", "yarn", "npx") or "--test" in words:
        return shlex.join(words + ["--"] * (names[0] == "npm" and "--" not in words) + targets)
    return None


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


def _has_test_script(package: str) -> bool:
    try:
        return "no test specified" not in json.loads(package)["scripts"]["test"]
    except (ValueError, KeyError, TypeError):
        return False


def _text(draft: Draft, path: str) -> str:
    try:
        return draft.read(path)
    except Invalid:
        return ""
