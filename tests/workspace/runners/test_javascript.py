import json
import sys
from pathlib import Path

import pytest

from tests.support.needs import needs
from workspace.runners.table import try_to_narrow
from workspace.runners.vitest import Vitest

NODE_MODULES = Path(sys.prefix) / "runners" / "node_modules"
needs_node_runners = needs("jest and vitest (make .venv/installed-runners)", NODE_MODULES.is_dir())


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "npm run lint && borp && npm run types", "lint": "eslint .", "types": "tsd"}, "borp a.js"),
        ({"test": "pnpm unit && tsd", "unit": "TZ=UTC c8 --100 node --test"}, "TZ=UTC node --test a.js"),
        ({"pretest": "tsc", "test": "jest --ci"}, "tsc && jest --ci a.js"),
        ({"test": "jest && mocha"}, None),
        ({"test": "npm test"}, None),
        ({"test": "./run.sh"}, None),
    ],
)
def test_a_package_script_is_narrowed_at_its_runner(scripts, expected):
    assert try_to_narrow("pnpm test", ["a.js"], scripts) == expected


@pytest.mark.parametrize("script", ["jest --ci", "yarn jest --ci"])
def test_yarn_runs_a_narrowed_runner_since_there_may_be_no_node_modules(script):
    assert try_to_narrow("yarn test", ["a.js"], {"test": script}) == "yarn jest --ci a.js"


def test_a_narrowed_vitest_still_writes_its_report():
    command = try_to_narrow(f"npm test --{Vitest.report_options}", ["a.js"], {"test": "vitest run"})
    assert command == f"vitest run a.js{Vitest.report_options}"


def node_project(bench, world, runner, files, known):
    repo = bench.use({"package.json": json.dumps({"scripts": {"test": runner}})} | files)
    (repo / "node_modules").symlink_to(NODE_MODULES)
    world.configure({"test": "npm test", "known_failures": known}, unproven_timeout_s=0)


@needs_node_runners
def test_jest_is_read_by_file_and_an_open_handle_is_no_failure(bench, world):
    test = "describe('cart', () => {\n  it('adds', () => { %s })\n})\n"
    listens = "require('net').createServer().listen(0, '127.0.0.1'); expect(require('./index')).toBe(1)"
    files = {
        "index.js": "module.exports = 1",
        "a.test.js": test % "expect(0).toBe(1)",
        "b.test.js": test % listens,
    }
    node_project(bench, world, "jest --detectOpenHandles --forceExit", files, ["cart \u203a adds"])
    verified = bench.verify({"index.js": "module.exports = +1"})
    assert "open handle" in bench.log(verified)
    assert (verified.result, verified.excused) == ("passed", ("a.test.js::cart \u203a adds",))
    assert bench.verify({"index.js": "module.exports = 2"}).failures == ("b.test.js::cart \u203a adds",)


@needs_node_runners
def test_a_known_vitest_failure_does_not_excuse_an_unhandled_rejection(bench, world):
    head = "import { it, expect } from 'vitest'\nimport { one } from './index.js'\n"
    cases = "it('old', () => expect(0).toBe(1))\nit('good', () => expect(one()).toBe(1))\n"
    files = {"index.js": "export const one = () => 1", "a.test.js": head + cases}
    node_project(bench, world, "vitest run", files, ["a.test.js::old"])
    assert bench.verify({"index.js": "export const one = () => +1"}).result == "passed"
    rejects = "export const one = () => { Promise.reject(new Error('lost')); return 1 }"
    assert bench.verify({"index.js": rejects}).result == "failed"


@pytest.mark.parametrize(
    "said",
    [
        'error Command "jest" not found. Did you mean "test"?',
        "Usage Error: Couldn't find the node_modules state file - running an install might help",
    ],
)
def test_yarn_with_nothing_installed_cannot_start(bench, said):
    assert bench.run("cat said; exit 1", {"said": said}).ending == "cannot_start"
