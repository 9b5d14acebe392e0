import json

import pytest

from agents.roles import verifier
from tests.support import script
from tests.support.bench import PYTEST
from tests.support.needs import needs
from tests.support.script import FIXED
from workspace.runners.logs import read_log
from workspace.runners.results import results_of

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


@pytest.mark.parametrize(("files", "source", "expected"), [({}, WORSE, 3), (RED, FIXED, 2)])
def test_only_a_new_failure_is_run_again_and_only_once(bench, world, files, source, expected):
    runs = world.folder / "runs"
    world.commit(files)
    world.configure({"test": f"echo >> {runs}; {script.TEST_COMMAND}"}, sandbox="off")
    verified = bench.verify({"calc.py": source})
    assert (verified.result, verified.flake, len(runs.read_text())) == ("failed", None, expected)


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


@needs("npm")
def test_node_is_read_test_by_test_and_run_in_part(bench, world):
    def case(name, claim):
        return f"require('node:test')('{name}', () => require('assert')({claim}))\n"

    manifest = json.dumps({"scripts": {"test": "node --test && node -e 0"}})
    tests = {"a.test.js": case("good", "true"), "b.test.js": case("bad", "false")}
    bench.use({"package.json": manifest, "index.js": "module.exports = 1"} | tests)
    world.configure({"known_failures": ["bad"]})
    edits = {"index.js": "module.exports = 2", "c.test.js": case("new", "require('.') == 2")}
    step = bench.step(edits, test_files=["c.test.js"])
    probed, verified = step.item.probed, verifier.verify(step)
    assert (probed.run.command, probed.run.ran, probed.failed_on_base) == ("node --test c.test.js", 1, True)
    assert (verified.result, verified.run.ran, verified.excused) == ("passed", 3, ("bad",))


@pytest.mark.parametrize(
    ("output", "passed", "failed"),
    [
        ("test src/lib.rs - add (line 3) ... ok\ntest t::b ... FAILED", ("src/lib.rs - add",), ("t::b",)),
        (
            "--- PASS: TestA (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL\tshop\t0.002s",
            ("shop::TestA",),
            ("shop::TestB",),
        ),
        ("\x1b[32m✔ a \x1b[90m(1.2ms)\x1b[39m\n✖ b (2ms)\n✖ failing tests:", ("a",), ("b",)),
        ("  ● Console\n  ● cart > b\nTests:       1 failed, 1 passed, 2 total", (), ("cart > b",)),
        ("FAILED t.py::test_b - assert 0\n1 failed, 1 passed in 0.02s", (), ("t.py::test_b",)),
    ],
)
def test_runners_with_no_report_are_read_from_their_output(tmp_path, output, passed, failed):
    results = results_of([], read_log(output, tmp_path), str)
    assert (results.ran, results.passed, results.failed) == (2, passed, failed)


def test_any_runner_can_hand_over_a_junit_report(bench):
    cases = '<testcase classname="cart" name="a"/><testcase name="b"><failure/></testcase>'
    cases += '<testcase name="c"><skipped/></testcase>'
    run = bench.run(f"""echo '<testsuite>{cases}</testsuite>' > "$PIZARRA_JUNIT" """)
    assert (run.ending, run.results.passed, run.results.failed) == ("failed", ("cart::a",), ("b",))
    assert bench.run('echo "<broken" > "$PIZARRA_JUNIT"').ending == "passed"
