import pytest

from tests.support import script
from tests.support.api import final, use
from workspace.runners.results import results_of
from workspace.runners.table import read_log


@pytest.mark.parametrize(
    "output",
    [
        "==== 5 passed, 3 skipped, 1 xfailed in 0.1s ====",
        "Ran 8 tests in 0.1s\n\nFAILED (failures=1, skipped=3, expected failures=1)",
        "Test Suites: 1 skipped, 1 passed, 2 total\nTests:       2 skipped, 1 todo, 5 passed, 8 total",
        " Test Files  1 passed | 1 skipped (2)\n      Tests  5 passed | 3 skipped (8)",
        "  5 passing (3ms)\n  3 pending",
        "# pass 5\n# fail 0\n# skipped 2\n# todo 1",
        "  5 tests passed\n  3 tests skipped",
        "test result: ok. 5 passed; 0 failed; 1 ignored;\ntest result: ok. 0 passed; 0 failed; 2 ignored;",
        "--- SKIP: TestA (0s)\n--- SKIP: TestB (0s)\n--- SKIP: TestC (0s)\nok  \tshop\t0.1s",
        "8 examples, 0 failures, 3 pending",
        "8 runs, 9 assertions, 0 failures, 0 errors, 3 skips",
        "Tests run: 8, Errors: 0, Skipped: 3, Time elapsed: 1 s\n[INFO] Tests run: 8, Errors: 0, Skipped: 3",
        "Tests: 8, Assertions: 9, Skipped: 3.",
    ],
)
def test_each_runners_count_is_read(output, tmp_path):
    assert results_of([], read_log(output, tmp_path), str).skips == 3


def test_the_model_the_report_and_the_timeline_are_told(world):
    case = "import unittest\n@unittest.skip('no')\nclass T(unittest.TestCase):\n    def test_x(self): pass\n"
    world.commit({"test_idle.py": case})
    world.roles["builder"] = script.turns(
        use("write_file", path="calc.py", content=script.FIXED),
        use("run_tests", paths=[]),
        final(summary="Done.", blocker=None),
    )
    world.submit()
    world.run()
    assert "passed, 1 ran, 1 skipped" in world.api.of("builder")[-1].text
    assert "passed, 1 ran, 1 skipped" in world.report()
    assert "tests passed, 1 ran, 1 skipped" in world.cli("show", "fix").stdout
