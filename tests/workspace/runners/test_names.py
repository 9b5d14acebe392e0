"""Names from behind wrappers and from each runner's own output. The logs are cut from real runs."""

import json

import pytest

from schemas.outcomes import NewTest
from tests.support.needs import needs
from workspace.checks.green_run import is_name_of
from workspace.checks.new_tests import new_tests
from workspace.git.draft import Draft
from workspace.runners.results import results_of
from workspace.runners.table import ask_for_names, read_log, stop_early, try_to_narrow

CTEST = """Test project /checkout/build
    Start 1: adds
1/4 Test #1: adds .............................   Passed    0.05 sec
2/4 Test #2: gone .............................***Not Run   0.00 sec
3/4 Test #3: off ..............................***Not Run (Disabled)   0.00 sec
4/4 Test #4: skips ............................***Skipped   0.01 sec
67% tests passed, 1 tests failed out of 3
"""
NEXTEST = """    Starting 2 tests across 1 binary (1 test skipped)
        SKIP [         ] (───) r t::off
        PASS [   0.274s] (1/2) r t::good
        FAIL [   2.207s] (2/2) r t::bad
    test t::bad ... FAILED
    test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 2 filtered out; finished in 1.95s
     Summary [   2.223s] 2 tests run: 1 passed, 1 failed, 1 skipped
        FAIL [   2.207s] (2/2) r t::bad
"""
PNPM = """p/a test$ node --test
p/b test$ tsc && node --test
p/a test: not ok 1 - old
p/b test: error TS2304: Cannot find name 'x'.
p/a test: # fail 1
p/a test: Failed
"""
UNITTEST = "import sys, unittest\nclass T(unittest.TestCase):\n    def test_a(self): assert {}\n"


def read(log, project):
    return results_of([], read_log(log, project), str)


def test_ctest_is_read_by_name(tmp_path):
    results = read(CTEST, tmp_path)
    assert (results.passed, results.failed, results.skipped) == (("adds",), ("gone",), ("off", "skips"))
    assert results.ran == 2 and not results.unnamed_failure


@pytest.mark.parametrize("log", [NEXTEST, NEXTEST.replace("    test ", "test ")])
def test_nextest_counts_a_failure_once(log, tmp_path):
    results = read(log, tmp_path)
    assert (results.passed, results.failed) == (("r::t::good",), ("r::t::bad",))
    assert (results.ran, results.skipped, results.unnamed_failure) == (2, ("r::t::off",), False)


def test_djangos_first_test_may_share_a_line_with_a_migration(tmp_path):
    log = "  Applying shop.0001_initial...test_a (shop.tests.T.test_a) ... ok\nRan 1 test in 0.006s\nOK\n OK"
    assert read(log, tmp_path).passed == ("shop.tests.T.test_a",)


def test_a_package_that_fails_outside_its_tests_is_not_hidden_by_anothers_failure(tmp_path):
    assert read(PNPM, tmp_path).failed == ("old",) and not read(PNPM, tmp_path).unnamed_failure
    assert read(f"{PNPM}p/b test: Failed", tmp_path).unnamed_failure


@pytest.mark.parametrize(
    ("command", "scripts", "asked"),
    [
        ("python manage.py test -v1 shop", {}, "python manage.py test -v 2 -v2 shop"),
        (
            "python -m django test && django-admin test",
            {},
            "python -m django test -v 2 && django-admin test -v 2",
        ),
        ("python manage.py testserver", {}, "python manage.py testserver"),
        ("make test", {}, "make -k test"),
        ("pnpm test", {"test": "jest"}, "pnpm test"),
        ("pnpm test", {"test": "NODE_OPTIONS=--no-warnings jest"}, "pnpm run test"),
    ],
)
def test_what_is_added(command, scripts, asked):
    assert ask_for_names(command, scripts).partition(" --json")[0].rpartition("; ")[2] == asked


@pytest.mark.parametrize(
    ("command", "target", "added"),
    [
        ("python manage.py test", "shop/tests.py::T::test_a", "shop.tests.T.test_a"),
        ("django-admin test shop", "shop/test_a.py", "--pattern=test_a.py"),
        ("cargo nextest run", "tests/cart.rs", "--test=cart"),
        ("mvn test", "a/src/test/java/x/ATest.java", "-Dtest=ATest -Dsurefire.failIfNoSpecifiedTests=false"),
    ],
)
def test_narrowing_and_stopping(command, target, added):
    assert try_to_narrow(command, [target], {}) == f"{command} {added}"
    assert stop_early(command) != command


def test_an_addition_that_changes_the_outcome_is_left_out_from_then_on(bench):
    bench.use({"test_a.py": UNITTEST.format("'-v' not in sys.argv")})
    command = "python3 -m unittest"
    assert bench.run(command).ending == "failed"
    assert bench.suite().run_once(bench.base, command).ending == "passed"
    assert bench.run(command, {"other.py": ""}).ending == "passed"


def test_a_base_that_is_red_either_way_keeps_its_names(bench):
    bench.use({"test_a.py": UNITTEST.format("0") + "    def test_b(self): pass\n"})
    assert bench.suite().run_once(bench.base, "python3 -m unittest").results.passed == ("test_a.T.test_b",)


@needs("node")
def test_two_packages_behind_a_script_may_have_a_test_of_the_same_name(bench):
    case = "require('node:test')('same', () => require('assert')(%s))\n"
    files = {"a/x.test.js": case % 1, "b/x.test.js": case % 0, "package.json": json.dumps({})}
    bench.use(files | {"all.sh": "(cd a; node --test); cd b; node --test"})
    results = bench.run("sh all.sh").results
    assert (results.passed, results.failed) == (("a/x.test.js::same",), ("b/x.test.js::same",))
    assert not results.unnamed_failure


def test_each_modules_reports_are_read_and_never_a_tracked_one(bench):
    report = '<testsuite><testcase classname="x.ATest" name="adds()"/></testsuite>'
    files = {"pom.xml": "", "a/pom.xml": "", "b/src/A.java": "", "target/surefire-reports/TEST-x.xml": report}
    bench.use(files)
    copy = "mkdir -p $to; cp target/*/TEST-x.xml $to"
    results = bench.run(
        f"for to in a/target/surefire-reports b/build/test-results/test; do {copy}; done"
    ).results
    assert results.passed == ("a::x.ATest::adds", "b::x.ATest::adds")


def test_a_new_test_is_told_from_another_packages_and_found_where_it_is_compiled():
    assert is_name_of(NewTest("a/src/x.test.ts", "same"), "a/dist/x.test.js::same")
    assert not is_name_of(NewTest("a/x.test.js", "same"), "b/x.test.js::same")


def test_new_tests_of_java_and_cmake_are_matched_with_their_names(bench):
    java, cmake = "src/test/java/x/ATest.java", "CMakeLists.txt"
    tree = bench.edited({java: "  @Test\n  void adds() {}\n", cmake: "add_test(NAME sums COMMAND t)\n"})
    assert set(new_tests(bench.draft(), Draft(bench.store, tree))) == {
        NewTest(java, "adds"),
        NewTest(cmake, "sums"),
    }
    assert is_name_of(NewTest(java, "adds"), "a::x.ATest::adds")
    assert not is_name_of(NewTest(java, "adds"), "a::x.OtherTest::adds")
    assert is_name_of(NewTest(cmake, "sums"), "sums")


RED = "not ok 1 - a\n# tests 1\n# suites 0\n# pass 0\n# fail 1\n"
NPM, MAKE = "npm error workspace {}\n", "make{}: *** [Makefile:2: test] Error 1\n"


@pytest.mark.parametrize(
    ("log", "unnamed"),
    [
        (RED + NPM.format("a@1.0.0") + "> tsc\n" + NPM.format("b"), True),
        (RED + NPM.format("a") * 2 + RED + NPM.format("b"), False),
        (RED + MAKE.format("[1]") + MAKE.format("") + "b.c:1: error\n" + MAKE.format(""), True),
        ((RED + MAKE.format("[1]") + MAKE.format("")) * 2, False),
    ],
)
def test_a_failed_test_explains_only_its_own_package_or_target(log, unnamed, tmp_path):
    assert read_log(log, tmp_path).unnamed_failure == unnamed
