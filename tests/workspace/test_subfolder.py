import tomllib

import pytest

from pizarra.setup.install_commands import detect_setup
from tests.support import script
from tests.support.api import final, use
from tests.support.bench import PYTEST, both_ways, needs_sandbox
from tests.support.script import BROKEN, FIXED, in_turn, plan, turns, writes
from tests.support.world import write_files
from workspace.checks.guard import Guard
from workspace.checks.protected_files import named_by
from workspace.git import paths
from workspace.runners.detect import detect_test
from workspace.runners.project import is_project
from workspace.runners.table import narrow

TESTS = (
    "import os\n\nimport calc\n\n\ndef test_bad():\n    assert False\n\n\n"
    "def test_good():\n    assert os.environ['SHOP'] == 'open-late' and calc.add(2, 0) == 2\n"
)
SHOP = {
    ".gitignore": ".venv\n.env\n",
    "test_root.py": "raise SystemExit('the root was tested')\n",
    "backend/pyproject.toml": "",
    "backend/src/calc.py": BROKEN,
    "backend/tests/test_calc.py": TESTS,
}
SMALL = {f"backend/{path}": text for path, text in script.FILES.items()} | {"backend/setup.cfg": ""}


def configure(world, folder, mode="auto", **settings):
    root, world.repo = world.repo, world.repo / folder
    world.configure(settings, sandbox=mode)
    world.repo = root


@both_ways
def test_a_project_is_tested_fixed_and_checked_in_its_folder(bench, world, mode):
    repo = bench.use(SHOP)
    lint = "#!/bin/sh\n! grep -n TODO $PWD/src/*.py /dev/null\n"
    write_files(repo, {"backend/.env": "SHOP=open-late\n", "backend/.venv/bin/own-lint": lint})
    (repo / "backend/.venv/bin/own-lint").chmod(0o755)
    world.commit({"backend/src/old.py": "# TODO old\n"})
    settings = {"env_file": ".env", "known_failures": ["tests/test_calc.py::test_bad"]}
    configure(world, "backend", mode, fix="echo '# fixed' >> src/calc.py", checks=["own-lint"], **settings)
    source, test = "backend/src/calc.py", "backend/tests/test_sum.py"
    world.roles["planner"] = plan(files_to_modify=[source], test_files=[test])
    world.roles["tester"] = writes({test: script.NEW_TEST})
    world.roles["builder"] = in_turn(writes({source: f"{FIXED}# TODO new\n"}), writes({source: FIXED}))
    world.submit(repo=str(repo / "backend"), test=None)
    world.run()

    assert world.delivered(source).decode() == f"{FIXED}# fixed\n"
    assert (world.status()["repo"], world.status()["corrections"]) == (str(repo), 1)
    assert "tests/test_calc.py::test_bad" in world.report()
    probed = next(entry for entry in world.trail() if entry["kind"] == "probed")
    assert f"{PYTEST} tests/test_sum.py" in str(probed)
    shown = world.api.conversations("builder")[1].prompt.partition("reports this")[2]
    assert "TODO new" in shown and "TODO old" not in shown
    for role in ("planner", "tester", "builder", "reviewer"):
        assert "The project is in backend/." in world.api.conversations(role)[0].prompt


@needs_sandbox
def test_setup_and_commands_run_in_the_folder_and_a_revision_stays_there(bench, world):
    repo = bench.use(SMALL)
    configure(world, "backend", setup="mkdir .venv && pwd > .venv/made")
    world.roles["planner"] = plan(files_to_modify=["backend/calc.py"])
    world.roles["builder"] = turns(
        use("run_command", command="cat .venv/made; sed -i 's/a - b/a + b/; $a # more' calc.py"),
        use("run_tests", paths=["backend/test_calc.py"]),
        final(summary="Done.", blocker=None),
    )
    world.cli("submit", "--id", "fix", "--skip-gates", script.REQUEST, cwd=repo / "backend")
    world.run()
    ran, tested = (request.results[0]["content"] for request in world.api.of("builder") if request.turn)
    assert "/checkout/backend\n" in ran and "kept: backend/calc.py" in ran
    assert tested.startswith("$ python3 -m unittest -v test_calc.py\npassed")
    revision = world.cli("revise", "fix", "Add one more comment.").stdout.split()[0]
    world.run()
    assert world.delivered("backend/calc.py", revision).decode() == f"{FIXED}# more\n# more\n"


def test_only_a_project_that_is_named_leaves_the_root(bench, world):
    repo = bench.use(SMALL | {"src/a.py": "", "backend/docs/a.md": ""})
    world.configure({"test": "", "env": ["SHOP"], "checks": ["true"]})
    world.roles["planner"] = plan(files_to_modify=[], answer="It subtracts.")
    usual = ("submit", "--skip-gates", script.REQUEST, "--id")
    world.cli(*usual, "standing", cwd=repo / "backend")
    world.cli(*usual, "inner", "--repo", "src")
    world.cli(*usual, "below", "--repo", "backend/docs")
    world.submit("relative", repo="src", test=None)
    world.submit("default", test=None)
    world.cli("run", "--once", "--repo", "backend", code=None)
    for task in ("standing", "inner", "relative", "below", "default"):
        policy = world.trail(task)[0]["event"]["tests"]
        expected = ("backend", None, []) if task in ("below", "default") else ("", "", ["true"])
        assert (policy["folder"], policy["command"], policy["checks"]) == expected
        assert policy["env"] == ["SHOP"]


def test_init_writes_the_folders_own_entry(bench, world):
    repo = bench.use(SMALL)
    world.configure({"test": "make all", "base": "main"})
    assert "Project    backend" in world.cli("init", "--repo", "backend").stdout
    assert tomllib.loads((world.board / "config.toml").read_text())["repos"] == {
        str(repo): {"test": "make all", "base": "main"},
        str(repo / "backend"): {"test": "python3 -m unittest -v", "base": "main"},
    }
    (repo / "new").mkdir()
    configure(world, "new", test="true")
    assert "commit it first" in world.cli("init", "--repo", "new", code=1).stderr


@pytest.mark.parametrize("above", [{}, {"pytest.ini": "[pytest]\n"}])
def test_tests_are_named_from_the_folder(bench, world, above):
    bench.use({"backend/tests/test_a.py": "def test_a():\n    assert False\n"} | above)
    assert "fails: tests/test_a.py::test_a" in world.cli("init", "--repo", "backend").stdout


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a/package.json"], True),
        (["a/tests/test_it.py", "package.json"], True),
        (["a/Makefile", "a/tests/run.sh"], True),
        (["a/Makefile", "a/requirements.txt", "a/conf.py"], False),
        (["a/shop/tests/test_it.py", "pyproject.toml"], False),
        (["a/cart.test.js", "package.json"], False),
        (["a/b/package.json", "ab/package.json"], False),
    ],
)
def test_what_makes_a_folder_a_project(files, expected):
    assert is_project("a", files) is expected


def test_a_workspaces_member_uses_its_lock_file(bench):
    member = {"packages/a/package.json": '{"scripts": {"test": "mocha"}}'}
    repo = bench.use(member | {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [packages/*]"})
    draft = bench.draft()
    assert detect_test(draft, "packages/a") == "pnpm test"
    assert "pnpm install" in detect_setup(draft, repo, "packages/a")
    assert narrow("pnpm test", ["packages/a/a.test.js"], draft, "packages/a") == "mocha a.test.js"
    assert narrow("pnpm test", ["packages/b/b.test.js"], draft, "packages/a") == "pnpm test"
    (repo / "node_modules").mkdir()
    assert detect_setup(draft, repo, "packages/a") is None


def test_the_runner_is_protected_from_the_folder():
    files = ["backend/run.sh", "ci/all.sh", "backend/pytest.py", "run.sh", "backend/calc.py"]
    named = named_by("./run.sh && sh ../ci/all.sh", lambda path: "true" if path in files else "", "backend")
    protected = [path for path in files if path in named or paths.is_runner(path, "backend")]
    assert protected == files[:3]


def test_a_test_that_stops_running_is_traced_to_its_file_in_the_folder(bench):
    bench.use({"backend/checks.py": "def test_a(): ...\n", "checks.py": ""})
    changed = bench.draft("backend/checks.py")
    changed.write("backend/checks.py", "\n")
    found = Guard(bench.draft(), changed, "pytest", folder="backend").edits(["checks.py::test_a"])
    assert [edit.path for edit in found] == ["backend/checks.py"]
