import json

from tests.support import script
from tests.support.api import KEY
from tests.support.script import in_turn, plan
from tests.support.tokens import TOKENS
from tests.support.world import snapshot

TOKEN = TOKENS["github"]


def leaks(world, secret, leave_out=()):
    files = snapshot(world.board, leave_out)
    found = [name for name, (data, _) in files.items() if secret.encode() in data.replace(b"\0", b"")]
    found += [name for name in files if secret[8:24].lower() in name]
    found += [request.role for request in world.api.seen if secret in request.text]
    return found + ["commit"] * (secret in world.git("log", "--all"))


def test_a_key_in_a_task_file_an_attachment_an_answer_or_a_revision_goes_no_further(world):
    commit = world.git("rev-parse", "HEAD")
    log = world.folder / "server.log"
    log.write_bytes(f"401 for {TOKEN}\r\n".encode("utf-16"))
    world.roles["planner"] = in_turn(plan(questions=["Which key?"], files_to_modify=[]), plan())
    world.roles["builder"] = script.writes(script.fresh_fix)
    fields = f"id: fix\nskip_gates: true\nacceptance: [works with {TOKEN}]\nattachments: [{log}]"
    world.drop("fix.md", f"---\n{fields}\n---\nWith {KEY} since {commit}: {script.REQUEST}".encode("utf-16"))
    assert "replaced by [secret]" in world.run(code=3).output
    world.drop("answer.md", f"{world.notice()}\nUse {TOKEN} there.")
    world.run()
    world.drop("more.json", json.dumps({"command": "revise", "task_id": "fix", "text": f"{TOKEN} is new"}))
    world.run(code=None)
    assert len(world.tasks()) == 2 and "pizarra/fix" in world.branches()
    assert leaks(world, KEY) == leaks(world, TOKEN) == []
    prompt = world.api.of("planner")[1].prompt
    assert all(
        text in prompt for text in (f"With [secret] since {commit}", "401 for [secret]", "Use [secret] there")
    )
    assert TOKEN in log.read_text("utf-16")
    world.cli("audit")


def test_commands_store_no_key_even_before_a_supervisor_runs(world):
    (world.repo / "server.log").write_text(f"401 for {TOKEN}")
    done = world.cli("submit", f"{TOKEN} fails", "--attach", "server.log")
    assert "replaced by [secret]" in done.stderr
    world.cli("gate", f"Fix the login with {TOKEN}", code=None)
    world.cli("hook", stdin=json.dumps({"prompt": f"Fix the cart with {TOKEN}", "cwd": str(world.repo)}))
    assert leaks(world, TOKEN) == []
    assert (world.board / "history.db").exists()


def test_a_rejected_file_is_kept_whole_and_its_error_does_not_repeat_the_key(world):
    world.submit("a", budget_usd=TOKEN)
    world.submit("b", test=f"KEY={TOKEN} pytest")
    assert TOKEN[:20] not in world.run(code=3).output
    assert sorted(leaks(world, TOKEN)) == ["rejected/a.json", "rejected/b.json"]
    assert "env_file" in (world.board / "rejected/b.json.error.txt").read_text()
