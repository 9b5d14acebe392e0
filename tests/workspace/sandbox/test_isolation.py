import tracemalloc

from tests.support.bench import both_ways, needs_sandbox
from tests.support.world import until


@both_ways
def test_nothing_outlives_the_time_limit(bench, world, mode):
    world.configure(sandbox=mode, test_timeout_s=2)
    # Only the sandbox can follow a process that leaves the group.
    leave = "os.setsid(); " if mode == "required" else ""
    child = f"python3 -S -c 'import os, time; {leave}time.sleep(600)' {world.folder}/mark"
    seen = []
    run = bench.suite(lambda: seen.extend(world.processes())).run(bench.base, f"trap '' TERM; {child} & wait")
    assert run.ending == "timeout" and seen
    until(lambda: not world.processes())


def test_gigabytes_of_output_cost_bounded_memory(bench):
    tree = bench.base
    tracemalloc.start()
    run = bench.suite().run(tree, "echo first; head -c 2147483648 /dev/zero; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.output.startswith("first") and run.output.endswith("last\n")
    assert "2,146,483,659 bytes left out" in run.output
    assert peak < 30_000_000


@needs_sandbox
def test_a_report_that_is_a_link_is_not_followed(bench, world):
    (world.home / "a.xml").write_text('<testsuite><testcase name="private"/></testsuite>')
    assert bench.run(f'ln -s {world.home}/a.xml "$PIZARRA_JUNIT"').results.passed == ()


def test_read_only_leftovers_are_removed(bench, world):
    assert bench.run("mkdir -p a/b && touch a/b/c && chmod 0 a/b a").ending == "passed"
    assert not list(world.board.glob("work/checkouts/*"))
