"""One family from an issue to its pull request, as a person sees it on the way."""

import json

from blackboard.board import open_board
from pizarra.tasks.listing import Listing, Reader
from tests.pizarra.forge.test_github import ON, github  # noqa: F401
from tests.pizarra.ui.test_every_view import client_of
from tests.support import script
from tests.support.api import final

JUDGED = [{"criterion": "Each file is there", "met": True, "evidence": "a.txt and b.txt"}]


def groups(world):
    reader = Reader(open_board(world.board), writes=False)
    reader.projection.refresh()
    return {group: ids for group, ids in Listing(reader).groups().items() if ids}


def test_a_family_is_one_row_one_report_one_pull_request_and_one_last_event(world, github):  # noqa: F811
    world.configure(ON, notify="cat >> events")
    script.divide(world.roles, {"a": [], "b": [], "c": ["a", "b"]})
    usual = world.roles["planner"]

    def planner(request):
        if request.task in ("fix-a", "fix-b") and "Use blue" not in request.prompt:
            return script.plan(questions=["Which colour?"])
        return usual(request)

    world.roles.update(planner=planner, reviewer=final(approved=True, issues=[], criteria=JUDGED))
    number = github.issue(script.REQUEST)
    world.submit(issue=number, budget_usd=20)
    world.run(code=3)
    assert groups(world) == {"waiting": ["fix"]}
    rows = world.cli("status").stdout.splitlines()
    assert rows[0].split()[:2] == ["fix", "waiting"] and "2 steps need you" in rows[0]
    assert "1 ┬ Needs an answer: Which colour?" in rows[1] and "2 ─ Waits its turn: after a, b" in rows[3]
    client = client_of(open_board(world.board))
    assert "Step b needs you" in client.get("/tasks/fix").text
    assert any("/pizarra answer fix-b …" in said for said in github.said(number))

    github.comment(number, "/pizarra answer Use red", "writer")
    github.comment(number, "/pizarra answer fix-a Use blue", "writer")
    world.run(code=3)
    assert "several steps wait" in github.said(number)[-1]
    assert world.kinds("fix-a")[-1] == "delivered" and "answered" not in world.kinds("fix-b")
    assert groups(world) == {"waiting": ["fix"]} and "accept_steps" in client.get("/tasks/fix").text

    github.comment(number, "/pizarra answer Use blue", "writer")
    world.run()
    assert groups(world) == {"ready": ["fix"]}
    tasks = {task["id"]: task for task in world.tasks()}
    assert [tasks[f"fix-{name}"]["parent"] for name in "abc"] == ["fix"] * 3
    assert [task["id"] for task in tasks.values() if task["merge"] != "superseded"] == ["fix"]
    assert "Branch is gone" not in client.get("/tasks/fix-a").text

    spent, report = sum(task["cost_usd"] for task in tasks.values()), world.report()
    assert report.startswith("# Delivered: ") and f"${spent:.4f} of" in report
    assert "Each file is there → met: a.txt and b.txt" in report
    assert (
        f"`c` (after `a`, `b`): Write c.txt → commit `{world.trail('fix-c')[-1]['event']['commit'][:12]}`"
        in report
    )
    [pull] = map(github.get_pull, github.pulls)
    assert "## Steps" in pull["body"] and [ref for ref in github.refs() if "pizarra/fix-" in ref] == []
    events = [json.loads(line) for line in (world.board / "events").read_text().splitlines()]
    assert sorted((one["event"], one["id"]) for one in events) == [
        ("done", "fix"),
        ("waiting", "fix-a"),
        ("waiting", "fix-b"),
    ]


def test_what_is_missing_and_what_is_left_out_are_said(world):
    world.configure({"unproven_timeout_s": 0}, max_corrections=0, second_opinion=False)
    script.divide(world.roles, {"a": [], "b": []})
    usual = world.roles["planner"]
    asks = script.plan(questions=["Which colour?"])
    world.roles["planner"] = lambda request: asks if request.task == "fix-b" else usual(request)
    unmet = final(approved=False, issues=[], criteria=[JUDGED[0] | {"met": False, "evidence": "no b.txt"}])
    world.roles["reviewer"] = lambda request: unmet if request.task == "fix" else script.APPROVE
    world.submit(budget_usd=20)
    world.run(code=3)
    world.cli("cancel", "fix-b")
    world.run(code=3)
    assert "the whole lacks part of the request" in world.notice()
    assert "Each file is there → **not met**: no b.txt" in world.notice()
    world.cli("accept", "fix")
    world.run()
    assert "steps left out (b)" in world.report().partition("\n")[0]
