from dataclasses import replace

from tests.support.api import KEY, Refuse, Say
from tests.support.script import in_turn, plan
from tests.support.world import snapshot, until

SOON = {"retry-after": "0.1"}
PASSING = {
    "rate-limit": Refuse(429, "rate_limit_error", headers=SOON),
    "overloaded": Refuse(529, "overloaded_error", headers=SOON),
    "server-error": Refuse(500, headers=SOON),
    "mid-stream": replace(plan(), fault="error"),
    "early-end": replace(plan(), fault="early"),
    "cut": replace(plan(), fault="cut"),
    "max-tokens": Say('{"subtasks": ["', stop="max_tokens"),
    "cut-tool-call": Say(tools=(("read_file", {}),), stop="max_tokens"),
    "schema": Say("{}", stop="schema_enforcement_failed"),
    "empty": Say(""),
}


def calls(world, task_id):
    return [call for entry in world.trail(task_id) for call in entry["calls"] if call["role"] == "planner"]


def test_a_passing_fault_is_retried_and_spends_no_correction(world):
    world.roles["planner"] = lambda request: in_turn(PASSING[request.task], plan())(request)
    for name in PASSING:
        world.submit(name)
    output = world.run().stderr
    assert {(task["state"], task["corrections"]) for task in world.tasks()} == {("done", 0)}
    assert "HTTP 429" in output and "retries in 0.1 s" in output
    refused, _ = calls(world, "overloaded")
    assert (refused["state"], refused["cost_usd"]) == ("rejected", "0")
    lost, replied = calls(world, "cut")
    assert lost["state"] == "unconfirmed" and float(lost["cost_usd"]) > float(replied["cost_usd"])
    assert f"≤ ${world.status('cut')['cost_usd']:.4f} of" in world.report("cut")


def test_a_paused_turn_is_continued(world):
    world.roles["planner"] = lambda request: plan() if request.turn else Say("Looking.", stop="pause_turn")
    world.submit()
    world.run()
    assert len(world.api.of("planner")) == 2


def test_a_lasting_fault_escalates_within_its_bound(world):
    world.configure(model_retries=2)
    lasting = {"busy": PASSING["overloaded"], "bad": Refuse(400), "refusal": Say("No.", stop="refusal")}
    world.roles["planner"] = lambda request: lasting[request.task]
    for name in lasting:
        world.submit(name)
    world.run(code=3)
    assert {(task["reason"], task["corrections"]) for task in world.tasks()} == {("model_error", 0)}
    assert [len(calls(world, name)) for name in lasting] == [4, 1, 2]
    assert len(world.api.of("probe")) == 1 and not (world.board / "needs-you" / "_paused.md").exists()


def test_an_outage_pauses_the_board_once_and_the_work_goes_on_after_it(world):
    def overloaded(request):
        world.api.outage, world.roles["planner"] = PASSING["overloaded"], plan()
        return world.api.outage

    world.configure(model_retries=0)
    world.roles["planner"] = overloaded
    world.submit("night")
    world.run(code=3)
    assert "outage" in world.notice("_paused") and world.status("night")["state"] == "running"
    supervisor = world.start()
    until(lambda: "paused" in supervisor.log.read_text())
    world.api.outage = None
    world.wait_for("delivered", "night")
    assert supervisor.log.read_text().count("paused") == 1
    assert not list((world.board / "needs-you").iterdir())
    world.cli("audit", "night")


def test_a_planner_that_needs_retention_is_replaced_and_the_remedy_is_told(world):
    world.api.retained = {"claude-opus-5-6"}
    world.roles["planner"] = lambda request: PASSING["schema"] if request.number == 1 else plan()
    world.submit("a")
    assert world.run().stderr.count("put-account-data-retention") == 1
    assert "put-account-data-retention" in world.report("a")
    answered = [call["model"] for call in calls(world, "a") if call["state"] == "replied"]
    assert answered == ["claude-sonnet-5-6"] * 2
    world.cli("replay", "a")


def test_a_long_retry_after_is_bounded_and_shown(world):
    world.roles["planner"] = Refuse(429, "rate_limit_error", headers={"retry-after": "4000000"})
    world.submit()
    supervisor = world.start()
    until(lambda: "the planner retries in 60 s" in supervisor.log.read_text())


def test_an_empty_balance_pauses_the_board_with_one_message_until_it_is_mended(world):
    world.roles["planner"] = Refuse(400, "invalid_request_error", "Your credit balance is too low")
    names = [world.submit(f"task{number}") for number in range(5)]
    supervisor = world.start()
    until(lambda: len(world.api.seen) > 5)
    assert "credit balance" in world.notice("_paused")
    assert {task["state"] for task in world.tasks()} == {"running"}
    world.roles["planner"] = plan()
    for name in names:
        world.wait_for("delivered", name)
    assert supervisor.log.read_text().count("credit balance") == 1
    assert not list((world.board / "needs-you").iterdir())


def test_a_bad_key_fails_no_task_and_is_written_nowhere(world):
    world.roles["planner"] = Refuse(401, "authentication_error", f"invalid key {KEY}")
    world.submit("a")
    world.submit("b")
    output = world.run(code=3).output
    assert output.count("HTTP 401") == 1 and KEY not in output
    assert not any(KEY.encode() in data for data, _ in snapshot(world.board).values())
    world.roles["planner"] = plan()
    world.run()
    assert len(world.branches()) == 2


def test_a_test_command_that_cannot_start_escalates_before_any_model_call(world):
    world.configure(test_timeout_s=1)
    world.submit("missing", test="no-such-runner")
    world.submit("slow", test="sleep 600")
    world.run(code=3)
    assert [task["reason"] for task in world.tasks()] == ["environment"] * 2
    assert not world.api.seen
    assert "no-such-runner" in world.notice("missing")
