import json
import tomllib

import pytest

from pizarra.setup.linters import detect_linters
from tests.support.bench import both_ways
from workspace.runners.project import Project

RUFF = ["ruff check --fix .", "ruff check ."]
RUFF_FORMAT = ["ruff format .", "ruff format --check ."]
HOOKS = """repos:
  - repo: a
    hooks:
      - id: isort
        args: ["--profile", black]  # as black does
  - repo: b
    hooks:
      - id: black
        args:
          - --line-length=100
          - --check
      # - id: mypy
"""
SETTINGS = '[tool.ruff.format]\nquote-style = "double"\n[tool.mypy]\nfiles = ["a.py"]\n'
OLD = "import os\n\nx: int = 'old'\n"


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts, "devDependencies": {"prettier": "^3"}})}


def settings(world):
    return tomllib.loads((world.board / "config.toml").read_text())["repos"][str(world.repo)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": '[project]\ndependencies = ["black", "ruff"]\n'}, []),
        ({"pyproject.toml": "[tool.ruff.lint]\n"}, RUFF),
        ({"ruff.toml": "", "Makefile": "# ruff format\n"}, RUFF),
        ({"ruff.toml": "", ".github/workflows/a.yml": "run: ruff format --check"}, RUFF + RUFF_FORMAT),
        ({"pyproject.toml": "[tool.black]\n[tool.ruff]\n"}, [*RUFF, "black .", "black --check ."]),
        (
            {"setup.cfg": "[flake8]\nextend-exclude = gen\n[mypy]\n"},
            ["flake8 --extend-exclude=gen,.venv,venv,node_modules", "mypy ."],
        ),
        (
            {".pre-commit-config.yaml": HOOKS},
            [
                *("isort --profile black .", "isort --profile black --check-only ."),
                *("black --line-length=100 .", "black --line-length=100 --check ."),
            ],
        ),
        ({"pyproject.toml": "[tool]\nruff.format.quote-style = 'single'\n"}, RUFF + RUFF_FORMAT),
        ({"pyproject.toml": '[project]\ndescription = """\n[tool.black]\n"""\n'}, []),
        ({"tox.ini": "[testenv:style]\ncommands =\n  ruff format .\n"}, RUFF_FORMAT),
        ({".gitlab-ci.yml": "style:\n  script: [!reference [.a, b], ruff format]\n"}, RUFF_FORMAT),
        (
            {".pre-commit-config.yaml": "repos: [{hooks: [{args: [-l, 100], id: black}]}]"},
            ["black -l 100 .", "black -l 100 --check ."],
        ),
        ({".pre-commit-config.yaml": "repos: [", "setup.cfg": "mypy", "pyproject.toml": "tool = 1"}, []),
        (package(), []),
        (
            package(lint="eslint .", format="prettier -w .", dev="tsc")
            | {".prettierrc": "", "tsconfig.json": ""},
            ["npm run lint", "npm run format", "prettier --check .", "tsc --noEmit"],
        ),
        (package(typecheck="tsc -b") | {"tsconfig.json": "", "yarn.lock": ""}, ["yarn run typecheck"]),
        (package() | {"biome.json": ""}, ["biome check --write .", "biome check ."]),
    ],
)
def test_only_what_the_project_uses_is_proposed(bench, files, expected):
    bench.use({"a.py": ""} | files)
    found = detect_linters(Project(bench.draft()), "true")
    assert [command for linter in found for command in (linter.fix, linter.check) if command] == expected


def test_a_project_in_a_folder_uses_the_settings_above_it_and_its_own_runner(bench):
    bench.use({"ruff.toml": "", "mypy.ini": "[mypy]\n", "backend/a.py": ""})
    found = detect_linters(Project(bench.draft(), "backend"), "uv run pytest")
    assert [linter.check for linter in found] == ["uv run ruff check ."]


@both_ways
def test_what_init_proposes_tells_new_findings_from_old(bench, world, mode):
    bench.use({"a.py": OLD, "pyproject.toml": SETTINGS, ".flake8": "[flake8]\n"})
    bench.program("flake8", "exec absent-flake8")
    world.configure(sandbox=mode)
    assert "Left out   flake8" in world.cli("init", "--test", "true").stdout
    assert settings(world) == {
        "test": "true",
        "checks": ["ruff check .", "ruff format --check .", "mypy"],
    }
    assert not bench.verify({"a.py": f"# Moved.\n{OLD}"}).findings
    found = bench.verify({"a.py": f"import sys\n{OLD}y: str = 1\n"}).findings
    shown = {finding.command: "\n".join(finding.lines) for finding in found}
    assert "`sys`" in shown["ruff check ."] and "`os`" not in shown["ruff check ."]
    assert "a.py:5" in shown["mypy"] and "a.py:4" not in shown["mypy"]


def test_init_keeps_settings_leaves_out_a_broken_tool_and_obeys_flags(bench, world):
    bench.use({"a.py": "", "ruff.toml": ""})
    world.configure({"test": "true", "checks": []})
    world.cli("init")
    assert settings(world) == {"test": "true", "checks": [], "fix": "ruff check --fix ."}
    assert "absent-lint" in world.cli("init", "--check", "absent-lint", code=1).stderr
    world.cli("init", "--fix", "", "--check", "true")
    assert settings(world) == {"test": "true", "checks": ["true"], "fix": ""}
    world.commit({"ruff.toml": "no-such-setting = 1\n"})
    world.configure({"test": "true"})
    assert "exit code 2" in world.cli("init").stdout
    assert settings(world) == {"test": "true"}


def test_gofmt_fails_when_it_lists_a_file_and_is_left_out_if_the_code_ignores_it(bench, world):
    bench.use({"go.mod": "", "a.go": ""})
    bench.program("gofmt", "grep -l ugly *.go; true")
    bench.program("go", "true")
    world.cli("init")
    assert settings(world)["fix"] == "gofmt -w ."
    world.commit({"a.go": "ugly"})
    world.configure()
    assert "not in its format" in world.cli("init").stdout
    assert settings(world) == {"test": "go test -v ./...", "checks": ["go vet ./..."]}
