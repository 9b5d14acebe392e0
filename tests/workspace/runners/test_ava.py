"""ava's log, shortened from what version 6 wrote."""

from pathlib import Path

from workspace.runners.results import results_of
from workspace.runners.table import read_log

LISTING = """
  - [skip] later
  ✔ adds
  ✔ slow (really) (215ms)
  ✔ limit() (2.5s)
"""
GREEN = f"{LISTING}  ─\n\n  3 tests passed\n  1 test skipped\n"
RED = f"""{LISTING}  ✘ [fail]: breaks
  ✘ [fail]: throws Error thrown in test
  ─

  breaks

  a.js:4

  throws

  Error thrown in test:

  ─

  2 tests failed
  1 test skipped
"""


def read(output):
    return results_of([], read_log(output, Path("/checkout")), str)


def test_quick_and_slow_tests_are_named_alike():
    results = read(GREEN)
    assert results.passed == ("adds", "limit()", "slow (really)")
    assert (results.ran, results.skipped, results.skips) == (3, ("later",), 1)


def test_a_failure_is_named_without_its_message():
    results = read(RED)
    assert (results.ran, results.failed, results.unnamed_failure) == (5, ("breaks", "throws"), False)


def test_a_file_that_crashes_is_a_failure_of_no_test():
    assert read(f"{RED}  1 uncaught exception\n").unnamed_failure
