import pytest

from tests.support import script
from tests.support.api import Say, final
from tests.support.script import APPROVE, FIXED, fresh_fix, in_turn, plan, reject, writes
from tests.support.world import until


@pytest.fixture
def escalated(world):
    world.roles["builder"] = writes(fresh_fix, "I changed the sign.")
    world.roles["reviewer"] = reject("Floats are not handled.")
    world.submit()
    world.run(code=3)
    return world


def test_a_rejection_is_corrected_and_delivered(world):
    world.roles["builder"] = writes(fresh_fix)
    world.roles["reviewer"] = in_turn(reject("Floats are not handled."), APPROVE)
    world.submit()
    world.run()
    assert world.status()["corrections"] == 1
    assert "Floats are not handled." in world.api.conversations("builder")[1].prompt
    assert world.delivered("calc.py").endswith(b"# fix 1\n")
    assert world.git("rev-list", "--count", "main..pizarra/fix") == "1"


def test_three_builds_then_an_escalation_that_an_answer_resumes(escalated):
    world = escalated
    assert len(world.api.conversations("builder")) == 3
    expected = {"state": "waiting", "waiting_for": "escalation", "reason": "cycle_cap", "branch": None}
    assert expected.items() <= world.status().items()
    for part in (
        "I changed the sign.",
        "Floats are not handled.",
        "pizarra answer fix",
        "pizarra accept fix",
    ):
        assert part in world.notice()
    world.roles["reviewer"] = APPROVE
    world.cli("answer", "fi", "Integers are enough")
    world.run()
    assert "Integers are enough" in world.api.conversations("builder")[3].prompt
    assert world.status()["reviewed"] is True
    assert not list((world.board / "needs-you").iterdir())


def test_accept_delivers_escalated_work_marked_so(escalated):
    escalated.cli("accept", "fix")
    escalated.run()
    assert escalated.report().startswith("# Accepted")
    assert escalated.status()["reviewed"] is False
    assert "Accepted by a person" in escalated.git("log", "-1", "pizarra/fix")
    accepted = next(entry for entry in escalated.trail() if entry["kind"] == "accepted")
    assert "user@example.com" in accepted["actor"]


def test_a_notice_is_answered_by_writing_in_it_and_a_stale_one_is_rejected(escalated):
    world, filled = escalated, escalated.notice() + "\nIntegers are enough\n"
    (world.board / "needs-you" / "fix.md").write_text(filled)
    (world.board / "needs-you" / "fix.md").rename(world.board / "inbox" / "fix.md")
    world.run(code=3)
    answered = next(entry for entry in world.trail() if entry["kind"] == "answered")
    assert answered["event"]["text"] == "Integers are enough"
    world.drop("again.md", filled)
    world.run(code=3)
    assert "stale" in (world.board / "rejected" / "again.md.error.txt").read_text()
    assert world.kinds().count("answered") == 1


def test_cancel_ends_a_waiting_task(escalated):
    escalated.cli("cancel", "fix")
    escalated.run()
    assert (escalated.status()["state"], escalated.branches()) == ("cancelled", [])
    assert "already cancelled" in escalated.cli("accept", "fix", code=1).stderr


def test_cancel_stops_a_running_test_command(world):
    world.submit(test="sleep 600")
    world.start()
    until(lambda: world.running("sleep"))
    world.cli("cancel", "fix")
    world.wait_for("cancelled")
    until(lambda: not world.running("sleep"))


def test_failing_tests_go_back_to_the_builder_and_not_to_the_reviewer(world):
    world.roles["builder"] = in_turn(
        writes({"calc.py": "add = max\nadd = min\n"}), writes({"calc.py": FIXED})
    )
    world.submit()
    world.run()
    assert "test_zero" in world.api.conversations("builder")[1].prompt
    assert len(world.api.of("reviewer")) == 1


def test_a_correction_that_changes_nothing_escalates_at_once(world):
    world.roles["reviewer"] = reject()
    world.submit()
    world.run(code=3)
    assert (world.status()["reason"], len(world.api.conversations("builder"))) == ("no_progress", 2)
    assert world.status()["tested"] is True


def test_an_escalation_for_no_progress_shows_the_tests_that_still_fail(world):
    world.roles["builder"] = writes({"calc.py": "add = min\n"})
    world.submit()
    world.run(code=3)
    assert world.status()["reason"] == "no_progress"
    assert "test_zero" in world.notice("fix") and "did not run" not in world.notice("fix")


def test_an_issue_in_a_test_file_goes_to_the_tester(world):
    world.roles["planner"] = plan(test_files=["test_sum.py"])
    world.roles["tester"] = writes(lambda request: {"test_sum.py": f"{script.NEW_TEST}# {request.number}\n"})
    world.roles["reviewer"] = in_turn(reject(file="test_sum.py"), APPROVE)
    world.submit()
    world.run()
    assert [len(world.api.conversations(role)) for role in ("tester", "builder")] == [2, 1]


def test_a_blocker_earns_a_new_plan(world):
    blocked = final(summary="", blocker="It needs other.py.")
    world.roles["builder"] = in_turn(blocked, writes({"calc.py": FIXED}))
    world.submit()
    world.run()
    assert "It needs other.py." in world.api.of("planner")[1].prompt
    assert world.status()["corrections"] == 1


def test_the_planners_questions_wait_for_an_answer(world):
    world.roles["planner"] = in_turn(plan(questions=["Integers or floats?"]), plan())
    world.submit()
    world.run(code=3)
    assert world.status()["questions"] == ["Integers or floats?"]
    assert not world.api.of("builder")
    world.cli("answer", "fix", "Both")
    world.run()
    assert "Both" in world.api.of("planner")[1].prompt


@pytest.mark.parametrize(
    ("verdict", "reason"),
    [
        (Say("Looks good to me!"), "invalid_output"),
        (final(approved="yes", issues=[]), "invalid_output"),
        (Say(APPROVE.text + reject().text), "invalid_output"),
        (Say(APPROVE.text, stop="refusal"), "model_error"),
        (Say(APPROVE.text, stop="max_tokens"), "invalid_output"),
        (Say(APPROVE.text, stop="schema_enforcement_failed"), "invalid_output"),
        (Say(APPROVE.text, stop="model_context_window_exceeded"), "model_error"),
        (reject(approved=True), "no_progress"),
    ],
)
def test_an_invalid_or_refused_verdict_is_never_an_approval(world, verdict, reason):
    world.roles["reviewer"] = verdict
    world.submit()
    world.run(code=3)
    assert (world.status()["reason"], world.branches()) == (reason, [])
    assert world.status()["corrections"] == (reason == "no_progress")


def test_an_invalid_reply_is_asked_for_again_with_the_error(world):
    world.roles["reviewer"] = lambda request: APPROVE if request.turn else final(approved=True)
    world.submit()
    world.run()
    assert "'issues' is a required property" in world.api.of("reviewer")[1].text
