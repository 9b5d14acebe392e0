import tomllib

from tests.support.world import snapshot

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
    output = world.cli("init", "--yes").stdout
    assert "absent_dep" in output and "give --setup" in output
    assert "known_failures" not in written(world)[repo]
    world.commit(RED)
    assert "Not installed: absent_dep" in world.cli("init").stdout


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
