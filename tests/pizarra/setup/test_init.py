import json
import tomllib

from tests.support.needs import needs
from tests.support.world import snapshot, write_files

RED = {"test_all.py": "def test_good():\n    pass\n\n\ndef test_bad():\n    assert False\n"}
NEEDS_DEP = {"test_a.py": "import absent_dep\n\n\ndef test_a():\n    pass\n"}


def written(world):
    return tomllib.loads((world.board / "config.toml").read_text())["repos"]


def test_init_writes_what_it_detected_and_keeps_the_rest(world):
    (world.board / "config.toml").write_text('# Mine.\nparallel = 3\n[repos."~/../repo"]\nenv = ["ABSENT"]\n')
    (world.repo / "notes.txt").write_text("unfinished")
    before = snapshot(world.repo)
    output = world.cli("init").stdout
    assert written(world) == {"~/../repo": {"env": ["ABSENT"], "test": "python3 -m unittest -v"}}
    assert (world.board / "config.toml").read_text().startswith("# Mine.\nparallel = 3\n")
    assert all(part in output for part in ("passed, 1 ran", "Uncommitted work", "not set here: ABSENT"))
    assert snapshot(world.repo) == before


def test_failures_are_recorded_only_with_consent(bench, world):
    repo = str(bench.use(RED))
    assert "fails: test_all.py::test_bad" in world.cli("init").stdout
    assert "known_failures" not in written(world)[repo]
    world.cli("init", stdin="sí\n")
    assert written(world)[repo]["known_failures"] == ["test_all.py::test_bad"]


def test_a_missing_dependency_is_not_offered_as_a_known_failure(bench, world):
    repo = str(bench.use(NEEDS_DEP))
    world.commit(RED)
    done = world.cli("init", "--yes", code=1)
    assert "Not installed: absent_dep" in done.stdout and "give --setup" in done.stderr
    assert "Record these" not in done.stdout and "known_failures" not in written(world)[repo]
    world.configure({"known_failures": ["test_a", "test_all.py::test_bad"]})
    world.cli("init")


def test_init_fails_while_tests_cannot_load(bench, world):
    bench.use(RED | {"test_broken.py": "def ("})
    assert "test_broken cannot load" in world.cli("init", code=1).stderr
    world.commit({"conftest.py": "raise RuntimeError('no')"})
    assert "cannot load, and none passes" in world.cli("init", "--yes", code=1).stderr


def test_init_finds_the_extra_and_the_ignored_files_that_the_tests_need(bench, world):
    case = "def test_{0}():\n    if not os.path.exists('locale/{0}/shop.mo'):\n        pytest.skip()\n"
    tests = "import os, pytest, yaml_lite\n" + "".join(map(case.format, ("es", "fr", "de")))
    manifest = '[project.optional-dependencies]\ndocs = ["sphinx"]\nformats = ["PyYAML-lite>=1"]\n'
    ignore = "*.mo\n.env\n.venv\nbuild\nnotes.txt\n"
    repo = bench.use({"test_a.py": tests, "pyproject.toml": manifest, "uv.lock": "", ".gitignore": ignore})
    built = dict.fromkeys(("locale/es/shop.mo", "locale/fr/shop.mo", "build/a.txt", "notes.txt", ".env"), "x")
    write_files(repo, built)
    script = 'case "$*" in *formats) touch yaml_lite.py;; sync*) ;; *) shift; python3 -m "$@";; esac'
    bench.program("uv", script)
    assert "passed, 2 ran, 1 skipped, " in world.cli("init").stdout
    settings = {"test": "uv run pytest -q", "setup": "uv sync --extra formats", "lend": ["locale/**/*.mo"]}
    assert written(world)[str(repo)] == settings


@needs("npm")
def test_compiled_sources_are_built_and_not_lent(bench, world):
    scripts = {"build": "mkdir dist && cp a.js dist", "test": "node -e \"require('./dist/a.js')\""}
    repo = bench.use({"package.json": json.dumps({"scripts": scripts}), "a.js": "", ".gitignore": "dist"})
    write_files(repo, {"dist/a.js": ""})
    world.cli("init")
    assert written(world)[str(repo)]["test"] == "npm run build && npm test"
    assert "lend" not in written(world)[str(repo)]


def test_init_turns_to_a_setup_when_what_is_installed_is_not_enough(bench, world):
    repo = bench.use(NEEDS_DEP | {"uv.lock": ""})
    (repo / ".venv").mkdir()
    bench.program("uv", 'if [ $1 = sync ]; then touch absent_dep.py; else shift; python3 -m "$@"; fi')
    output = world.cli("init").stdout
    assert "Borrowed   .venv" in output and "passed, 1 ran" in output
    assert written(world)[str(repo)] == {"test": "uv run pytest -q", "setup": "uv sync"}


def test_nothing_is_written_when_the_tests_cannot_run(bench, world):
    assert "no-such-runner" in world.cli("init", "--test", "no-such-runner", code=1).stderr
    assert "no index" in world.cli("init", "--setup", "echo no index; false", code=1).stdout
    bench.use({"README.md": "Words."})
    assert "no test command was found" in world.cli("init", code=1).stderr
    assert not (world.board / "config.toml").exists()


def test_the_run_that_init_made_is_the_first_tasks_baseline(bench, world):
    world.configure(sandbox="off")
    runs = world.folder / "runs"
    world.cli("init", "--test", f"echo run >> {runs}")
    assert bench.step({}).item.baselined.run.outcome == "passed"
    assert runs.read_text() == "run\n"
