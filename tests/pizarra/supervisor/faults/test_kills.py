import signal
import threading

from tests.support import faults, script
from tests.support.world import is_alive, until


def test_a_kill_at_every_write_point_loses_and_repeats_nothing(world):
    # This backend starts several times faster than the SDK, and the test starts it once for each point.
    world.configure(backend="openai", base_url=world.api.url, models={"default": "any"}, second_opinion=False)
    repeats = faults.watch_for_repeats(world)
    world.cli("status")
    world.submit(skip_gates=None)
    points = faults.inject(world, "kill")
    while (code := world.run(code=None).returncode) == -signal.SIGKILL:
        until(lambda: not world.processes())
    del world.env["FAULT"]
    assert code == 0
    labels = " ".join(path.name for path in points.iterdir())
    for part in (
        *world.kinds(),
        ".taken",
        "head.json",
        "intent",
        "reply",
        "update-ref",
        "fix.patch",
        "ended",
    ):
        assert part in labels
    assert not repeats
    assert "crashed" not in world.kinds()
    faults.assert_each_delivered_once(world, ["fix"])
    print(f"{len(list(points.iterdir()))} write points")


def test_random_kills_lose_and_repeat_nothing(world):
    counts, _ = faults.chaos(world, kills=20, seed=3)
    assert counts["agent"] and counts["supervisor"] and counts["all"]


def test_killing_the_supervisor_ends_its_agents_and_their_tests(world):
    world.submit(test="setsid sleep 600 & sleep 600")
    supervisor = world.start()
    until(lambda: world.running("sleep"))
    supervisor.kill()
    until(lambda: not world.processes())


def test_a_hung_agent_is_replaced(world):
    world.configure(stall_timeout_s=5)
    hung = []

    def hang_once(request):
        if not hung:
            hung.append(world.agent("planner"))
            hung[0].suspend()
        return script.plan()

    world.roles["planner"] = hang_once
    world.submit()
    world.start()
    world.wait_for("delivered")
    assert "crashed" in world.kinds()
    assert not is_alive(hung[0])


def test_a_task_that_kills_its_agent_escalates_without_its_neighbours(world):
    first_kill = threading.Event()

    def planner(request):
        if request.task != "poison":
            first_kill.wait(90)
            return script.plan()
        until(lambda: len(world.api.of("planner")) >= 3)
        world.agent("planner").kill()
        first_kill.set()
        return script.plan()

    world.roles["planner"] = planner
    for name in ("before", "poison", "after"):
        world.submit(name)
    world.run(code=3)
    assert (world.status("poison")["reason"], world.kinds("poison").count("crashed")) == ("crash", 3)
    assert world.branches() == ["pizarra/after", "pizarra/before"]
    assert [world.kinds(name).count("crashed") for name in ("before", "after")] == [1, 1]
