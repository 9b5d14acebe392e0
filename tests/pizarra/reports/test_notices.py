import re

import pytest

from tests.support.api import final
from tests.support.script import FIXED, NEW_TEST, plan, writes

CRITERIA = ["add(2, 3) is 5", "add(2, 0) is 2"]
SPANISH = "Corrige add() en calc.py para que add(2, 3) devuelva 5 en vez de -1."


def test_a_report_opens_with_each_criterion_and_its_test_and_then_the_lines_to_read(world):
    edits = {"calc.py": FIXED, "unused.py": "X = 1\n"}
    world.roles["planner"] = plan(
        acceptance_criteria=CRITERIA, files_to_modify=list(edits), test_files=["test_sum.py"]
    )
    # The second test passed on the base too, so that claim is worth nothing.
    covers = [{"criterion": CRITERIA[0], "test": "test_sum"}, {"criterion": CRITERIA[1], "test": "test_zero"}]
    claims = final(summary="Done.", blocker=None, covers=covers)
    write = writes({"test_sum.py": NEW_TEST})
    world.roles["tester"] = lambda request: (
        claims if request.turn and request.task != "silent" else write(request)
    )
    world.roles["builder"] = writes(edits)
    (world.repo / "calc.py").write_text("# Not committed.\n")
    world.submit()
    world.submit("silent")
    world.submit("es", SPANISH)
    world.run()

    report = world.report()
    headings = re.findall("^## (.*)", report, re.MULTILINE)
    assert headings[:4] == ["Acceptance criteria", "Unproven lines", "Not checked", "What was done"]
    assert "- add(2, 3) is 5 → `test_sum.Case.test_sum` (failed before, passes now)\n" in report
    assert "is 2 → **named for it, but not seen to fail before and pass now**: `test_zero`\n" in report
    assert "no test noticing:\n\n- `unused.py:1`\n\n" in report and world.status()["unproven"] == 1
    assert "Little is known" not in report
    silent = world.report("silent")
    assert silent.count("→ **no test is named for it**") == 2 and "\n- `test_sum.Case.test_sum`\n" in silent
    assert "`test_sum.Case.test_sum` (fallaba antes y ahora pasa)" in world.report("es")
    world.cli("replay", "fix")


@pytest.mark.parametrize(
    ("command", "limit", "known", "said"),
    [
        ("true", 0, "an exit code and no names or count", "the search is switched off"),
        ("echo 'Ran 3 tests in 0.1s'; echo; echo OK", 0, "a count (3) and no names", "switched off"),
        (
            "if [ -e README ] && [ ! -e a.py ]; then sleep 600; fi",
            1,
            "an exit code",
            "so read them:\n\n- `a.py:1`",
        ),
    ],
)
def test_a_report_says_how_little_is_known(world, command, limit, known, said):
    edits = {"a.py": "A = 1\n", "b.py": "B = 1\n", "README": "Words.\n"}
    world.configure(unproven_timeout_s=limit)
    world.roles.update(planner=plan(files_to_modify=list(edits)), builder=writes(edits))
    world.submit(test=command)
    world.run()
    assert known in world.report().splitlines()[2] and said in world.report()
    assert world.status()["unproven"] is None
