"""A person steers a task that is under way."""

import threading

from tests.support import script
from tests.support.world import until

GUIDANCE = "Keep the names a and b."


def held(reply):
    """The reply, its first request waiting until the event is set."""
    go = threading.Event()

    def answer(request):
        if request.number == 0:
            go.wait(90)
        return reply(request) if callable(reply) else reply

    return answer, go


def test_later_steps_see_guidance_and_show_gives_the_plan(world):
    world.roles["builder"], go = held(world.roles["builder"])
    world.submit()
    world.start()
    until(lambda: world.api.of("builder"))
    assert "Make add() add" in world.cli("show", "fix").stdout
    world.cli("tell", "fix", GUIDANCE)
    world.wait_for("told")
    go.set()
    world.wait_for("delivered")
    assert [GUIDANCE in seen.prompt for seen in world.api.of("reviewer")] == [True]
    assert GUIDANCE in world.report()
    assert "pizarra revise" in world.cli("tell", "fix", "Too late", code=1).stderr


def test_a_review_that_began_before_the_guidance_delivers_nothing(world):
    world.roles["reviewer"], go = held(script.in_turn(script.APPROVE, script.reject(), script.APPROVE))
    world.roles["builder"] = script.writes(script.fresh_fix)
    world.submit()
    world.start()
    until(lambda: world.api.of("reviewer"))
    world.cli("tell", "fix", GUIDANCE)
    world.wait_for("told")
    go.set()
    world.wait_for("delivered")
    verdicts = [entry["event"]["approved"] for entry in world.trail() if entry["kind"] == "reviewed"]
    assert verdicts == [False, True]
    assert [GUIDANCE in seen.prompt for seen in world.api.of("reviewer")] == [False, True, True]
    world.cli("replay", "fix")


def test_guidance_a_raised_cap_and_a_corrected_command_reach_each_part_of_a_split(world):
    world.roles["builder"] = script.writes(script.fresh_fix)
    bundle = "Add dark mode, fix the CSV export, and upgrade Django"
    world.submit(task=bundle, skip_gates=None, budget_usd=0.01, test="pytets -q")
    world.run(code=3)
    world.cli("answer", "fix", "1, 2")
    world.run(code=3)
    world.cli("tell", "part1", GUIDANCE)
    world.cli("answer", "part1", "--test", script.TEST_COMMAND)
    world.run(code=3)
    world.cli("tell", "fix", "Use no new package.")
    world.cli("answer", "part1", "--budget", "2")
    world.run()
    prompts = [seen.prompt for seen in world.api.of("reviewer")]
    assert [(GUIDANCE in text, "no new package" in text) for text in prompts] == [(True, True)] * 2
    world.cli("audit")


def test_an_unclear_answer_is_asked_again_for_nothing_and_plain_agreement_approves(world):
    world.roles["planner"] = script.plan(files_to_modify=["calc.py", "tox.ini"])
    world.submit()
    world.run(code=3)
    assert "will ask again" in world.cli("answer", "fix", "hmm, maybe").stderr
    world.run(code=3)
    assert world.status()["waiting_for"] == "approval" and "`hmm, maybe`" in world.notice()
    world.cli("answer", "fix", "yes, go ahead")
    world.run()
    assert len(world.api.of("planner")) == 1


def test_a_standing_allowance_covers_every_task(world):
    world.roles["planner"] = script.plan(files_to_modify=["calc.py", "tox.ini"])
    world.configure(repo={"allow": ["tox.ini"]})
    world.submit()
    world.run()
    assert "asked" not in world.kinds()


def test_a_mistyped_test_command_can_be_corrected(world):
    world.submit(test="pytets -q")
    world.run(code=3)
    assert "--test" in world.notice()
    world.cli("answer", "fix", "--test", script.TEST_COMMAND)
    world.run()
    assert world.status()["tests"] == "passed"
