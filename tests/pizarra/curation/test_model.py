import threading
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from agents.roles.curator import NoReply
from blackboard import history
from blackboard.board import open_board
from blackboard.calls import step_files, task_calls, total
from blackboard.curations import curation_calls, decisions, new_curation
from blackboard.queues import items_out
from pizarra.curation.consultation import reserve
from pizarra.curation.session import Session
from schemas.calls import Intent
from tests.pizarra.claude_code.transcripts import assistant, tool_result, user, write
from tests.support import script
from tests.support.api import Refuse, Say, final
from tests.support.world import snapshot, until

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def suggests(*proposals):
    return final(proposals=[{"evidence": "They said so."} | proposal for proposal in proposals])


def on_loopback(world, **settings):
    """A paid model that can be called from this process."""
    prices = {"m": {"input": 1, "output": 1}}
    world.configure(
        backend="openai", base_url=world.api.url, models={"default": "m"}, prices=prices, **settings
    )


def propose(world):
    session = Session(open_board(world.board), world.repo, world.board / "memory.md")
    return session, session.propose(None, None)


def test_the_model_adds_changes_and_removes_and_no_secret_goes_either_way(world):
    board = open_board(world.board)
    board.memory.write_text(
        f"- Use unittest.\n- Use tabs.\n- token: {SECRET}\n\n## Repository: /other\n- Theirs.\n"
    )
    world.git("commit", "--allow-empty", "-m", f"Rotate {SECRET}")
    history.record_evaluation(
        board.root / "history.db",
        user="a",
        source="hook",
        text=f"Log in with {SECRET}",
        action="pass",
        score=None,
    )
    rows = [
        assistant(f"I used unittest and {SECRET}"),
        tool_result("TOOL OUTPUT"),
        user(f"No, pytest. {SECRET}"),
    ]
    world.roles["curator"] = suggests(
        {"text": "Use pytest.", "replaces": "- Use unittest."},
        {"text": "", "replaces": "Use tabs."},
        {"text": "Amounts are in cents.", "repository_only": True, "evidence": f"cents, {SECRET}"},
        {"text": "Write comments in French."},
        {"text": f"Deploy with {SECRET}"},
        {"text": "Made up.", "replaces": "No such line."},
        {"text": "Groundless.", "evidence": " "},
        {"text": "use tabs"},
    )
    done = world.cli("curate", "--transcript", write(world.folder / "t.jsonl", *rows), stdin="y\ny\nsí\nn\n")
    assert "3 of 4 written" in done.stdout and SECRET not in done.output
    assert board.memory.read_text() == (
        f"- Use pytest.\n- token: {SECRET}\n\n## Repository: /other\n- Theirs.\n\n"
        f"## Repository: {world.repo}\n\n- Amounts are in cents.\n"
    )
    [request] = world.api.of("curator")
    assert all(seen in request.prompt for seen in ("Rotate", "Log in with", "No, pytest", "Use tabs"))
    assert (
        not any(hidden in request.text for hidden in (SECRET, "TOOL OUTPUT", "Theirs")) and not request.tools
    )
    kept = snapshot(board.root / "curations")
    assert [name for name, (data, _) in kept.items() if SECRET.encode() in data] == [
        f"{request.task}/01.reply.json"
    ]
    [call] = curation_calls(board)
    assert (call.state, call.role, call.model) == ("replied", "curator", "claude-haiku-5-5")
    assert call.cost_usd == (call.usage.input * Decimal("0.1") + 100 * Decimal("0.5")) / 10**6
    assert call.id.startswith(request.task) and not board.task_ids()
    assert [decision.accepted for decision in decisions(board)] == [True, True, True, False]


def test_a_model_reads_only_what_is_new_and_its_proposals_wait_for_an_answer(world):
    on_loopback(world)
    world.roles["curator"] = suggests({"text": "Always write the comments in French."})
    [first] = propose(world)[1]
    session, again = propose(world)
    assert again == [first] and "nothing new" in session.account and len(world.api.seen) == 1
    session.refuse(first)
    world.git("commit", "--allow-empty", "-m", "Later")
    world.roles["curator"] = suggests({"text": "write comments in French"})
    assert propose(world)[1] == []
    prompt = world.api.seen[1].prompt
    assert " Later" in prompt and " Work" not in prompt and first.new in prompt


def spend(board, task_id, usd):
    intent = Intent(datetime.now(UTC), "planner", "a model", "1", Decimal(usd))
    step_files(board, task_id, "0001-plan").write("01-1.intent", intent)


def test_the_daily_cap_counts_tasks_and_earlier_curations(world):
    on_loopback(world, daily_budget_usd=0.05)
    board = open_board(world.board)
    world.roles["curator"] = suggests()
    spend(board, "task", "0.04")
    assert "daily cap has $0.0100 left" in propose(world)[0].account and not curation_calls(board)
    on_loopback(world, daily_budget_usd=0.07)

    def unusable_while_another_task_spends(request):
        spend(board, "other", "0.02")
        return Say("no JSON")

    world.roles["curator"] = unusable_while_another_task_spends
    account = propose(world)[0].account
    assert "daily cap" in account and len(world.api.seen) == 1
    assert f"${Decimal('0.01') - curation_calls(board)[0].cost_usd:.4f} left" in account


@pytest.mark.parametrize(
    ("reply", "cause", "states"),
    [
        (Say("no JSON"), "unusable twice", ["replied"] * 2),
        (final(proposals=[{"text": "No evidence."}]), "unusable twice", ["replied"] * 2),
        (Refuse(401), "HTTP 401", ["rejected"]),
        (Refuse(529, headers={"retry-after": "0.01"}), "HTTP 529", ["rejected"] * 3),
    ],
)
def test_a_failing_model_leaves_the_rules_and_a_record(world, reply, cause, states):
    on_loopback(world)
    board = open_board(world.board)
    for task_id in "abc":
        history.record_override(board.root / "history.db", user="ana", task_id=task_id, text="this and that")
    world.roles["curator"] = reply
    session, [proposal] = propose(world)
    assert "rules alone" in session.account and cause in session.account and proposal.source == "rule"
    assert [call.state for call in curation_calls(board)] == states


def test_the_embedded_model_is_not_asked(world):
    world.configure(backend="local")
    assert "rules alone: the embedded model" in propose(world)[0].account


def test_the_curator_leaves_alone_what_the_supervisor_has_granted(world):
    world.configure(daily_budget_usd=5)
    may_reply = threading.Event()
    world.roles["planner"] = lambda request: may_reply.wait(300) and script.plan()
    world.submit()
    world.start()
    until(lambda: world.api.of("planner"))
    board = open_board(world.board)
    [item] = items_out(board)
    left = 5 - item.grant_usd - total(task_calls(board, "fix"))
    assert item.grant_usd > 0
    with reserve(board, Decimal(5), left):
        pass
    with pytest.raises(NoReply, match="daily cap"), reserve(board, Decimal(5), left + Decimal("0.0001")):
        pass
    may_reply.set()


def test_the_supervisor_grants_nothing_until_it_can_count_what_the_curator_reserves(world):
    world.configure(daily_budget_usd=5)
    board = open_board(world.board)
    with reserve(board, Decimal(5), Decimal(5)):
        world.submit()
        world.start()
        world.wait_for("submitted")
        # The loop has come round again by the time it takes a second task.
        world.wait_for("submitted", world.submit("later"))
        assert not list(items_out(board)) and world.kinds() == ["submitted"]
        now = datetime.now(UTC)
        intent = Intent(now, "curator", "m", "0" * 12, Decimal(5))
        new_curation(board, now).write("01-1.intent", intent)
    world.wait_for("escalated")
    assert world.trail()[-1]["event"]["cap"] == "daily" and not world.api.seen
