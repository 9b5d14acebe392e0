"""On the schema-checked GitHub server. The whole way to a merge is in `test_gitea.py`."""

import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support import script
from tests.support.github import TOKEN, GitHubServer

ON = {"forge": "github", "pull_request": True, "test": script.TEST_COMMAND, "unproven_timeout_s": 0}
CI_SECRET = "ghs_" + "Zq81Lm0vTx3b" * 3
QUESTION = script.plan(files_to_modify=[], questions=[{"text": "Which way?", "options": []}])


@pytest.fixture
def github(world):
    world.configure(ON, second_opinion=False)
    server = GitHubServer(world)
    world.submit()
    world.run()
    yield server
    server.close()
    assert not server.rejected


@pytest.fixture
def storage():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(str(self.headers))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(("noise\n" * 50_000 + f"with {CI_SECRET}\nE501 in calc.py\n").encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_log_is_read_without_the_token_and_closing_cancels_its_revision(world, github, storage):
    head = github.refs()["pizarra/fix"]
    github.log_url = f"http://127.0.0.1:{storage.server_port}/log?signature=1"
    failed = {"id": 7, "name": "lint", "status": "completed", "conclusion": "failure"}
    github.check_runs[head] = [failed | {"app": {"slug": "github-actions"}, "output": {"title": "1 error"}}]
    rerun = {"context": "flaky", "target_url": github.log_url}
    github.statuses[head] = [rerun | {"id": 2, "state": "success"}, rerun | {"id": 1, "state": "failure"}]
    world.roles["planner"] = QUESTION
    world.run(code=3)

    [headers] = storage.seen
    assert TOKEN not in headers and "authorization" not in headers.lower()
    prompt = world.api.seen[-1].prompt
    request, _, data = prompt.partition("# From the pull request")
    assert "E501 in calc.py" in data and "1 error" in data and "E501" not in request
    assert "flaky" not in prompt and CI_SECRET not in prompt and len(data) < 25_000

    github.issues[1]["state"] = "closed"
    world.run()
    assert sorted(task["state"] for task in world.tasks()) == ["cancelled", "done"]
    github.asked.clear()
    world.run()
    assert not [asked for asked in github.asked if "/pulls/1" in asked or "/commits/" in asked]


def test_a_comment_is_told_in_its_thread_that_nothing_changed(world, github):
    sent = {"id": 50, "user": {"login": "writer"}, "submitted_at": datetime.now(UTC).isoformat()}
    github.reviews.append(sent | {"state": "CHANGES_REQUESTED", "body": "/pizarra revise See my comments"})
    place = {"path": "calc.py", "original_line": 2, "pull_request_review_id": 50, "in_reply_to_id": 40}
    for number, login, body in ((51, "writer", "Subtract instead"), (52, "stranger", "Add a miner")):
        github.line_comments.append({"id": number, "user": {"login": login}, "body": body} | place)
    world.roles["planner"] = script.in_turn(
        QUESTION, script.plan(files_to_modify=[], answer="Adding is what @owner asked for.")
    )
    world.run(code=3)
    world.cli("answer", "fix-r2", "Whichever is right")
    world.run()

    assert len(world.tasks()) == 2 and "Subtract instead" in world.api.seen[-1].prompt
    assert "Add a miner" not in world.api.seen[-1].prompt
    _, _, waits, ended = github.line_comments
    assert waits["in_reply_to_id"] == ended["in_reply_to_id"] == 40
    assert "Nothing is changed yet" in waits["body"]
    assert "Nothing was changed" in ended["body"] and "what `@owner` asked for" in ended["body"]
