"""Commands that start several runners, and tests that have subtests."""

import pytest

from tests.support.bench import PYTEST
from tests.support.needs import needs
from workspace.checks.green_run import no_longer_run
from workspace.runners.results import excused

TWO = "import unittest\nclass T(unittest.TestCase):\n    def test_good(self): pass\n"
TWO += "    def test_bad(self): assert 0\n"
SUBTESTS = """import unittest
class T(unittest.TestCase):
    def test_some(self):
        'Says what it does.'
        for i in range(3):
            with self.subTest(i=i):
                if i in {}: self.skipTest('no')
    def test_mixed(self):
        for i in range(3):
            with self.subTest(i=i):
                if i == 0: self.skipTest('no')
                assert 0
    def test_whole(self): self.skipTest('no')
"""
NODE = """const {test} = require('node:test');
test('top', () => {}); test('bad', () => { throw 1 }); test('later', {todo: true}, () => { throw 1 });
test('parent', async t => { await t.test('one', () => {}); await t.test('two', {skip: true}, () => {}) });
"""


def test_a_report_that_is_overwritten_is_read_and_that_of_a_tests_own_pytest_is_not(bench):
    nested = "import os\ndef test_outer(): os.system('python3 -m pytest -q test_c.py; sleep 0.1')\n"
    script = f"{PYTEST} test_a.py; {PYTEST} test_a.py test_b.py; python3 -m unittest -v test_c"
    bench.use({"test_a.py": TWO, "test_b.py": nested, "test_c.py": TWO, "check.sh": script})
    results = bench.run("sh check.sh").results
    assert results.failed == ("test_a.py::T::test_bad",) * 2 + ("test_c.T.test_bad",)
    assert results.passed == ("test_a.py::T::test_good",) * 2 + (
        "test_b.py::test_outer",
        "test_c.T.test_good",
    )
    assert excused(results, results, ["test_a.py::T::test_bad"]) == ("test_a.py::T::test_bad",)
    assert not results.unnamed_failure


@pytest.mark.parametrize("line", ["FAILED a.py::test_new", ""])
def test_a_failure_that_only_the_log_shows_is_not_lost(bench, line):
    report = '<testsuite><testcase name="known"><failure/></testcase></testsuite>'
    log = f"echo '{line}'; echo '1 failed in 0.1s'; echo '1 failed in 0.1s'"
    results = bench.run(f"""{log}; echo '{report}' > "$PIZARRA_JUNIT" """).results
    assert ("a.py::test_new" in results.failed) == bool(line)
    assert results.unnamed_failure == (not line)


@pytest.mark.parametrize("command", [PYTEST, "python3 -m unittest"])
def test_a_skipped_subtest_leaves_its_test_run_unless_it_ran_before(bench, command):
    bench.use({"test_a.py": SUBTESTS.format("[1]")})
    base = bench.run(command).results
    (passed,), (failed,) = base.passed, base.failed
    assert passed.endswith("test_some") and failed.endswith("test_mixed") and not base.unnamed_failure
    assert passed not in base.skipped and base.skipped[-1].endswith("test_whole")
    assert no_longer_run(base, base) == []
    after = bench.run(command, {"test_a.py": SUBTESTS.format("[1, 2]")}).results
    assert no_longer_run(base, after) == [passed]


@needs("node")
def test_nodes_junit_gives_top_level_tests_and_a_parents_own_failure(bench):
    bench.use({"a.test.js": NODE})
    command = 'node --test --test-reporter=junit --test-reporter-destination="$PIZARRA_JUNIT"'
    results = bench.run(command).results
    assert (results.passed, results.failed) == (("one", "parent", "top"), ("bad",))
    assert results.skipped == ("later", "two") and not results.unnamed_failure
    parent_fails = NODE.replace("await t.test('two'", "throw 1; await t.test('two'")
    assert bench.run(command, {"a.test.js": parent_fails}).results.unnamed_failure
