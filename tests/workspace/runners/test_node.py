import json

from agents.roles import verifier
from tests.support.needs import needs


@needs("node")
def test_a_short_name_that_two_tests_share_excuses_neither(bench, world):
    case = "require('node:test')('same', () => require('assert')(%s))\n"
    bench.use(
        {"index.js": "module.exports = 1", "a.test.js": case % "0", "b.test.js": case % "require('./index')"}
    )
    world.configure({"known_failures": ["same"]}, unproven_timeout_s=0)
    assert bench.verify({"index.js": "module.exports = 0"}, "node --test").failures == ("same",)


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
    assert (verified.result, verified.run.ran, verified.excused) == ("passed", 3, ("b.test.js::bad",))
