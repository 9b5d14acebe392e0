from blackboard.memory import KEEP_TOGETHER
from tests.support import script
from tests.support.api import final

BUNDLE = (
    "Fix add() in calc.py so that it adds, write a README.md for the project and rename test_zero to test_nil"
)
QUESTION, ANSWER = "How are amounts stored?", "As integer cents, never as floats"


def test_three_overrides_a_proposal_a_yes_and_the_next_planner_knows(world):
    asking = script.plan(files_to_modify=[], questions=[QUESTION])
    world.roles["planner"] = script.in_turn(asking, script.plan(files_to_modify=[], answer="Nothing to do."))
    world.roles["curator"] = final(proposals=[])
    supervisor = world.start()
    for task_id in "abc":
        world.submit(task_id, BUNDLE, skip_gates=None)
    for round_number, answer in enumerate(("todas juntas", ANSWER), 1):
        for task_id in "abc":
            world.wait_for("asked", task_id, round_number)
            seq = len(world.trail(task_id))
            world.drop(
                f"{task_id}-{round_number}.md",
                f"---\ncommand: answer\ntask_id: {task_id}\nseq: {seq}\n---\n{answer}",
            )
    for task_id in "abc":
        world.wait_for("concluded", task_id)
    supervisor.terminate()
    supervisor.wait()
    assert "something to curate: `pizarra curate` has 2" in supervisor.log.read_text()

    assert "2 of 2 written" in world.cli("curate", stdin="y\ny\n").stdout
    assert ANSWER in world.api.of("curator")[0].prompt
    assert not any(KEEP_TOGETHER["en"] in request.prompt for request in world.api.of("planner"))

    world.roles["planner"] = script.plan()
    world.submit("next")
    assert "curate" not in world.run().output
    for role in ("planner", "builder"):
        last = world.api.of(role)[-1]
        assert last.task == "next"
        assert KEEP_TOGETHER["en"] in last.prompt and f"{QUESTION} {ANSWER}" in last.prompt
