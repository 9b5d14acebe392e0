import json

from tests.support import script
from tests.support.api import Refuse, Say
from tests.support.script import fresh_fix, grades, writes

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
    assert {request.role for request in world.api.seen} == {"reflexive"}
    assert stats(world)["open_clarifications"]
    answer = "En calc.py, add(2, 3) devuelve -1 y debe devolver 5. No cambies su firma."
    world.cli("answer", "fix", answer)
    world.run()
    assert all(part in world.api.of("planner")[0].prompt for part in (VAGUE, answer, "What the gate found"))
    assert not stats(world)["open_clarifications"]
    assert all(part in world.api.of("reflexive")[1].prompt for part in (answer, "The user was asked"))


def test_nothing_is_asked_twice_and_two_rounds_are_the_most(world):
    world.configure(second_opinion=False)
    world.submit(task=VAGUE, skip_gates=None)
    asked = []
    while world.run(code=None).returncode == 3:
        asked += world.status()["questions"]
        world.cli("answer", "fix", "no sé, que quede mejor")
    assert 1 <= world.kinds().count("asked") <= 2
    assert len(asked) == len(set(asked))
    assert world.status()["state"] == "done" and not world.api.of("reflexive")


def test_a_continuation_needs_a_previous_turn(world):
    world.submit("alone", "haz el plan", skip_gates=None)
    world.submit("reply", "haz el plan", skip_gates=None, prev_assistant_preview="Plan: corregir add().")
    world.run(code=3)
    assert [world.status(name)["state"] for name in ("alone", "reply")] == ["waiting", "done"]
    assert "Plan: corregir add()." in world.api.of("planner")[0].prompt
    assert not world.api.of("reflexive")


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
    assert [path.name[:5] for path in world.board.glob("needs-you/*")] == ["part1"]
    assert len({seen.task for seen in world.api.of("planner")}) == 1
    world.cli("cancel", "fix")
    world.run()
    assert [task["state"] for task in world.tasks()] == ["cancelled"] * 4


def test_all_together_keeps_one_task_and_is_recorded(world):
    world.submit(task=BUNDLE, skip_gates=None)
    world.run(code=3)
    world.cli("answer", "fix", "todas juntas")
    world.run()
    assert (world.branches(), stats(world)["overrides"]) == (["pizarra/fix"], 1)


ASKS = grades(2, questions=[{"text": "Which rate?", "options": ["10%", "21%"]}], parts=[], reformulation="")


def test_the_model_leads_in_one_call_and_the_rules_stand_in_when_it_fails(world):
    replies = {
        "stopped": ASKS,
        "parted": grades(4, questions=None, parts=["Mend add()", "Write a README"], reformulation=None),
        "refused": Refuse(500),
        "garbled": Say("Looks fine to me."),
    }
    world.roles["reflexive"] = lambda request: replies[request.task]
    world.submit("stopped", skip_gates=None, prev_assistant_preview="I see.", acceptance=["VAT is added"])
    world.submit("parted", skip_gates=None)
    world.submit("refused", VAGUE, skip_gates=None)
    world.submit("garbled", VAGUE, skip_gates=None)
    world.submit("poor", VAGUE, skip_gates=None, budget_usd=0.0001)
    world.run(code=3)
    tasks = {task["id"]: task for task in world.tasks()}
    assert tasks["stopped"]["questions"] == ["Which rate? (1) 10% (2) 21%"]
    assert tasks["parted"]["parts"] == ["Mend add()", "Write a README"]
    for name, cause in {"refused": "500", "garbled": "unusable", "poor": "budget"}.items():
        assert tasks[name]["waiting_for"] == "clarification"
        assert cause in world.trail(name)[1]["event"]["model_failure"]
    assert "judged offline" in world.cli("show", "refused").stdout
    assert sorted(request.task for request in world.api.seen) == sorted(replies)
    (seen,) = [request for request in world.api.seen if request.task == "stopped"]
    assert all(part in seen.prompt for part in ("test_calc.py", "I see.", "VAT is added"))
    assert "haiku" in seen.body["model"] and not seen.tools


def test_gate_with_the_model_shows_what_a_task_would_meet_within_the_daily_cap(world):
    world.roles["reflexive"] = ASKS
    line = json.dumps({"text": script.REQUEST})
    assert json.loads(world.cli("gate", "--jsonl", stdin=line).stdout)["action"] == "pass"
    assert not world.api.seen
    assert "b) 21%" in world.cli("gate", "--model", script.REQUEST).stdout
    assert json.loads(world.cli("gate", "--jsonl", "--model", stdin=line).stdout)["action"] == "clarify"
    assert "reflexive" in world.cli("costs").stdout
    world.cli("audit")
    for settings, cause in ({"daily_budget_usd": 0.001}, "daily cap"), ({"second_opinion": False}, "config"):
        world.configure(**settings)
        result = json.loads(world.cli("gate", "--model", "--json", script.REQUEST).stdout)
        assert result["action"] == "pass" and cause in result["model_failure"]
    assert len(world.api.seen) == 2
