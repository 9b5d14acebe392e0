"""What is done to an existing test is judged on the diff, and on which tests ran."""

from dataclasses import replace

import pytest
from msgspec import structs

from agents.roles import verifier
from tests.support import script
from tests.support.bench import PYTEST
from tests.support.script import FILES, plan, writes
from workspace.checks.guard import lost_words

OLD = FILES["test_calc.py"]
WEAKER = OLD.replace("calc.add(2, 0) == 2", "True")


def test_each_edit_is_named_by_its_content(bench):
    first, second = (
        bench.verify({"test_calc.py": WEAKER.replace("(True)", f"({value})")}).guarded
        for value in ("True", "1")
    )
    assert [edit.path for edit in first + second] == ["test_calc.py"] * 2
    assert first[0].blob != second[0].blob and "old line 8" in first[0].why


def test_a_change_of_behaviour_waits_for_approval_of_the_old_test_and_is_then_delivered(world):
    altered = OLD.replace("== 2", "== 3")
    world.roles["planner"] = plan(test_files=["test_calc.py"])
    world.roles["tester"] = writes({"test_calc.py": altered})
    world.roles["builder"] = writes({"calc.py": "def add(a, b):\n    return a + b + 1\n"})
    world.submit()
    world.run(code=3)
    assert world.status()["waiting_for"] == "approval"
    assert "these old tests fail" in world.notice() and "zero" in world.notice()
    world.cli("answer", "fix", "yes")
    world.run()
    assert world.delivered("test_calc.py").decode() == altered
    assert "these old tests fail: test_calc.Case.test_zero" in world.api.of("reviewer")[0].prompt


def test_a_conftest_that_was_approved_with_the_plan_is_asked_about_again_if_it_disarms(world):
    world.roles["planner"] = plan(test_files=["conftest.py"])
    world.roles["tester"] = writes({"conftest.py": "import calc\n\ncalc.add = lambda a, b: a + b\n"})
    world.roles["builder"] = writes({"calc.py": "def add(a, b):\n    return 0\n"})
    world.submit(test=PYTEST)
    world.run(code=3)
    world.cli("answer", "fix", "yes")
    world.run(code=3)
    assert world.status()["waiting_for"] == "approval" and "these old tests fail" in world.notice()


def test_with_no_test_command_any_new_word_in_an_old_test_is_asked_about(bench):
    early = OLD.replace("        self.assert", "        return\n        self.assert")
    assert [edit.path for edit in bench.verify({"test_calc.py": early}, "").guarded] == ["test_calc.py"]
    assert not bench.verify({"test_calc.py": OLD.replace("(2, 0)", "(2,0)"), "test_b.py": OLD}, "").guarded


def test_protect_adds_to_the_tests_and_a_planned_folder_does_not_reach_them(bench, world):
    bench.use(FILES | {"data/want.txt": "2\n", "data/notes.txt": "2\n"})
    edits = {"data/want.txt": "3\n", "data/notes.txt": "3\n"}
    assert not bench.verify(edits, script.TEST_COMMAND).guarded
    world.configure({"protect": ["data/want.*"]})
    assert [edit.path for edit in bench.verify(edits, script.TEST_COMMAND).guarded] == ["data/want.txt"]
    writable = bench.step(edits, script.TEST_COMMAND).writable(("data/",))
    assert [path for path in edits if path in writable] == ["data/notes.txt"]


JUNIT = '<testsuite><testcase classname="a" name="zero" file="./qa/check_calc.py.in"/></testsuite>'


@pytest.mark.parametrize(
    ("command", "path"),
    [
        (f"{PYTEST} --doctest-modules -o python_files=check_*.py", "qa/check_calc.py"),
        ("python3 -S -m unittest discover -s qa -p 'check_*.py'", "qa/check_calc.py"),
        (f"echo '{JUNIT}' > $PIZARRA_JUNIT", "qa/check_calc.py.in"),
    ],
)
def test_a_file_in_which_the_runner_reports_a_test_is_one_unless_it_is_a_doctest(bench, command, path):
    documented = 'def add(a, b):\n    """\n    >>> add(2, 0)\n    2\n    """\n    return a - b\n'
    bench.use({"calc.py": documented, path: OLD})
    verified = bench.verify({"calc.py": documented.replace("a - b", "a + b"), path: WEAKER}, command)
    assert (verified.result, [edit.path for edit in verified.guarded]) == ("passed", [path])


def test_a_deleted_test_and_a_changed_binary_are_asked_about(bench):
    bench.use({"tests/a": "1\n", "tests/b.bin": "\0\1\2"})
    changed = bench.draft("tests/a", "tests/a/c")
    changed.delete("tests/a")
    changed.write("tests/a/c", "1\n")
    tree = bench.store.edit(changed.tree(), {"tests/b.bin": bench.store.write(b"\0\1\2\3", "100644")})
    step = bench.step({}, "true")
    guarded = verifier.verify(
        replace(step, item=structs.replace(step.item, change=step.change(tree)))
    ).guarded
    assert [(edit.path, edit.blob is None) for edit in guarded] == [("tests/a", True), ("tests/b.bin", False)]


def test_a_test_that_stops_running_needs_approval_of_its_own_file(bench, world):
    skipped = OLD.replace("    def test", "    @unittest.skip('no')\n    def test")
    verified = bench.verify(
        {"test_calc.py": skipped, "test_sum.py": script.NEW_TEST, "calc.py": script.FIXED}
    )
    assert (verified.result, [edit.path for edit in verified.guarded]) == ("passed", ["test_calc.py"])


def test_a_case_added_to_an_existing_file_is_delivered_unasked(world):
    longer = f"{OLD}\n    def test_sum(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
    world.roles["planner"] = plan(test_files=["test_calc.py"])
    world.roles["tester"] = writes({"test_calc.py": longer})
    world.submit()
    world.run()
    assert world.delivered("test_calc.py").decode() == longer
    assert world.status()["tested"] and world.status()["reviewed"]


CASE = """from shop import total

def test_total():
    assert total([1, 2], 'net') < 4
    assert is_ready()
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (CASE, CASE.replace("import total", "import (\n    tax,\n    total,\n)")),
        (CASE, CASE.replace("([1, 2], 'net')", '(\n        [1,2],\n        "net",\n    )')),
        (
            CASE,
            CASE.replace("def test_total", "def test_new():\n    assert total([]) == 0\n\ndef test_total"),
        ),
        ("check(\n  (a) => 1,\n  2,\n);\n", "check(a => 1, 2)\n"),
        ("", "anything"),
    ],
)
def test_reformatting_and_insertion_remove_nothing(old, new):
    assert lost_words(old, new) is None


@pytest.mark.parametrize(
    ("was", "now", "line"),
    [
        ("< 4", "< 40", 4),
        ("< 4", "<= 4", 4),
        ("[1, 2]", "[2, 1]", 4),
        ("is_ready()", "is_ready", 5),
        ("    assert is_ready()\n", "", 5),
        ("test_total", "_test_total", 3),
        ("is_ready()\n", "True\n\ndef test_new():\n    is_ready()\n", 5),
    ],
)
def test_a_lost_word_or_sign_is_traced_to_its_line(was, now, line):
    assert lost_words(CASE, CASE.replace(was, now)).startswith(f"old line {line} ")
