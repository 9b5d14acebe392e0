import json
import tomllib

import pytest

from pizarra.setup.discovery import FoundProjects, find_projects
from tests.support.needs import needs
from workspace.runners.detect import detect_test

PYTHON = {"pyproject.toml": "", "test_a.py": "def test_a():\n    pass\n"}
TESTED = '{"scripts": {"test": "jest"}}'
LIB = '{"name": "lib"}'
USES_LIB = '{"scripts": {"test": "jest"}, "dependencies": {"lib": "*"}}'
WORKSPACE = '{"workspaces": ["web", "lib"], "scripts": {"test": "jest"}}'


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (under("api", PYTHON) | {"web/package.json": "{}"}, FoundProjects(["api", "web"], [], True)),
        (PYTHON | {"web/package.json": "{}"}, FoundProjects(["web"], [], False)),
        ({"package.json": WORKSPACE, "web/package.json": TESTED}, FoundProjects(["web"], [], True)),
        # The root's runner finds the member's tests.
        (
            {"package.json": WORKSPACE, "lib/package.json": "{}", "lib/a.test.js": ""},
            FoundProjects([], [], False),
        ),
        (
            {"package.json": '{"workspaces": ["*"]}', "web/package.json": USES_LIB, "lib/package.json": LIB},
            FoundProjects(["web"], [], False, ("lib",)),
        ),
        (
            {"package.json": '{"workspaces": ["*"]}', "web/package.json": TESTED}
            | {"lib/package.json": LIB, "lib/test_email.tsx": ""},
            FoundProjects(["lib", "web"], [], True),
        ),
        # What is detected at the root is for another language.
        (
            under("api", PYTHON | {"test_b.py": ""})
            | {"pyproject.toml": "", "package.json": WORKSPACE, "lib/package.json": LIB, "lib/a.test.js": ""},
            FoundProjects(["api", "lib"], [], True),
        ),
        ({"Cargo.toml": "[workspace]", "core/Cargo.toml": ""}, FoundProjects([], [], False)),
        ({"go.mod": "", "web/package.json": "{}"}, FoundProjects(["web"], [], False)),
        (
            PYTHON | under("examples/a", PYTHON) | under("tests/b", PYTHON),
            FoundProjects([], ["examples/a"], False),
        ),
    ],
)
def test_which_folders_are_projects(bench, files, expected):
    bench.use(files)
    assert find_projects(bench.draft(), []) == expected


def test_bun_runs_the_script_and_not_its_own_runner(bench):
    bench.use({"package.json": WORKSPACE, "bun.lock": "", "web/package.json": TESTED})
    assert detect_test(bench.draft(), "web") == "bun run test"


def test_a_workflow_is_followed_into_the_scripts_that_start_the_tests(bench):
    workflow = "jobs: {test: {steps: [{run: bash ci/start.sh, working-directory: api}]}}"
    scripts = {
        "ci/start.sh": "python wait.py\n./ci/run.sh\nsh ci/start.sh",
        "ci/run.sh": "MODE=dev pytest -x",
    }
    bench.use(under("api", PYTHON | scripts) | {".github/workflows/ci.yml": workflow})
    assert detect_test(bench.draft(), "api") == "MODE=dev python3 -m pytest -x"


@needs("npm")
def test_init_at_the_root_sets_up_each_project_though_one_fails(bench, world):
    web = json.dumps({"scripts": {"build": "true", "test": "false && playwright test"}})
    broken = {"pyproject.toml": "", "conftest.py": "raise RuntimeError", "test_a.py": ""}
    repo = bench.use(under("admin", broken) | under("api", PYTHON) | {"web/package.json": web})
    done = world.cli("init", code=1)
    assert "admin: the tests cannot load" in done.stderr and "No tests" in done.stdout
    written = tomllib.loads((world.board / "config.toml").read_text())["repos"]
    assert written[str(repo / "api")] == {"test": "python3 -m pytest -q"}
    assert written[str(repo / "web")] == {"test": "", "checks": ["npm run build"]}
    assert written[str(repo)] == {"test": ""}
