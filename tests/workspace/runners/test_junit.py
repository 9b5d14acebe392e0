def test_any_runner_can_hand_over_a_junit_report(bench):
    cases = '<testcase classname="cart" name="a"/><testcase name="b"><failure/></testcase>'
    cases += '<testcase name="c"><skipped/></testcase>'
    run = bench.run(f"""echo '<testsuite>{cases}</testsuite>' > "$PIZARRA_JUNIT" """)
    assert (run.ending, run.results.passed, run.results.failed) == ("failed", ("cart::a",), ("b",))
    assert bench.run('echo "<broken" > "$PIZARRA_JUNIT"').ending == "passed"
