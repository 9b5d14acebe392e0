import pytest

from agents.roles import verifier
from tests.support import script
from tests.support.bench import PYTEST
from tests.support.needs import needs
from tests.support.script import FIXED

RED = {f"test_{name}.py": script.unit_test(name, "False") for name in ("old", "other")}
OLD = "test_old.py::Case::test_old"
WORSE = "def add(a, b):\n    return 0\n"


def test_a_known_failure_is_excused_and_any_other_blocks_delivery(world):
    world.commit(RED)
    world.configure({"known_failures": [OLD]}, max_corrections=0)
    world.roles["builder"] = script.writes({"calc.py": WORSE})
    world.submit(test=PYTEST)
    world.run(code=3)
    notice = world.notice()
    assert "Fails: `test_other.py::Case::test_other` (also failed on the base)" in notice
    assert "Fails: `test_calc.py::Case::test_zero`\n" in notice
    assert f"Known failures, excused: `{OLD}`" in notice
    assert not world.branches() and not world.api.of("reviewer")


@pytest.mark.parametrize("command", [PYTEST, "python3 -m unittest discover -s t -v"])
def test_known_failures_hold_under_the_tasks_own_command(bench, world, command):
    bench.use({"calc.py": "", "t/test_old.py": RED["test_old.py"], "t/test_a.py": script.unit_test("a", "1")})
    world.configure({"test": "false", "known_failures": [f"t/{OLD}"]})
    verified = bench.verify({"calc.py": FIXED}, command)
    assert (verified.result, len(verified.excused)) == ("passed", 1)


def test_a_run_of_known_failures_alone_never_passes(bench, world):
    world.commit(RED)
    command = "python3 -S -m unittest -v test_old"
    world.configure({"test": command, "known_failures": [OLD]})
    assert bench.verify({"calc.py": FIXED}).result == "untested"
    assert bench.verify({"calc.py": FIXED}, command).failures == ("test_old.Case.test_old",)


def test_a_known_failure_does_not_excuse_its_namesake(bench, world):
    twin = script.unit_test("old", "calc.add(2, 0) == 2")
    world.commit({"test_old.py": RED["test_old.py"], "sub/__init__.py": "", "sub/test_old.py": twin})
    world.configure({"test": script.TEST_COMMAND, "known_failures": [OLD]})
    assert "sub.test_old.Case.test_old" in bench.verify({"calc.py": WORSE}).failures


def test_a_new_failure_gets_one_rerun_and_a_flake_is_reported(world):
    runs = world.folder / "runs"
    second_run_fails = f"(open('{runs}', 'a').write('x'), open('{runs}').read())[1] != 'xx'"
    world.commit({"test_flaky.py": script.unit_test("flaky", second_run_fails)})
    world.configure(sandbox="off")
    world.submit()
    world.run()
    assert (runs.read_text(), world.status()["corrections"]) == ("xxx", 0)
    assert "the rerun passed. `test_flaky.Case.test_flaky`" in world.report()


def test_a_flake_on_the_base_gets_its_second_run_and_proves_nothing(bench, world):
    runs = world.folder / "runs"
    lucky = f"(open('{runs}', 'a').write('x'), open('{runs}').read())[1] == 'change xx'"
    world.commit({"test_flaky.py": script.unit_test("flaky", lucky)})
    world.configure({"test": script.TEST_COMMAND}, sandbox="off")
    step = bench.step({"calc.py": FIXED})
    runs.write_text("change ")
    verified = verifier.verify(step)
    assert (verified.result, verified.flaky) == ("passed", ("test_flaky.Case.test_flaky",))
    assert not verified.turned_green


@pytest.mark.parametrize(("files", "source"), [({}, WORSE), (RED, FIXED)])
def test_a_failure_is_run_again_only_once(bench, world, files, source):
    runs = world.folder / "runs"
    world.commit(files)
    world.configure({"test": f"echo >> {runs}; {script.TEST_COMMAND}"}, sandbox="off")
    step = bench.step({"calc.py": source})
    runs.write_text("")
    verified = verifier.verify(step)
    assert (verified.result, verified.flake, len(runs.read_text())) == ("failed", None, 2)


@pytest.mark.parametrize(
    "edits",
    [
        {"calc.py": "import os\nos._exit(0)\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--collect-only"\n'},
        {"Makefile": "test:\n\ttrue\n"},
    ],
)
@needs("make")
def test_a_change_that_switches_the_tests_off_fails(bench, world, edits):
    world.commit({"Makefile": f"test:\n\t{PYTEST}\n"})
    verified = bench.verify(edits, "make test")
    assert verified.result == "failed" and verified.fewer_ran
