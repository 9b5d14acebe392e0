"""Work survives a blocker, the turn limit, and a model that stumbles."""

from tests.support import script
from tests.support.api import Say, final, use
from tests.support.script import FIXED, in_turn, plan, turns, writes

DONE = final(summary="Done.", blocker=None)
BLOCKED = final(summary="Half done.", blocker="It needs another file.")
MEND = use("write_file", path="calc.py", content=FIXED)


def test_one_more_file_keeps_the_work_and_spends_no_correction(world):
    tests = {"test_files": ["test_sum.py"]}
    world.configure(max_corrections=0, unproven_timeout_s=0)
    world.roles["planner"] = in_turn(plan(**tests), plan(files_to_modify=["calc.py", "other.py"], **tests))
    world.roles["builder"] = in_turn(turns(MEND, BLOCKED), writes({"other.py": "X = 1\n"}))
    world.submit()
    world.run()
    assert world.git("diff", "--name-only", "main", "pizarra/fix").split() == [
        "calc.py",
        "other.py",
        "test_sum.py",
    ]
    assert (world.status()["corrections"], len(world.api.conversations("tester"))) == (0, 1)
    assert "a + b" in world.api.conversations("builder")[1].prompt
    world.cli("replay", "fix")


def test_another_amendment_spends_a_correction_and_drops_what_is_no_longer_planned(world):
    world.roles["planner"] = in_turn(plan(files_to_modify=["calc.py", "wrong.py"]), plan())
    world.roles["builder"] = in_turn(
        turns(MEND, use("write_file", path="wrong.py", content="1"), BLOCKED), DONE
    )
    world.submit()
    world.run()
    assert world.git("diff", "--name-only", "main", "pizarra/fix") == "calc.py"
    assert world.status()["corrections"] == 1


def test_three_amendments_and_then_a_person_is_asked(world):
    world.roles["planner"] = lambda r: plan(
        files_to_modify=["calc.py", *(f"{n}.py" for n in range(r.number))]
    )
    world.roles["builder"] = turns(MEND, BLOCKED)
    world.submit()
    world.run(code=3)
    assert (world.status()["reason"], len(world.api.conversations("builder"))) == ("blocked", 4)
    world.roles["builder"] = DONE
    world.cli("answer", "fix", "It is enough")
    world.run()
    assert world.delivered("calc.py").decode() == FIXED


def test_at_the_turn_limit_the_work_can_be_accepted_or_guided(world):
    world.roles["builder"] = in_turn(lambda r: use("list_files", glob=f"{r.turn}") if r.turn else MEND, DONE)
    world.submit("accepted")
    world.submit("guided")
    world.run(code=3)
    assert "60 turns" in world.notice("guided") and "Guide it" in world.notice("guided")
    world.cli("accept", "accepted")
    world.cli("answer", "guided", "It is done; say so")
    world.run()
    assert [world.delivered("calc.py", name).decode() for name in ("accepted", "guided")] == [FIXED] * 2
    world.cli("replay", "guided")


def test_the_same_failing_call_is_warned_of_and_then_stopped(world):
    world.roles["builder"] = lambda r: (
        use("edit_file", path="calc.py", old="gone", new="") if r.turn else MEND
    )
    world.submit()
    world.run(code=3)
    warned = ["Warning" in request.results[0]["content"] for request in world.api.of("builder")[2:]]
    assert warned == [False, False, True, True]
    assert "same failing call 5 times" in world.notice() and "pizarra accept" in world.notice()


def test_two_cut_off_replies_with_good_turns_between_do_not_end_the_step(world):
    cut = Say('{"summ', stop="max_tokens")
    replies = iter([cut, MEND, cut, DONE])
    world.roles["builder"] = lambda request: next(replies)
    world.submit()
    world.run()
    assert world.delivered("calc.py").decode() == FIXED


def test_a_folder_keeps_to_the_tasks_files_and_out_of_the_testers(world):
    world.roles["planner"] = plan(files_to_modify=["calc.py", "lib/"], test_files=["lib/check.py"])
    world.roles["tester"] = writes({"lib/check.py": "1\n"})
    tried = ("lib/a/new.py", "lib/check.py", "lib/data.txt", "lib/conftest.py", "library.py")
    world.roles["builder"] = writes({"calc.py": FIXED} | dict.fromkeys(tried, "2\n"))
    world.submit(files=["*.py"])
    world.run()
    assert [result["is_error"] for result in world.api.of("builder")[1].results] == [False] * 2 + [True] * 4
    assert script.REQUEST in world.report()
