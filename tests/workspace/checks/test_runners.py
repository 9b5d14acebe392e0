"""Real runners: full names, known failures that excuse only themselves, and failures with no name."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.needs import needs
from workspace.runners.logs import read_log
from workspace.runners.results import results_of

NODE_MODULES = Path(sys.prefix) / "runners" / "node_modules"
needs_node_runners = needs("jest and vitest (make .venv/installed-runners)", NODE_MODULES.is_dir())


def go_package(name, value):
    test = f'package {name}\nimport "testing"\n'
    test += 'func TestNew(t *testing.T) { if Value != 1 { t.Fatal("no") } }\n'
    return {f"{name}/{name}.go": f"package {name}\nvar Value = {value}\n", f"{name}/{name}_test.go": test}


@needs("go")
def test_a_known_go_failure_excuses_neither_its_namesake_nor_a_crash(bench, world):
    bench.use({"go.mod": "module shop\ngo 1.19\n"} | go_package("a", 2) | go_package("b", 1))
    world.configure({"test": "go test -vet=off ./...", "known_failures": ["TestNew"]}, unproven_timeout_s=0)
    verified = bench.verify({"b/b.go": "package b\n\nvar Value = 1\n"})
    assert (verified.result, verified.excused) == ("passed", ("shop/a::TestNew",))
    assert "a_test.go:3: no" in bench.log(verified) and '"Action"' not in bench.log(verified)
    assert bench.verify({"b/b.go": "package b\nvar Value = 3\n"}).failures == ("shop/b::TestNew",)
    assert (
        bench.verify({"b/b.go": 'package b\nvar Value = 1\nfunc init() { panic("no") }\n'}).result == "failed"
    )


GO_AROUND = """package a

import ("os"; "testing"; "time")

func TestMain(m *testing.M) {
	code := m.Run()
	os.WriteFile("../a.ran", nil, 0o600)
	for _, err := os.Stat("../b.ran"); err != nil; _, err = os.Stat("../b.ran") { time.Sleep(1e7) }
	time.Sleep(3e8)
	os.Exit(code)
}
"""
GO_WITHIN = """package b

import ("os"; "testing"; "time")

func TestMain(m *testing.M) {
	for _, err := os.Stat("../a.ran"); err != nil; _, err = os.Stat("../a.ran") { time.Sleep(1e7) }
	code := m.Run()
	os.WriteFile("../b.ran", nil, 0o600)
	os.Exit(code)
}
"""


@needs("go")
def test_go_packages_that_run_at_the_same_time_keep_their_own_tests(bench):
    overlap = {"a/main_test.go": GO_AROUND, "b/main_test.go": GO_WITHIN}
    bench.use({"go.mod": "module shop\ngo 1.19\n"} | go_package("a", 2) | go_package("b", 1) | overlap)
    results = bench.run("go test -vet=off -p 2 ./...").results
    assert (results.failed, results.passed) == (("shop/a::TestNew",), ("shop/b::TestNew",))
    assert not results.dispute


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


@needs("cargo")
def test_a_new_rust_test_is_seen_to_turn_green_and_an_ignored_one_is_not_passed(bench, world):
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    bench.use({"Cargo.toml": manifest, "src/lib.rs": "pub fn one() -> u8 { 0 }\n"})
    world.configure(unproven_timeout_s=0)
    test = "#[test]\nfn is_one() { assert_eq!(shop::one(), 1) }\n"
    edits = {"src/lib.rs": "pub fn one() -> u8 { 1 }\n", "tests/one.rs": test}
    verified = bench.verify(edits, "cargo test", test_files=["tests/one.rs"])
    assert (verified.result, verified.turned_green) == ("passed", ("one::is_one",))
    ignored = bench.verify(edits | {"tests/one.rs": test.replace("\nfn", "\n#[ignore]\nfn")}, "cargo test")
    assert (ignored.result, [test.name for test in ignored.unseen]) == ("failed", ["is_one"])


@needs("node")
def test_a_short_name_that_two_tests_share_excuses_neither(bench, world):
    case = "require('node:test')('same', () => require('assert')(%s))\n"
    bench.use(
        {"index.js": "module.exports = 1", "a.test.js": case % "0", "b.test.js": case % "require('./index')"}
    )
    world.configure({"known_failures": ["same"]}, unproven_timeout_s=0)
    assert bench.verify({"index.js": "module.exports = 0"}, "node --test").failures == ("same",)


MOCHA = """
  cart
    ✔ adds
  { printed: 'by a test' }
    with tax
      ✔ rounds (52ms)
      1) refunds
      - converts

  2 passing (70ms)
  1 pending
  1 failing

  1) cart
       with tax
         refunds:
"""


def test_mocha_is_read_by_name_only_if_the_names_add_up(tmp_path):
    named = [("adds", "passed"), ("rounds", "passed"), ("converts", "skipped"), ("refunds", "failed")]
    assert read_log(MOCHA, tmp_path).cases == named
    unsure = results_of([], read_log("    1) printed by a test" + MOCHA, tmp_path), str)
    assert (unsure.passed, unsure.failed, unsure.ran, unsure.unnamed_failure) == ((), (), 3, True)


@pytest.mark.parametrize(
    "said",
    [
        'error Command "jest" not found. Did you mean "test"?',
        "Usage Error: Couldn't find the node_modules state file - running an install might help",
    ],
)
def test_yarn_with_nothing_installed_cannot_start(bench, said):
    assert bench.run("cat said; exit 1", {"said": said}).ending == "cannot_start"
