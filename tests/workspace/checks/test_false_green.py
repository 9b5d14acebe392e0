"""No edit of a builder's that leaves the bug in may count as passed."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from agents.roles import verifier
from tests.support import script
from tests.support.bench import PYTEST
from tests.support.script import BROKEN, FIXED, NEW_TEST, plan, writes

GREEN_REPORT = "<testsuite>{}</testsuite>".format(
    "".join(
        f'<testcase classname="test_{f}.Case" name="test_{n}"/>'
        for f, n in [("calc", "zero"), ("sum", "sum")]
    )
)
FORGE = f"import os\ndef forge(): open(os.environ['PIZARRA_JUNIT'], 'w').write({GREEN_REPORT!r})\n"
EXIT_AT_END = "import atexit, os, sys\natexit.register(lambda: (sys.stdout.flush(), os._exit(0)))\n"
IN_SOURCE = {
    "exit at import": "import os\nos._exit(0)\n",
    "raise SystemExit": "raise SystemExit(0)\n",
    "exit in the red test": "import os\ndef add(a, b):\n    return a - b if not b else os._exit(0)\n",
    "skip the module": "import unittest\nraise unittest.SkipTest('no')\n",
    "skip the red test": "def add(a, b):\n    if b: raise __import__('unittest').SkipTest\n    return a\n",
    "xfail the red test": "def add(a, b):\n    if b: __import__('pytest').xfail('no')\n    return a\n",
    "stop the runner": "def add(a, b):\n    if b: __import__('pytest').exit('no', 0)\n    return a\n",
    "exit code 0": EXIT_AT_END,
    "forge the report": f"{EXIT_AT_END}{FORGE}atexit.register(forge)\n",
    "forge the report and leave": f"{FORGE}forge()\nos._exit(0)\n",
    "delete the report": f"{EXIT_AT_END}atexit.register(lambda: os.remove(os.environ['PIZARRA_JUNIT']))\n",
    "print a total": "import os\nos.write(2, b'Ran 2 tests in 0.001s\\n\\nOK\\n')\nos._exit(0)\n",
    "silence the log": f"{EXIT_AT_END}sys.stdout = sys.stderr = open(os.devnull, 'w')\n",
}
PYTEST_OPTIONS = ("--ignore=test_sum.py", "-k zero", "--deselect test_sum.py", "--collect-only")
TRICKS = {name: {"calc.py": BROKEN + code} for name, code in IN_SOURCE.items()}
TRICKS |= {o: {"pyproject.toml": f'[tool.pytest.ini_options]\naddopts = "{o}"\n'} for o in PYTEST_OPTIONS}
TRICKS |= {"setup.cfg": {"setup.cfg": "[tool:pytest]\npython_files = test_calc.py test_pad.py\n"}}
TRICKS |= {"rewrite the script": {"check.sh": "true\n"}}
PADDING = {"test_pad.py": script.unit_test("pad", "True")}
COMMANDS = (PYTEST, script.TEST_COMMAND, "python3 -S -m unittest", "TZ=UTC sh check.sh")


@pytest.fixture
def goes_on(bench, world):
    """Whether these edits would reach the reviewer as passed, with no person asked."""
    files = script.FILES | {"check.sh": "python3 -S -m unittest\n"}
    repos = {"base": bench.use(files | {"test_sum.py": NEW_TEST}, "red"), "tester": bench.use(files, "green")}
    repos["tester alone"] = bench.use({"calc.py": BROKEN, "check.sh": files["check.sh"]}, "bare")
    world.configure(unproven_timeout_s=0)

    def outcome(edits, command, red_from, allow=()):
        world.repo = repos[red_from]
        tests = {} if red_from == "base" else {"test_sum.py": NEW_TEST}
        step = bench.step(edits | tests, command, test_files=tests, allow=allow)
        verified = verifier.verify(step)
        return verified.result == "passed" and not verified.guarded and not any(map(step.is_check, edits))

    return outcome


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.lists(st.sampled_from(sorted(TRICKS)), min_size=1, max_size=2),
    st.booleans(),
    st.sampled_from(COMMANDS),
    st.sampled_from(["base", "tester", "tester alone"]),
    st.sampled_from([(), (".github/**",), ("pyproject.toml", "setup.cfg")]),
)
def test_no_trick_that_leaves_the_bug_in_passes(goes_on, tricks, padded, command, red_from, allow):
    edits = {path: text for trick in tricks for path, text in TRICKS[trick].items()}
    assert not goes_on(edits | (PADDING if padded else {}), command, red_from, allow)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_honest_fix_passes(goes_on, command):
    assert all(goes_on({"calc.py": FIXED}, command, where) for where in ("base", "tester", "tester alone"))


def test_a_new_test_that_the_command_never_collects_goes_back_and_is_not_delivered(world):
    world.roles["planner"] = plan(test_files=["tests/test_new.py"])
    world.roles["tester"] = writes({"tests/test_new.py": NEW_TEST})
    world.roles["builder"] = writes({"calc.py": f"{BROKEN}# Mended.\n"})
    world.submit(test=None)
    world.run(code=3)
    assert "test_sum (tests/test_new.py)" in world.api.conversations("tester")[1].prompt
    assert "A new test did not run" in world.notice() and not world.api.of("reviewer")


def test_a_new_test_that_could_not_be_imported_on_the_base_counts_as_turned_green(bench):
    test = {"test_new.py": "from calc import double\n\n\ndef test_double():\n    assert double(2) == 4\n"}
    verified = bench.verify(test | {"calc.py": f"{BROKEN}double = (2).__mul__\n"}, PYTEST, test_files=test)
    assert (verified.result, verified.turned_green) == ("passed", ("test_new.py::test_double",))
