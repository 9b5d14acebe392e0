import json

import pytest

from pizarra.setup.installing import detect_setup, install_commands
from tests.support import script
from workspace.runners.detect import detect_test
from workspace.runners.narrowing import VITEST_REPORT, narrowed
from workspace.runners.project import Project

PLAIN = {"tests/test_a.py": "def test_a():\n    pass\n"}
UV = PLAIN | {"uv.lock": ""}
PNPM_INSTALL = "pnpm install --no-frozen-lockfile"


def package(**scripts):
    return json.dumps({"scripts": scripts})


NODE = {"package.json": package(test="node --test")}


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
        ({"package.json": package(test="tsc && vitest run")}, f"npm test --{VITEST_REPORT}", None),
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


def test_installed_dependencies_are_preferred_to_a_setup(bench):
    repo = bench.use(UV)
    (repo / ".venv").mkdir()
    assert (detect_setup(bench.draft(), repo), install_commands(Project(bench.draft()))) == (
        None,
        ["uv sync"],
    )


def test_a_project_with_a_compiled_extension_gets_a_setup_all_the_same(bench):
    repo = bench.use(UV | {"src/shop/__init__.py": ""})
    (repo / ".venv").mkdir()
    (repo / "src/shop/_fast.abi3.so").touch()
    assert detect_setup(bench.draft(), repo) == "uv sync"


def test_a_project_with_no_lock_file_can_be_installed_with_pip(bench):
    manifest = '[build-system]\n[project.optional-dependencies]\ntest = ["pytest"]'
    bench.use(PLAIN | {"requirements.txt": "", "pyproject.toml": manifest})
    assert install_commands(Project(bench.draft()))[0].endswith(
        "pip install -r requirements.txt -e '.[test]' pytest"
    )


@pytest.mark.parametrize(
    ("command", "target", "expected"),
    [
        ("uv run pytest -q tests", "tests/test_a.py::test_x", "uv run pytest -q tests/test_a.py::test_x"),
        ("pytest --ignore tests/slow .", "tests/test_a.py", "pytest --ignore tests/slow tests/test_a.py"),
        ("uv run --with pytest pytest", "test_a.py", "uv run --with pytest pytest test_a.py"),
        ("pytest", "a b/test_$(x).py", "pytest 'a b/test_$(x).py'"),
        ("python3 -m unittest -v", "t/test_a.py::A::test_x", "python3 -m unittest -v t.test_a.A.test_x"),
        (
            "python3 -m unittest discover -s t",
            "t/test_a.py",
            "python3 -m unittest discover -s t -p test_a.py",
        ),
        ("python3 -m unittest -v", "tests", None),
        ("go test -v ./...", "cart/cart_test.go", "go test -v ./cart"),
        ("go test -v ./...", "cart", "go test -v ./cart"),
        ("cargo test --no-fail-fast", "tests/cart.rs", "cargo test --test=cart --no-fail-fast"),
        ("cargo test", "src/lib.rs", None),
        ("pytest && mypy", "test_a.py", None),
        ("MODE='a b' pytest", "test_a.py", None),
        ("make test", "test_a.py", None),
    ],
)
def test_a_command_is_narrowed_only_where_that_is_safe(command, target, expected):
    assert narrowed(command, [target]) == expected


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "npm run lint && borp && npm run types", "lint": "eslint .", "types": "tsd"}, "borp a.js"),
        ({"test": "pnpm unit && tsd", "unit": "TZ=UTC c8 --100 node --test"}, "TZ=UTC node --test a.js"),
        ({"pretest": "tsc", "test": "jest --ci"}, "tsc && jest --ci a.js"),
        ({"test": "jest && mocha"}, None),
        ({"test": "npm test"}, None),
        ({"test": "./run.sh"}, None),
    ],
)
def test_a_package_script_is_narrowed_at_its_runner(scripts, expected):
    assert narrowed("pnpm test", ["a.js"], package(**scripts)) == expected


@pytest.mark.parametrize("script", ["jest --ci", "yarn jest --ci"])
def test_yarn_runs_a_narrowed_runner_since_there_may_be_no_node_modules(script):
    assert narrowed("yarn test", ["a.js"], package(test=script)) == "yarn jest --ci a.js"


def test_a_narrowed_vitest_still_writes_its_report():
    command = narrowed(f"npm test --{VITEST_REPORT}", ["a.js"], package(test="vitest run"))
    assert command == f"vitest run a.js{VITEST_REPORT}"
