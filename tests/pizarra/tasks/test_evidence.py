import json

from msgspec.structs import replace

from pizarra.reports import notices
from pizarra.tasks.assurance import Assurance, CheckedWork
from schemas import outcomes
from schemas.outcomes import Probed, Proof, SourceHunk, Survivor
from tests.pizarra.tasks.test_assurance import first_line, pages
from tests.support.api import final
from tests.support.script import APPROVE, BROKEN, FIXED, plan, reject, writes


def test_work_that_no_test_notices_is_not_green_and_a_line_changed_again_counts_once(world):
    world.configure(notify="cat >> events")
    world.roles["reviewer"] = reject("It may <b>overflow.", severity="warning", approved=True)
    world.roles["builder"] = writes({"calc.py": "def add(a, b):\n    return a\n"})
    world.submit()
    world.run()
    assert (world.status()["evidence"], world.status()["unproven"]) == ("none", 1)
    assert "no test notices it" in first_line(world, "fix")
    opening = "\n".join(world.report().splitlines()[:10])
    assert "Evidence: none" in opening and "`calc.py:1`: It may &lt;b>overflow." in opening
    row = world.cli("status", "fix").stdout
    assert "evidence: none" in row and "ready" not in row
    assert json.loads((world.board / "events").read_text())["evidence"] == "none"
    board, page = pages(world, "/", "/tasks/fix")
    assert "Look before you merge" in board and "Evidence: none" in page and "ask good" not in page

    world.roles.update(planner=plan(test_files=["test_sum.py"]), builder=writes({"calc.py": FIXED}))
    world.cli("revise", "fix", "Mend it, with a test in test_sum.py")
    world.run()
    assert (world.status("fix-r2")["evidence"], world.status("fix-r2")["unproven"]) == ("proven", 0)
    assert first_line(world, "fix-r2").startswith("# Delivered: ")


def test_a_reviews_critical_finding_stays_on_the_branch_until_it_is_mended(world):
    world.configure(unproven_timeout_s=0)
    finding = {"description": "add() subtracts.", "severity": "critical", "file": "calc.py", "line": 2}
    world.roles.update(analyzer=final(summary="A comment."), security=APPROVE)
    world.roles["quality"] = final(approved=False, issues=[finding])
    world.roles["synthesis"] = final(summary="One bug.", issues=[finding | {"sources": [1]}])
    world.git("switch", "-q", "-c", "feature")
    world.commit({"calc.py": f"{BROKEN}# Adds.\n"})
    world.git("switch", "-q", "main")
    world.submit("look", task=None, review="main..feature")
    world.run()
    for parent, child, source, review in (
        ("look", "look-r2", BROKEN, "rejected"),
        ("look-r2", "look-r3", FIXED, "approved"),
    ):
        world.roles["builder"] = writes({"calc.py": f"# Adds.\n\n{source}"})
        world.cli("revise", parent, "Tidy it")
        world.run()
        assert (world.status(child)["review"], world.status(child)["evidence"]) == (review, "partial")
        assert ("pizarra dismiss look`" in world.cli("status").stdout) == (review == "rejected")
    assert "a critical finding is still open" in first_line(world, "look-r2")
    assert "`calc.py:4`: add() subtracts. (`look`)" in world.report("look-r2")
    assert "add() subtracts." in world.api.of("reviewer")[-1].prompt


def test_survivors_stay_text_are_bounded_and_come_before_inherited_lines():
    survivors = (Survivor(2, "< 20", "<= 20"), Survivor(2, "`\n# <b>\x1b", ""), *[Survivor(2, "1", "2")] * 3)
    own = CheckedWork("new", proof=Proof(0, (SourceHunk("a.py", 2, 2, survivors),) * 52, ()))
    earlier = CheckedWork("old", proof=Proof(0, (SourceHunk("b.py", 1, 3),), ()), numbered_at="c0ffee")
    assurance = Assurance((own,), (earlier,))
    text = notices._render("_unproven.md", "en", assurance=assurance, task={"id": "new"}, family=None)
    row = (
        "- `a.py:2`: `< 20` can be `<= 20`; `` ` # <b>\ufffd `` can be dropped; `1` can be `2`; and 2 more\n"
    )
    assert f"\n\n{row * 50}- and 2 more\n\n## Unproven lines (`old`)" in text
    assert "as in commit `c0ffee`" in text and text.endswith("- `b.py:1-3`\n")


def test_nothing_is_proven_without_a_whole_search():
    whole = CheckedWork("a", "passed", proof=Proof(1, (), (), 1))
    undone = CheckedWork("b", "passed", proof=Proof(1, (), ()), is_only_undone=True)
    untested, docs = CheckedWork("c"), CheckedWork("d", has_source=False)
    branches = [(whole, docs), (undone,), (untested,), (docs,), (whole, untested)]
    assert [Assurance(own).evidence for own in branches] == ["proven", "partial", "none", None, "partial"]


def test_new_tests_are_said_to_pass_on_the_base_only_after_a_green_run_that_counted_tests():
    green = outcomes.TestRun("test", "passed", 2, 0, True, None, None)
    runs = (green, replace(green, ran=None), replace(green, outcome="failed"))
    assert [Probed(run, False).on_base for run in runs] == ["passed", "unknown", "unknown"]
