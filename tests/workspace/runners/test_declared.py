"""What projects declare about their tests, and the command and setup that follow from it."""

import sys
from dataclasses import dataclass

import pytest

from pizarra.setup.install_commands import install_commands
from workspace.runners.detect import candidates
from workspace.runners.project import Project

PY = f"py3{sys.version_info.minor}"
PACKAGE = {"setup.py": "", "shop.py": "", "tests/test_a.py": "def test_a():\n    pass\n"}
MEASURED = "commands =\n coverage run -m pytest\n coverage report"
THRESHOLD = {".coveragerc": "[report]\nfail_under = 90"}
PYTEST = "python3 -m pytest"
MATRIX = f"""
[tox]
envlist = lint, {{py27,{PY}}}-dj{{42,52,main}}-{{postgres,sqlite}}
[base]
deps = freezegun
[testenv]
deps =
    {{[base]deps}}
    dj42: Django>=4.2,<5
    dj52: Django>=5.2,<6  # the newest
    !sqlite: psycopg
    -r{{toxinidir}}/tests/needs.txt
extras = yaml
setenv =
    PYTHONPATH = {{toxinidir}}
    DB = {{env:DB:a b}}
    OUT = {{envtmpdir}}/out
commands =
    coverage erase
    coverage run --source shop -m django test \\
        --settings=tests.settings {{posargs:tests}}
    - pylint shop
    coverage report
[testenv:lint]
commands = flake8
"""
DOCTESTS = """commands =
    mypy: pytest -k types
    tests: pytest
[tox]
envlist = 3.1{0-9}-{mypy,tests}, docs-doctests, doctest
[testenv:docs-doctests]
commands = sphinx-build -b doctest docs {envtmpdir}
[testenv:doctest]
commands = python -m doctest a.md
"""
TOX_TOML = """
[env_run_base]
commands = [["pytest", "--basetemp={env_tmp_dir}", {replace = "posargs", default = ["docs"], extend = true}]]
set_env = {TZ = "UTC"}
"""
NOX = """
import nox
COMMON = ["-W", "error"]
@nox.session
def lint(session):
    session.run("ruff", "check")
@nox.session(python=["3.12"])
def tests(session):
    session.install("-e", ".[yaml]", "freezegun")
    args = session.posargs or ["tests"]
    session.run("pytest", *COMMON, *args, env={"TZ": "UTC"})
"""
WORKFLOW = """
jobs:
  test:
    steps:
      - run: |
          if [ -f tests/needs.txt ]; then pip install -r tests/needs.txt; fi
          ./deploy.sh
      - run: pytest --doctest-glob='*.md' --cov shop --junitxml=${{ matrix.os }}.xml | tee log
"""
CMAKE = 'option(SHOP_BUILD_TESTS "Build (all) tests" OFF)\nenable_testing()\n'
C = {"a.c": "", "tests/a.c": "", "tests/test_helper.py": "def test_a():\n    pass\n"}


@dataclass
class Files:
    files: dict[str, str]

    def text(self, path):
        return self.files.get(path, "")


def tox(settings):
    return PACKAGE | {"tox.ini": f"[testenv]\n{settings}"}


@pytest.mark.parametrize(
    ("files", "test"),
    [
        (tox("commands = pytest --doctest-modules {posargs}"), f"{PYTEST} --doctest-modules"),
        (tox("commands = py.test --cov --cov-fail-under=90 []"), f"{PYTEST} --cov --cov-fail-under=90"),
        (tox("commands = pytest --cov shop --junitxml a.xml") | THRESHOLD, f"{PYTEST} --cov shop"),
        (tox(MEASURED), PYTEST),
        (tox(MEASURED) | THRESHOLD, "python3 -m coverage run -m pytest && python3 -m coverage report"),
        (tox("commands = coverage report") | THRESHOLD, f"{PYTEST} -q"),
        (tox("changedir = tests\ncommands = pytest {toxinidir}/docs"), f"cd tests && {PYTEST} ../docs"),
        (tox("commands =\n pytest\n python -m doctest a.md"), f"{PYTEST} && python3 -m doctest a.md"),
        (tox(DOCTESTS), f"{PYTEST} && python3 -m doctest a.md"),
        (tox("commands = poetry run pytest -x"), f"{PYTEST} -x"),
        (tox("commands = {[testenv]commands}"), f"{PYTEST} -q"),
        (tox("commands = pytest 'open"), f"{PYTEST} -q"),
        (PACKAGE | {"tox.ini": MATRIX}, "DB='a b' python3 -m django test --settings=tests.settings tests"),
        (PACKAGE | {"tox.toml": TOX_TOML, "uv.lock": ""}, "TZ=UTC uv run pytest docs"),
        (PACKAGE | {"noxfile.py": NOX}, f"TZ=UTC {PYTEST} -W error tests"),
        (PACKAGE | {"noxfile.py": "def ("}, f"{PYTEST} -q"),
        (PACKAGE | {"Makefile": "B = .venv/bin\ntest: u\nu:\n\t@$(B)/pytest $(ARGS) -x"}, f"{PYTEST} -x"),
        (PACKAGE | {"Makefile": "test: data\n\tpytest\ndata:\n\t./generate"}, "make test"),
        (PACKAGE | {".github/workflows/ci.yml": WORKFLOW}, f"{PYTEST} '--doctest-glob=*.md'"),
        ({"manage.py": "import django", "shop/tests.py": ""}, "python3 manage.py test"),
        (PACKAGE | {"runtests.py": ""}, "python3 runtests.py"),
        (C | {"Makefile": "check: a\n\t./a"}, "make check"),
        ({"package.json": '{"scripts": {"test:unit": "ava"}}'}, "npm run test:unit"),
        ({"pom.xml": ""}, "mvn -B test"),
    ],
)
def test_the_declared_command_comes_first(files, test):
    assert candidates(Project(Files(files)))[0].test == test


def test_a_c_project_is_built_in_its_test_command_and_never_tested_by_its_helper():
    [only] = candidates(Project(Files(C | {"CMakeLists.txt": CMAKE})))
    assert only.test.startswith("cmake -S . -B build -DSHOP_BUILD_TESTS=ON && cmake --build build")
    assert "&& ctest --test-dir build" in only.test


@pytest.mark.parametrize(
    ("files", "part"),
    [
        ({"tox.ini": MATRIX}, "install freezegun 'Django>=5.2,<6' -r tests/needs.txt -e '.[yaml]'"),
        ({"noxfile.py": NOX}, "install freezegun -e '.[yaml]' pytest"),
        ({".github/workflows/ci.yml": WORKFLOW}, "install -r tests/needs.txt -e . pytest"),
        ({"poetry.lock": ""}, "{ poetry install ||"),
        ({"pdm.lock": "", "pyproject.toml": '[dependency-groups]\ntest = ["x"]'}, "pdm install -G test"),
        ({"Pipfile.lock": ""}, "pipenv install --dev"),
    ],
)
def test_the_setup_installs_what_is_declared_or_locked(files, part):
    assert part in install_commands(Project(Files(PACKAGE | {"tests/needs.txt": ""} | files)))[0]


def test_a_lock_files_tool_is_installed_if_it_is_not_there(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    files = {"package.json": '{"scripts": {"test": "x"}}', "pnpm-lock.yaml": "lockfileVersion: '6.0'"}
    assert install_commands(Project(Files(files)))[0].startswith("npm install --prefix ~/.pnpm-tool pnpm@8 ")


def test_init_turns_to_the_next_declaration_when_one_runs_no_test(bench, world):
    bench.use({"test_a.py": PACKAGE["tests/test_a.py"], "tox.ini": "[testenv]\ncommands = pytest gone"})
    output = world.cli("init").stdout
    assert f"No tests   passed under {PYTEST} gone" in output
    assert f'test = "{PYTEST} -q"' in (world.board / "config.toml").read_text()
