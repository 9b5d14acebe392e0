"""The tester's extra round, from the request to the report."""

import pytest

from tests.support import script
from tests.support.api import Say, final

# No first test enters `double`, which is wrong.
FAULTY = {"calc.py": script.FIXED, "twice.py": "def double(a):\n    return a * 3\n"}
MENDED = {"twice.py": "def double(a):\n    return a * 2\n"}
DOUBLE = "\n    def test_double(self):\n        import twice\n\n        assert twice.double(4) == 8\n"
MORE = script.NEW_TEST + DOUBLE
CRITERION = "add(2, 3) is 5"


def adds(text, test, **report):
    def reply(request):
        if request.turn:
            covers = [{"criterion": CRITERION, "test": test}]
            return final(**{"summary": f"Wrote {test}.", "blocker": None, "covers": covers} | report)
        return Say(tools=(("write_file", {"path": "test_sum.py", "content": text}),))

    return reply


def prepare(world, extra):
    world.roles["planner"] = script.plan(files_to_modify=list(FAULTY), test_files=["test_sum.py"])
    world.roles["tester"] = script.in_turn(adds(script.NEW_TEST, "test_sum"), extra)
    world.roles["builder"] = script.in_turn(script.writes(FAULTY), script.writes(MENDED))


def prompts(world, role):
    return [seen.prompt for seen in world.api.seen if seen.role == role and not seen.turn]


def test_a_fault_that_the_round_finds_is_corrected_and_its_caveat_is_passed_on(world):
    prepare(world, adds(MORE, "test_double", caveats=["Text is repeated."]))
    world.submit()
    world.run()
    assert world.delivered("twice.py").decode() == MENDED["twice.py"]
    assert "twice.py" in prompts(world, "tester")[1].partition("# What the tests do not pin")[2]
    assert "Text is repeated." in prompts(world, "reviewer")[0]
    report = world.report()
    assert "This was decided for you: Text is repeated." in report
    row = report[report.index(CRITERION) :][:200]
    assert "test_sum.Case.test_sum" in row
    world.cli("audit", "fix")
    world.cli("replay", "fix")


@pytest.mark.parametrize(
    "extra",
    [adds(script.unit_test("sum", "True"), "test_weak"), adds(MORE, "test_weak", blocker="I cannot.")],
)
def test_a_round_that_weakens_a_test_or_is_blocked_changes_nothing(world, extra):
    prepare(world, extra)
    world.submit()
    world.run()
    assert world.delivered("test_sum.py").decode() == script.NEW_TEST
    assert (world.kinds().count("tests_written"), world.kinds().count("verified")) == (2, 1)
    assert "test_weak" not in world.report()


def test_the_round_leaves_the_reviewer_its_money(world):
    prepare(world, adds(MORE, "test_double"))
    world.submit(budget_usd=0.4)
    world.run()
    assert "failed" in world.kinds() and len(prompts(world, "tester")) == 1
    assert world.status()["review"] == "approved"


def test_a_model_that_writes_whole_files_may_add_nothing(world):
    world.configure(whole_files=True)
    prepare(world, None)
    world.roles["tester"] = Say(f"```\n{script.NEW_TEST}```")
    world.roles["builder"] = Say("".join(f"{path}\n```\n{text}```\n" for path, text in FAULTY.items()))
    world.submit()
    world.run()
    _, extra = world.api.of("tester")
    assert "# What the tests do not pin" in extra.text and world.kinds().count("verified") == 1
