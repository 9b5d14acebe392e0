import json
import shutil
import threading
from dataclasses import replace
from datetime import date
from decimal import Decimal

from blackboard.board import open_board
from pizarra.supervisor.ledger import Ledger
from pizarra.tasks.cost import daily, spending
from pizarra.tasks.projection import Projection
from tests.support import script
from tests.support.world import until

# A planner's reply that uses its whole allowance: $0.32 of output at the list price.
DEAR = replace(script.plan(), usage={"output_tokens": 16_000})


def spent(world):
    return json.loads(world.cli("costs", "--json").stdout)


def test_the_task_cap_stops_before_the_call_and_can_be_raised(world):
    world.submit(budget_usd=0.05)
    world.run(code=3)
    assert (world.status()["reason"], world.api.seen) == ("budget", [])
    assert "pizarra answer fix --budget" in world.notice()
    world.cli("answer", "fix", "--budget", "1,50")
    world.run()
    assert world.status()["state"] == "done"


def test_a_conversation_that_the_cap_cut_goes_on_without_paying_again(world):
    builder = world.roles["builder"]
    world.roles["builder"] = lambda request: replace(builder(request), usage={"output_tokens": 15_000})
    world.roles["planner"] = DEAR
    world.submit(budget_usd=0.55)
    world.run(code=3)
    assert world.status()["cost_usd"] <= 0.55
    assert len(world.api.of("builder")) == 1
    world.configure(second_opinion=False)
    world.cli("answer", "fix", "--budget", "2")
    world.run()
    assert [request.turn for request in world.api.of("builder")] == [0, 1]


def test_the_daily_cap_holds_in_parallel_and_across_restarts_and_can_be_raised(world):
    world.configure(daily_budget_usd=1.5)
    world.roles["planner"] = DEAR
    names = [world.submit(f"task{number}") for number in range(10)]
    supervisor = world.start()
    until(lambda: len(world.api.seen) >= 2)
    supervisor.kill()
    supervisor.wait()
    world.run(code=3)
    world.run(code=3)
    assert len(world.api.of("planner")) <= 4
    assert 1 < spent(world)["total_usd"] <= 1.5
    assert {task["reason"] for task in world.tasks()} <= {"budget", None}
    world.start()
    world.configure(daily_budget_usd=20)
    for name in names:
        world.wait_for("delivered", name)


def test_a_task_that_the_daily_cap_stopped_resumes_the_next_day(world):
    world.configure(daily_budget_usd=0.6)
    world.roles["planner"] = DEAR
    world.submit("first")
    world.run()
    world.submit()
    world.run(code=3)
    assert "daily budget" in world.notice()
    # What the first task spent becomes an earlier day's.
    for intent in world.board.glob("tasks/first/artifacts/calls/*/*.intent.json"):
        intent.write_text(json.dumps(json.loads(intent.read_text()) | {"at": "2000-01-01T00:00:00Z"}))
    shutil.rmtree(world.board / "index")
    world.run()
    assert "resumed" in world.kinds()


def test_cache_tokens_are_priced_and_prices_can_be_overridden(world):
    world.configure(prices={"claude-sonnet-5-6": {"input": 0, "output": 1}})
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 200}
    world.roles["planner"] = replace(script.plan(), usage=usage)
    world.submit()
    world.run()
    planner = (1000 * 4 + 500 * Decimal("0.2") + 200 * 5 + 100 * 20) / 10**6
    costs = spent(world)
    assert costs["role"] == {"planner": float(planner), "builder": 0.0002, "reviewer": 0.0001}
    assert costs["task"] == {"fix": world.status()["cost_usd"]}
    assert all(f"{group}" in world.cli("costs").stdout.lower() for group in ("day", "task", "role", "model"))


def test_a_paid_model_with_no_price_is_an_error(world):
    world.configure(models={"builder": "claude-unknown-9"})
    assert '[prices."claude-unknown-9"]' in world.run(code=1).stderr


def test_a_reply_that_arrives_after_a_cancel_lowers_the_day_for_everyone(world):
    world.configure(daily_budget_usd=0.6)
    may_reply = threading.Event()
    world.roles["planner"] = lambda request: may_reply.wait(300) and script.plan()
    world.submit("first")
    world.start()
    until(lambda: world.api.of("planner"))
    world.cli("cancel", "first")
    world.wait_for("cancelled", "first")
    world.submit()
    world.wait_for("escalated")
    board, today = open_board(world.board), date.today().isoformat()
    projection = Projection(board)
    worst = daily(projection.refresh(), [today])[today]
    may_reply.set()
    world.wait_for("delivered")
    until(lambda: not projection.refresh().open_ids())
    exact = spending(projection)["day"][today]
    assert exact < worst
    assert daily(projection, [today])[today] == exact and Ledger(projection).spent_today() == exact.usd
