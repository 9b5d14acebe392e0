import pytest

from pizarra.setup.install_commands import detect_setup, install_commands
from workspace.runners.project import Project

TESTS = {"tests/test_a.py": "def test_a():\n    pass\n"}
UV = {"uv.lock": ""}
EXTRAS = '[project]\nname = "shop"\ndependencies = ["attrs>=1"]\n[project.optional-dependencies]\n'
EXTRAS += 'tests = ["freezegun", "shop[img]"]\ntests-mypy = ["mypy"]\nimg = ["Pillow"]\ndocs = ["sphinx"]\n'
BUILT = {"pyproject.toml": f"[build-system]\n{EXTRAS}"}
FILES = {"requirements/base.txt": "", "requirements/test.txt": "", "dev-requirements.txt": "python-dateutil"}


@pytest.fixture(autouse=True)
def tools_are_on_path(monkeypatch):
    monkeypatch.setattr("pizarra.setup.install_commands._is_on_path", lambda program: True)


@pytest.mark.parametrize(
    ("files", "missing", "first"),
    [
        (BUILT, [], "install -e '.[tests]' pytest"),
        (BUILT, ["PIL", "unlisted"], "install -e '.[tests,img]' pytest"),
        ({"pyproject.toml": EXTRAS}, [], "install 'attrs>=1' freezegun pytest"),
        ({"pyproject.toml": '[dependency-groups]\nqa = ["pytest"]'}, [], "install --group qa pytest"),
        (FILES, ["dateutil"], "base.txt -r requirements/test.txt -r dev-requirements.txt pytest"),
        ({"setup.py": "setup(extras_require={'qa': ['PyYAML']})"}, ["yaml"], "install -e '.[qa]' pytest"),
        ({"setup.py": "(", "setup.cfg": "[options.extras_require]\ntest = x"}, [], "-e '.[test]' pytest"),
        ({"pyproject.toml": '[dependency-groups]\ntest = ["x"]', "uv.lock": ""}, [], "uv sync --group test"),
    ],
)
def test_the_setup_comes_from_the_projects_own_lists(bench, files, missing, first):
    bench.use(TESTS | files)
    commands = install_commands(Project(bench.draft()), missing)
    assert commands[0].endswith(first)
    assert not any(word in command for command in commands for word in ("unlisted", "docs", "sphinx"))


def test_a_node_folder_that_lists_a_missing_package_is_installed_too(bench):
    inner = '{"devDependencies": {"@a/b": "1"}}'
    bench.use({"package.json": '{"scripts": {"test": "mocha"}}', "test/package.json": inner})
    assert install_commands(Project(bench.draft()), ["@a/b"]) == ["npm install && (cd ./test && npm install)"]


def test_a_yarn_project_with_nothing_installed_gets_a_setup_that_may_update_its_lock_file(bench):
    repo = bench.use({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""})
    assert detect_setup(bench.draft(), repo) == "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"


def test_installed_dependencies_are_preferred_to_a_setup(bench):
    repo = bench.use(TESTS | UV)
    (repo / ".venv").mkdir()
    assert (detect_setup(bench.draft(), repo), install_commands(Project(bench.draft()))) == (
        None,
        ["uv sync"],
    )


def test_a_project_with_a_compiled_extension_gets_a_setup_all_the_same(bench):
    repo = bench.use(TESTS | UV | {"src/shop/__init__.py": ""})
    (repo / ".venv").mkdir()
    (repo / "src/shop/_fast.abi3.so").touch()
    assert detect_setup(bench.draft(), repo) == "uv sync"


def test_a_project_with_no_lock_file_can_be_installed_with_pip(bench):
    manifest = '[build-system]\n[project.optional-dependencies]\ntest = ["pytest"]'
    bench.use(TESTS | {"requirements.txt": "", "pyproject.toml": manifest})
    assert install_commands(Project(bench.draft()))[0].endswith(
        "pip install -r requirements.txt -e '.[test]' pytest"
    )
