import json

import pytest

from pizarra.setup.install_commands import detect_setup
from tests.support import script
from workspace.runners.detect import detect_test

PLAIN = {"tests/test_a.py": "def test_a():\n    pass\n"}
UV = PLAIN | {"uv.lock": ""}
PNPM_INSTALL = "pnpm install --no-frozen-lockfile"


def package(**scripts):
    return json.dumps({"scripts": scripts})


NODE = {"package.json": package(test="node --test")}


@pytest.fixture(autouse=True)
def tools_are_on_path(monkeypatch):
    monkeypatch.setattr("pizarra.setup.install_commands._is_on_path", lambda program: True)


@pytest.mark.parametrize(
    ("files", "test", "setup"),
    [
        (PLAIN, "python3 -m pytest -q", None),
        (script.FILES, "python3 -m unittest -v", None),
        ({"tests/test_a.py": script.NEW_TEST}, "python3 -m unittest discover -s tests -v", None),
        (UV, "uv run pytest -q", "uv sync"),
        (UV | {"pyproject.toml": "not [toml"}, "uv run pytest -q", "uv sync"),
        (
            UV
            | {"pyproject.toml": '[project.optional-dependencies]\nall = ["pytest"]\ntests = ["pytest>=9"]'},
            "uv run pytest -q",
            "uv sync --extra tests",
        ),
        (
            UV | {"pyproject.toml": '[dependency-groups]\ndev = ["ruff"]\ntest = ["pytest"]'},
            "uv run pytest -q",
            "uv sync --group test",
        ),
        (UV | {"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]'}, "uv run pytest -q", "uv sync"),
        (UV | {"pyproject.toml": "", "Cargo.toml": ""}, "uv run pytest -q", "uv sync"),
        (NODE | {"package-lock.json": "{}"}, "npm test", "npm install"),
        (NODE | {"pnpm-lock.yaml": ""}, "pnpm test", PNPM_INSTALL),
        ({"package.json": package(test="tsc && vitest run")}, "npm test", None),
        ({"package.json": package(test='echo "Error: no test specified" && exit 1')}, None, None),
        ({"package.json": "[1"}, None, None),
        ({"Cargo.toml": ""}, "cargo test --no-fail-fast", None),
        ({"go.mod": ""}, "go test -v ./...", None),
        ({"Makefile": "all:\n\ttrue\ntest: all\n\ttrue\n"}, "make test", None),
        ({"Makefile": "test := 1\n"}, None, None),
    ],
)
def test_the_commands_come_from_the_repositorys_files(bench, files, test, setup):
    repo = bench.use(files)
    assert (detect_test(bench.draft()), detect_setup(bench.draft(), repo)) == (test, setup)
