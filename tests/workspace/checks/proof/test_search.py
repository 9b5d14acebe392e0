import pytest

from tests.support import script
from tests.support.script import BROKEN, FIXED, NEW_TEST, plan, writes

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
