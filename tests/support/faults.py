"""Kills at random, and checks what must hold after any fault."""

import json
import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from tests.support import script
from tests.support.world import until

JOBS = {"planner": "plan", "tester": "write_tests", "builder": "build", "reviewer": "review"}
# It fails on a database that any run has had before.
SERVICES = {"services": {"postgres": {}, "redis": {}}, "prepare": "psql -c 'create table once ()'"}
GRAPH = {"a": [], "b": [], "c": ["a", "b"]}


def inject(world, fault):
    folder = world.folder / "faults"
    folder.mkdir(exist_ok=True)
    world.env["PYTHONPATH"] += f":{Path(__file__).with_name('injected')}"
    world.env |= {"FAULT": fault, "FAULT_FOLDER": str(folder)}
    return folder


def watch_for_repeats(world, delay_s=0.0):
    """Returns a list that gains each request whose reply was already on the board."""
    repeats = []

    def watching(role, reply):
        def answer(request):
            calls = world.board / "tasks" / request.task / "artifacts" / "calls"
            steps = {
                f"{entry['seq']:04}" for entry in world.trail(request.task) if entry["kind"] == "answered"
            }
            stored = [
                path.parent.name[:4]
                for path in calls.glob(f"*-{JOBS[role]}/{request.turn + 1:02}.reply.json")
            ]
            # A person's answer begins a new conversation.
            if any(step >= max(steps, default="") for step in stored):
                repeats.append((request.task, role, request.turn))
            time.sleep(delay_s)
            return reply(request) if callable(reply) else reply

        return answer

    world.roles["planner"] = script.plan(test_files=["test_sum.py"])
    divide_families(world.roles)
    world.roles.update({role: watching(role, world.roles[role]) for role in JOBS})
    return repeats


def divide_families(roles):
    """A task named `familyN` is divided as `GRAPH` says. Its first step mends the bug."""
    usual = dict(roles)
    steps = [{"id": name, "task": f"Do step {name}", "after": after} for name, after in GRAPH.items()]

    def planner(request):
        if not request.task.startswith("family") or request.task.endswith("-a"):
            return usual["planner"]
        if "-" in request.task:
            return script.plan(files_to_modify=[script.own_file(request)])
        return script.plan(files_to_modify=[], steps=steps)

    def builder(request):
        if request.task.endswith(("-b", "-c")):
            return script.writes({script.own_file(request): "Done.\n"})(request)
        return usual["builder"](request)

    roles.update(planner=planner, builder=builder)


def assert_each_delivered_once(world, ids):
    tasks = world.tasks()
    assert {task["state"] for task in tasks} == {"done"}
    assert sorted(task["id"] for task in tasks if not task["parent"]) == sorted(ids)
    assert world.branches() == sorted(f"pizarra/{task_id}" for task_id in ids)
    for task_id in ids:
        if task_id.startswith("family"):
            _assert_a_commit_a_step(world, task_id, GRAPH)
        else:
            _assert_done_once(world, task_id)
        assert len(world.git("reflog", f"pizarra/{task_id}").splitlines()) == 1
        assert world.delivered("calc.py", task_id).decode() == script.FIXED
    assert not list(world.board.glob("rejected/*")) and not list(world.board.glob("inbox/**/*.*/*"))
    world.cli("audit")
    world.git("fsck", "--strict")


def _assert_done_once(world, task_id):
    kinds = Counter(world.kinds(task_id))
    assert [kinds[kind] for kind in ("submitted", "built", "delivering", "delivered")] == [1] * 4


def _assert_a_commit_a_step(world, family, graph):
    ids = [f"{family}-{name}" for name in graph]
    for task_id in ids:
        _assert_done_once(world, task_id)
    kinds = Counter(world.kinds(family))
    assert (kinds["part_ended"], kinds["delivered"]) == (len(graph), 1)
    trailers = world.git(
        "log", "--no-merges", "--format=%(trailers:key=Pizarra-Task,valueonly)", f"pizarra/{family}"
    )
    assert sorted(trailers.split()) == sorted(ids)


def chaos(world, kills, seed, mixed=False):
    """Keeps six tasks open while it kills. Returns the count of each kind of kill, and the tasks' ids.

    If it is `mixed`, every fourth task is a family, and every run has services. Runs are then slower than
    the kills, so each kill waits for some task to get further."""
    dice, counts, ids, answered = random.Random(seed), Counter(), [], set()
    world.configure(SERVICES if mixed else None, daily_budget_usd=100_000, task_budget_usd=1000)
    repeats = watch_for_repeats(world, delay_s=0.05)
    supervisor = world.start()
    while counts.total() < kills:
        _answer_crashes(world, answered)
        before = _progress(world)
        while len(ids) - len(list(world.board.glob("outbox/*.md"))) < 6:
            kind = "family" if mixed and len(ids) % 4 == 0 else "task"
            ids.append(world.submit(f"{kind}{len(ids)}", skip_gates=None))
        if mixed:
            until(partial(_is_past, world, before))
        supervisor = _kill_something(world, supervisor, dice, counts, [14, 3, 1, 2])
    counts["escalated as crash, then answered"] = len(answered)
    _finish(world, supervisor, counts)
    assert not repeats
    assert_each_delivered_once(world, ids)
    return counts, ids


def family_chaos(world, steps, kills, seed):
    """Kills while one task of `steps` steps, in a random graph, is at work. Returns as `chaos` does."""
    dice, counts, graph = random.Random(seed), Counter(), {}
    for number in range(steps):
        graph[f"s{number}"] = dice.sample(list(graph), min(len(graph), dice.choice([0, 1, 2])))
    world.configure(daily_budget_usd=100_000, task_budget_usd=1000)
    script.divide(world.roles, graph)
    world.submit()
    supervisor = world.start()
    # The kills follow the work and not the clock, so that they fall all along it on any machine.
    for entries in sorted(dice.randrange(3, 8 * steps + 9) for _ in range(kills)):
        until(partial(_has_come_to, world, entries))
        supervisor = _kill_something(world, supervisor, dice, counts, [2, 2, 0, 1], longest_s=0.05)
    _finish(world, supervisor, counts)
    _assert_a_commit_a_step(world, "fix", graph)
    assert world.branches() == ["pizarra/fix"]
    assert sorted(path.name for path in world.board.glob("outbox/*")) == ["fix.md", "fix.patch"]
    world.cli("audit")
    world.cli("replay", "fix")
    return counts, [f"fix-{name}" for name in graph]


def _progress(world):
    return sum("crashed" not in path.name for path in world.board.glob("tasks/*/trail/[0-9]*.json"))


def _is_past(world, progress):
    return _waiting(world) or _progress(world) > progress


def _answer_crashes(world, answered):
    """Each once. `answered` holds the task and the entry of those that were."""
    for task_id in _waiting(world):
        last = world.trail(task_id)[-1]
        if last["kind"] == "escalated" and (task_id, last["seq"]) not in answered:
            assert last["event"]["reason"] == "crash", last
            answered.add((task_id, last["seq"]))
            answer = {"command": "answer", "task_id": task_id, "seq": last["seq"], "text": "try again"}
            world.drop(f"answer-{len(answered)}.json", json.dumps(answer))


def _has_come_to(world, entries):
    is_at_rest = _waiting(world) or (world.board / "outbox" / "fix.md").exists()
    return is_at_rest or len(list(world.board.glob("tasks/fix*/trail/[0-9]*.json"))) >= entries


def _kill_something(world, supervisor, dice, counts, weights, longest_s=0.7):
    """Returns the supervisor, which is a new one if it was among the victims."""
    kind = dice.choices(["agent", "supervisor", "forkserver", "all"], weights)[0]
    # An agent that holds a step, if one does: killing an idle one proves little.
    world.agent("verifier")
    time.sleep(dice.uniform(0, longest_s))
    busy = sorted(path.parent.name for path in world.board.glob("queues/*/*.taken"))
    title = (
        "pizarra forkserver" if kind == "forkserver" else f"pizarra agent {dice.choice(busy or ['planner'])} "
    )
    victims = {"supervisor": [psutil.Process(supervisor.pid)], "all": world.processes()}.get(kind)
    victims = victims or world.titled(title)[:1]
    for victim in victims:
        with suppress(psutil.NoSuchProcess):
            victim.kill()
    counts[kind] += bool(victims)
    if kind not in ("supervisor", "all"):
        return supervisor
    supervisor.wait()
    until(lambda: not world.processes())
    return world.start()


def _finish(world, supervisor, counts):
    supervisor.kill()
    supervisor.wait()
    until(lambda: not world.processes())
    while world.run(code=None).returncode == 3:
        for task_id in _waiting(world) or [None]:
            assert world.status(task_id)["reason"] == "crash", world.notice(task_id)
            counts["escalated as crash, then answered"] += 1
            world.cli("answer", task_id, "try again")


def _waiting(world):
    return [path.stem for path in world.board.glob("needs-you/*.md")]
