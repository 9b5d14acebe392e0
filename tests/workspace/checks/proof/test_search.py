import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.support import script
from tests.support.needs import needs
from tests.support.script import BROKEN, FIXED, NEW_TEST, plan, writes
from workspace.checks.proof import search, trials
from workspace.git.draft import Draft
from workspace.runners.suite import Suite

NODE_MODULES = Path(sys.prefix) / "runners" / "node_modules"
NOTHING = script.unit_test("nothing", "True")
REST = '\n\ndef half(n):\n    """Halves."""\n    return n / 2\n'


def test_the_reviewer_is_told_of_hunks_that_no_test_notices(world):
    world.commit({"calc.py": BROKEN + REST})
    edits = {"calc.py": FIXED + REST.replace("/ 2", "// 2"), "unused.py": "X = 1\n", "README.md": "Words.\n"}
    world.roles["planner"] = plan(files_to_modify=list(edits), test_files=["test_sum.py"])
    world.roles["builder"] = writes(edits)
    world.submit()
    world.run()
    told = world.api.of("reviewer")[0].prompt.partition("# Unproven lines")[2]
    assert [row for row in told.splitlines() if row.startswith("- ")] == ["- calc.py:7", "- unused.py:1"]
    assert [request.role for request in world.api.seen].count("reviewer") == 1


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_comments_and_docstrings_do_not_count_and_a_removal_does(bench, world, ending):
    world.commit(
        {"calc.py": f"UNUSED = 1\n\n\n{BROKEN}{REST}".replace("\n", ending), "test_sum.py": NEW_TEST}
    )
    source = f"\n\n{FIXED}{REST.replace('Halves', 'Divides')}# The end.\n"
    proof = bench.verify({"calc.py": source, "notes.js": "// Later.\n"}, script.TEST_COMMAND).proof
    assert (proof.proven, list(map(str, proof.unproven)), proof.untried) == (1, ["calc.py:1"], ())


def test_the_time_is_bounded_and_zero_switches_it_off(bench, world):
    edits = {"calc.py": FIXED, "a.py": "A = 1\n", "b.py": "B = 1\n", "README": "Words.\n"}
    hangs_when_undone = "if [ -e README ] && [ ! -e a.py ]; then sleep 600; fi"
    world.configure({"unproven_timeout_s": 1})
    proof = bench.verify(edits, hangs_when_undone).proof
    assert (proof.proven, proof.unproven, len(proof.untried)) == (0, (), 3)
    world.configure(unproven_timeout_s=0)
    assert bench.verify(edits, hangs_when_undone).proof is None


def survivors(proof):
    return [(str(hunk), one.before, one.after) for hunk in proof.unproven for one in hunk.survivors]


def test_a_branch_of_a_new_file_that_no_test_enters_is_unproven(bench):
    source = "def shipping(heavy, kilos):\n    if heavy:\n        return kilos * -9\n    return 5\n"
    test = script.unit_test("light", "post.shipping(False, 1) == 5").replace("calc", "post")
    proof = bench.verify({"post.py": source, "test_post.py": test}, script.TEST_COMMAND).proof
    assert (list(map(str, proof.unproven)), proof.untried, proof.evidence) == (["post.py:2-3"], (), "partial")


@pytest.mark.parametrize(("assertion", "evidence"), [("post", "none"), ("post.small(1)", "partial")])
def test_importing_a_new_module_is_not_noticing_it(bench, assertion, evidence):
    edits = {"post.py": "def small(n):\n    return n < 20\n"}
    edits["test_post.py"] = script.unit_test("post", assertion).replace("calc", "post")
    proof = bench.verify(edits, script.TEST_COMMAND).proof
    assert (survivors(proof), proof.evidence) == ([("post.py:2", "< 20", "<= 20")], evidence)


def test_a_new_file_that_cannot_be_altered_is_not_proven_by_being_needed(bench):
    source = 'if [ "$1" -lt 20 ]; then echo 5\nelse echo $(($1 * -9)); fi\n'
    test = script.unit_test("light", "__import__('os').popen('sh post.sh 1').read() == '5\\n'")
    proof = bench.verify({"post.sh": source, "test_post.py": test}, script.TEST_COMMAND).proof
    assert (list(map(str, proof.untried)), proof.evidence) == (["post.sh"], "partial")


def test_a_slow_setup_is_not_run_again_for_each_trial(bench, world, monkeypatch):
    monkeypatch.setattr(search, "_SHARE_FOR_A_SETUP", 0)
    world.commit({"pyproject.toml": "", "lib.rs": "const A: u8 = 1;\n"})
    world.configure({"setup": "sleep 0.02"})
    test = NEW_TEST + "        assert '2' in open('lib.rs').read()\n"
    edits = {"lib.rs": "const A: u8 = 2;\n", "calc.py": FIXED, "test_sum.py": test}
    proof = bench.verify(edits, script.TEST_COMMAND).proof
    assert (proof.proven, list(map(str, proof.untried))) == (1, ["lib.rs:1"])
    assert len(list((bench.store.folder / "environments").glob("*/made"))) == 2


def test_only_the_base_can_mark_a_file_as_generated(bench, world):
    world.commit({".gitattributes": "made.py linguist-generated\n"})
    edits = {"made.py": "A = 1\n", "own.py": "B = 1\n", ".gitattributes": "*.py linguist-generated\n"}
    proof = bench.verify(edits, script.TEST_COMMAND).proof
    assert ([hunk.path for hunk in proof.unproven], proof.evidence) == ([".gitattributes", "own.py"], "none")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("query.py", 'run(\n    """WHERE user = ?"""\n)\n'),
        ("query.pyx", 'run(\n    """WHERE user = ?"""\n)\n'),
    ],
)
def test_a_string_is_not_taken_for_a_docstring(bench, world, path, text):
    world.commit({path: text})
    proof = bench.verify({path: text.replace(" = ", " != ")}, script.TEST_COMMAND).proof
    assert list(map(str, proof.unproven)) == [f"{path}:2"]


LIMIT = {"calc.py": "def small(n):\n    return n < 20\n"}
WEAK = script.unit_test("small", "calc.small(19) and not calc.small(30)")
OBJECTS = "grep -q '< 20' calc.py"


@pytest.mark.parametrize(
    "command", [f"./flake8 && {script.TEST_COMMAND}", f"{script.TEST_COMMAND} && {OBJECTS}", "sh hidden.sh"]
)
def test_a_linter_is_no_test(bench, world, command):
    hidden = f"{OBJECTS} && {script.TEST_COMMAND}"
    bench.use({"hidden.sh": hidden})
    (world.repo / "flake8").write_text(f"#!/bin/sh\n{OBJECTS}\n")
    (world.repo / "flake8").chmod(0o755)
    world.commit({"calc.py": "def small(n):\n    return n < 20 and 0\n", "test_small.py": NOTHING})
    proof = bench.verify(LIMIT | {"test_new.py": WEAK}, command).proof
    assert proof.evidence == "partial"
    if "hidden" not in command:
        assert survivors(proof) == [("calc.py:2", "< 20", "<= 20")]


@pytest.fixture
def commands(monkeypatch):
    """Those that run. Even the quickest suite is narrowed."""
    seen, run = [], Suite.run

    def recorded(suite, tree, command, **options):
        seen.append(command)
        return run(suite, tree, command, **options)

    monkeypatch.setattr(Suite, "run", recorded)
    monkeypatch.setattr(trials, "_WORTH_NARROWING_S", 0)
    return seen


def test_the_new_tests_run_first_and_an_old_one_that_noticed_joins_them(bench, world, commands):
    old = script.unit_test("edge", "not calc.small(20)")
    bench.use({"calc.py": "def small(n):\n    return n < 9\n", "test_old.py": old, "test_other.py": NOTHING})
    proof = bench.verify(LIMIT | {"test_new.py": WEAK}, script.TEST_COMMAND).proof
    assert proof.evidence == "proven"
    assert commands[-1] == f"{script.TEST_COMMAND} test_old.py test_new.py -f"
    assert commands.count(f"{script.TEST_COMMAND} -f") == 2  # For `<=`, and to see that it was no flake.


def test_a_script_that_refuses_the_option_to_stop_early_is_run_without_it(bench):
    wrapper = f"[ $# = 1 ] && {script.TEST_COMMAND} 2> /dev/null"
    bench.use({"calc.py": "def small(n):\n    return n < 9\n", "run.sh": wrapper, "test_old.py": NOTHING})
    proof = bench.verify(LIMIT | {"test_new.py": WEAK}, "sh run.sh unittest").proof
    assert survivors(proof) == [("calc.py:2", "< 20", "<= 20")]


def test_a_known_failure_and_a_flake_notice_nothing(bench, world, monkeypatch):
    files = {"test_a.py": script.unit_test("known", "False"), "test_b.py": NOTHING}
    bench.use(files | {"calc.py": "def small(n):\n    return n < 9\n"})
    world.configure({"test": script.TEST_COMMAND, "known_failures": ["test_known"]})
    run, flaked = Suite.run, []

    def flaking(suite, tree, command, **options):
        done = run(suite, tree, command, **options)
        if "<=" in Draft(bench.store, tree).text("calc.py") and not flaked:
            flaked.append(tree)
            failed = (*done.results.failed, "test_b.Case.test_nothing")
            return replace(done, results=replace(done.results, failed=failed))
        return done

    monkeypatch.setattr(Suite, "run", flaking)
    proof = bench.verify(LIMIT | {"test_new.py": WEAK}).proof
    assert flaked and survivors(proof) == [("calc.py:2", "< 20", "<= 20")]


@pytest.mark.parametrize(("slow", "expected"), [("the alteration", "proven"), ("the machine", "partial")])
def test_a_timeout_counts_only_if_the_alteration_caused_it(bench, monkeypatch, slow, expected):
    bench.use({"calc.py": "def small(n):\n    return n < 9\n", "test_old.py": NOTHING})
    run, timeouts = Suite.run, []

    def hanging(suite, tree, command, **options):
        done = run(suite, tree, command, **options)
        if "<=" in Draft(bench.store, tree).text("calc.py") and not timeouts:
            timeouts.append(tree)
            return replace(done, ending="timeout")
        if timeouts:
            return replace(done, seconds=20 if slow == "the machine" else 0)
        return done

    monkeypatch.setattr(Suite, "run", hanging)
    assert bench.verify(LIMIT | {"test_new.py": WEAK}, script.TEST_COMMAND).proof.evidence == expected


NODE_TEST = """const assert = require("assert"), { small } = require("./small.js");
require("node:test")("small", () => assert(small(19) && !small(30)));
"""
VITEST = """import { expect, test } from "vitest";
import { small } from "./small";
test("small", () => expect([small(19), small(30)]).toEqual([true, false]));
"""
GO_TEST = """package shop
import "testing"
func TestSmall(t *testing.T) { if !Small(19) || Small(30) { t.Fatal("no") } }
"""
CRATE = (
    '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\ntest = false\n'
)
RUST_TEST = "#[test]\nfn small() { assert!(shop::small(19) && !shop::small(30)) }\n"


@pytest.mark.parametrize(
    ("command", "path", "source", "others"),
    [
        pytest.param(
            "node --test",
            "small.js",
            "exports.small = (n) => n < 20;\n",
            {"small.test.js": NODE_TEST},
            marks=needs("node"),
        ),
        pytest.param(
            "vitest run",
            "small.ts",
            "export const small = (n: number): boolean => n < 20;\n",
            {"small.test.ts": VITEST, "package.json": "{}"},
            marks=needs("vitest (make .venv/installed-runners)", NODE_MODULES.is_dir()),
        ),
        pytest.param(
            "go test -vet=off ./...",
            "small.go",
            "package shop; func Small(n int) bool { return n < 20 }\n",
            {"small_test.go": GO_TEST, "go.mod": "module shop\ngo 1.19\n"},
            marks=needs("go"),
        ),
        pytest.param(
            "cargo test",
            "src/lib.rs",
            "pub fn small(n: u8) -> bool { n < 20 }\n",
            {"tests/small.rs": RUST_TEST, "Cargo.toml": CRATE},
            marks=needs("cargo"),
        ),
    ],
    ids=["JavaScript", "TypeScript", "Go", "Rust"],
)
def test_a_boundary_that_no_test_pins_is_found(bench, command, path, source, others):
    repo = bench.use(others | {path: source.replace("20", "10")})
    if "package.json" in others:
        (repo / "node_modules").symlink_to(NODE_MODULES)
    proof = bench.verify({path: source}, command).proof
    assert (survivors(proof), proof.noticed) == ([(f"{path}:1", "< 20", "<= 20")], 1)
