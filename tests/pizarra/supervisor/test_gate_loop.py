import json

from tests.support import script
from tests.support.api import Refuse, final
from tests.support.script import fresh_fix, writes

VAGUE = "mejora la app"
PARTS = (
    "Add a subtract(a, b) function to calc.py",
    "rename the variable total to amount in report.py",
    "write an installation section in README.md",
)
BUNDLE = f"{PARTS[0]}, and also {PARTS[1]}, and while you are at it {PARTS[2]}"


def stats(world):
    return json.loads(world.cli("stats", "--json").stdout)[0]


def test_a_vague_request_waits_and_the_planner_inherits_the_answer(world):
    world.submit(task=VAGUE, skip_gates=None)
    world.run(code=3)
    task = world.status()
    assert task["waiting_for"] == "clarification" and 1 <= len(task["questions"]) <= 3
    assert "Para ejecutar esto bien" in world.notice()
    assert {request.role for request in world.api.seen} <= {"reflexive"}
    assert stats(world)["open_clarifications"]
    answer = "En calc.py, add(2, 3) devuelve -1 y debe devolver 5. No cambies su firma."
    world.cli("answer", "fix", answer)
    world.run()
    assert all(part in world.api.of("planner")[0].prompt for part in (VAGUE, answer, "What the gate found"))
    assert not stats(world)["open_clarifications"]


def test_nothing_is_asked_twice_and_two_rounds_are_the_most(world):
    world.configure(second_opinion=False)
    world.submit(task=VAGUE, skip_gates=None)
    asked = []
    while world.run(code=None).returncode == 3:
        asked += world.status()["questions"]
        world.cli("answer", "fix", "no sé, que quede mejor")
    assert 1 <= world.kinds().count("asked") <= 2
    assert len(asked) == len(set(asked))
    assert world.status()["state"] == "done"


def test_a_continuation_needs_a_previous_turn(world):
    world.submit("alone", "haz el plan", skip_gates=None)
    world.submit("reply", "haz el plan", skip_gates=None, prev_assistant_preview="Plan: corregir add().")
    world.run(code=3)
    assert [world.status(name)["state"] for name in ("alone", "reply")] == ["waiting", "done"]
    assert "Plan: corregir add()." in world.api.of("planner")[0].prompt


def test_a_bundle_becomes_a_chain_of_commits_in_the_users_order(world):
    world.roles["builder"] = writes(fresh_fix)
    world.submit(task=BUNDLE, skip_gates=None)
    world.run(code=3)
    assert (world.status()["waiting_for"], len(world.status()["parts"])) == ("split", 3)
    assert "| 3 |" in world.notice() and not world.api.of("planner")
    assert "no order" in world.cli("answer", "fix", "2, 7", code=1).stderr
    world.cli("answer", "fix", "2, 1, 3")
    world.run()
    children = [task for task in world.tasks() if task["parent"] == "fix"]
    subjects = world.git("log", "--reverse", "--format=%s", f"main..{children[-1]['branch']}").splitlines()
    assert [
        word in subject for word, subject in zip(("total", "subtract", "README"), subjects, strict=True)
    ] == [True] * 3
    assert world.status()["branch"] == children[-1]["branch"]
    assert world.status()["tested"] and world.status()["reviewed"]
    world.cli("revise", "fix", "Add a comment")
    world.cli("replay", "fix")
    world.cli("audit")


def test_later_parts_wait_for_an_escalated_one_and_share_its_cancellation(world):
    world.roles["reviewer"] = script.reject()
    world.submit(task=BUNDLE, skip_gates=None)
    world.run(code=3)
    world.cli("answer", "fix", "1, 2, 3")
    world.run(code=3)
    (child,) = [task for task in world.tasks() if task["parent"] == "fix"]
    assert child["state"] == "waiting"
    world.cli("cancel", "fix")
    world.run()
    assert [task["state"] for task in world.tasks()] == ["cancelled"] * 2


def test_all_together_keeps_one_task_and_is_recorded(world):
    world.submit(task=BUNDLE, skip_gates=None)
    world.run(code=3)
    world.cli("answer", "fix", "todas juntas")
    world.run()
    assert (world.branches(), stats(world)["overrides"]) == (["pizarra/fix"], 1)


def test_only_a_close_call_gets_a_second_opinion_and_a_failed_one_changes_nothing(world):
    from agents.gates.evaluate import evaluate, is_close_call

    candidates = [
        f"{verb} the {noun}{tail}"
        for verb in ("Fix", "Update", "Improve", "Change", "Clean up")
        for noun in ("login", "totals", "error messages", "date parsing")
        for tail in ("", " in calc.py", " on the checkout page")
    ]
    close = next(text for text in candidates if is_close_call(evaluate(text, files=list(script.FILES))))
    grades = final(clarity=1, context=1, constraints=1, verifiability=1, scope=1)
    world.roles["reflexive"] = lambda request: grades if request.task == "heard" else Refuse(500)
    for name, text in {"heard": close, "failed": close, "clear": script.REQUEST}.items():
        world.submit(name, text, skip_gates=None)
    world.run(code=3)

    def score(name):
        return json.loads((world.board / world.trail(name)[1]["event"]["result"]["path"]).read_text())[
            "score"
        ]

    assert sorted(request.task for request in world.api.of("reflexive")) == ["failed", "heard"]
    assert score("heard") < score("failed") == evaluate(close, files=list(script.FILES)).score
