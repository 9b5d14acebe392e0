import pytest

from schemas.outcomes import TestResults as Results
from workspace.checks.proof.verdicts import verdict
from workspace.runners.suite import SuiteRun

NAMED = Results(2, passed=("a", "b"))
NOT_BUILT = Results(1, failed=("shop",), unloaded=("shop",))


@pytest.mark.parametrize(
    ("before", "after", "output", "expected"),
    [
        (NAMED, Results(1, failed=("a",)), "SyntaxError: in JSON at position 0", "noticed"),
        (NAMED, NOT_BUILT, "NameError: name 'X' is not defined", "noticed"),
        (NAMED, Results(), "E   ZeroDivisionError: division by zero", "noticed"),
        (NAMED, NOT_BUILT, "FAIL\tshop [build failed]", "void"),
        (NAMED, NOT_BUILT, "SyntaxError: Unexpected token", "void"),
        (NAMED, Results(), "error: could not compile `shop`", "void"),
        (NAMED, Results(), "3:5  error  Unexpected constant condition", "void"),
        (NAMED, NAMED, "FAIL Required test coverage of 100% not reached", "missed"),
        (Results(2), Results(2), "  1 passing (2ms)\n  1 failing", "noticed"),
        (Results(2), Results(2), "  2 passing (2ms)\nERROR: Coverage for lines (90%)", "missed"),
        (Results(), Results(), "", "noticed"),
        (Results(), Results(), "a.ts(1,5): error TS2322: Type 'string'", "void"),
        (Results(), Results(), "Coverage failure: total of 90 is less than 100", "void"),
    ],
)
def test_a_red_run_counts_only_if_a_test_noticed(before, after, output, expected):
    green = SuiteRun("passed", 0, "", 1, True, before)
    assert verdict(SuiteRun("failed", 1, output, 1, True, after), green) == expected
