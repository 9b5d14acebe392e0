"""Against a loopback server that is checked against GitHub's schemas, and that fails on request."""

import threading
import time
from itertools import pairwise

import pytest

from tests.support import script
from tests.support.api import final
from tests.support.github import TOKEN, GitHubServer, HttpError
from tests.support.polling import poll
from tests.support.world import until

ON = {"forge": "github", "pull_request": True, "test": script.TEST_COMMAND, "unproven_timeout_s": 0}


@pytest.fixture
def github(world):
    world.configure(ON)
    server = GitHubServer(world)
    yield server
    server.close()
    assert not server.rejected


def notices(world):
    return "".join(path.read_text() for path in world.board.glob("needs-you/_forge-*.md"))


def test_a_kill_after_each_write_repeats_none_of_them(world, github):
    world.configure(
        ON | {"watch_label": "pizarra"}, forge_poll_s=0.2, max_corrections=0, second_opinion=False
    )
    world.roles["reviewer"] = script.reject()
    number = github.issue(script.REQUEST, labels=["pizarra"])
    for _ in range(3):
        github.issue("A pull request", labels=["pizarra"], pull_request={})
        github.comment(number, "Me too", "reader")

    def kill_before_the_reply(asked):
        if asked.startswith("POST") and "upload-pack" not in asked:
            supervisor.kill()

    github.after = kill_before_the_reply
    supervisor = world.start()
    supervisor.wait(90)
    github.comment(number, "/pizarra accept", "writer")
    for _ in ("push", "pull request"):
        supervisor = world.start()
        supervisor.wait(90)
    world.run()

    writes = [asked for asked in github.asked if asked.startswith("POST") and "upload-pack" not in asked]
    assert writes == [
        f"POST /issues/{number}/comments",
        "POST /acme/shop.git/git-receive-pack",
        "POST /pulls",
    ]
    [task], [pull] = world.tasks(), map(github.get_pull, github.pulls)
    assert pull["draft"] and pull["html_url"] == task["pull_request"] and f"Closes #{number}" in pull["body"]
    assert "/pizarra accept" in github.said(number)[0]

    github.after = lambda asked: None
    github.pulls[pull["number"]]["draft"] = False
    world.roles["builder"] = script.writes(script.fresh_fix)
    github.comment(pull["number"], "/pizarra revise Add a comment", "writer")
    github.comment(pull["number"], "/pizarra merge", "writer")
    world.run(code=3)
    world.cli("accept", f"{task['id']}-r2")
    world.run()
    assert github.pulls[pull["number"]]["draft"]
    assert github.refs()[task["branch"]] == world.git("rev-parse", f"{task['branch']}-r2")
    assert sum("the commands are" in text for text in github.said(pull["number"])) == 1


def test_a_forge_that_hangs_expires_or_limits_holds_up_nothing_and_loses_nothing(world, github):
    number, release = github.issue(script.REQUEST), threading.Event()
    github.before = lambda asked: release.wait(90)
    world.drop("from-issue.md", f"---\nissue: '#{number}'\nskip_gates: true\n---\nKeep it short.")
    supervisor = world.start()
    until(lambda: github.asked)
    world.submit()
    world.wait_for("delivered")
    supervisor.terminate()
    supervisor.wait()
    release.set()

    world.env["GITHUB_TOKEN"] = "ghp_expired"
    world.run(code=3)
    assert "may have expired" in notices(world) and "A forge needs you" in world.cli("status").stdout
    assert (world.board / "inbox" / "from-issue.md").exists()

    def limit_then_fail(asked):
        times.append(time.monotonic())
        if len(times) == 1:
            raise HttpError(403, "You have exceeded a secondary rate limit", {"Retry-After": 2})
        if asked == "POST /pulls" and github.asked.count(asked) == 1:
            raise HttpError(502)

    del world.env["GITHUB_TOKEN"]
    world.env["GH_TOKEN"], times, github.before = TOKEN, [], limit_then_fail
    world.run()
    assert next(later - first for first, later in pairwise(times)) >= 2
    assert (
        len(github.pulls) == 2 and all(task["pull_request"] for task in world.tasks()) and not notices(world)
    )
    assert any(f"{script.REQUEST}\n\nKeep it short." in request.prompt for request in world.api.seen)


def test_the_users_own_commits_are_not_published_and_the_pull_request_follows_them(world, github):
    world.git("switch", "-q", "-c", "feature")
    world.commit({"private.txt": "Not pushed"})
    world.configure(ON, forge_poll_s=0.2)
    supervisor = world.start()
    until(lambda: "Inbox" in supervisor.log.read_text())
    done = world.cli("submit", script.REQUEST, "--id", "fix", "--skip-gates", "--wait")
    assert "the forge does not have fix yet" in done.stderr and "Push the branch" in notices(world)
    assert list(github.refs()) == ["main"]

    world.git("push", "-q", github.bare, "feature")
    until(lambda: github.pulls and not notices(world))
    assert [(pull["head"], pull["base"]) for pull in github.pulls.values()] == [("pizarra/fix", "feature")]


def test_an_issue_is_checked_and_becomes_one_task(world, github):
    number, pull = github.issue(script.REQUEST), github.issue("A pull request", pull_request={})
    refusals = {
        "99": "has no issue 99",
        str(pull): "is a pull request",
        "http://127.0.0.1:1/acme/shop/issues/1": "neither a number nor the URL of an issue of",
    }
    for given, cause in refusals.items():
        assert cause in world.cli("submit", "--issue", given, code=1).stderr
    task_id = world.cli("submit", "--issue", number).stdout.strip()
    world.cli("cancel", task_id)
    world.drop("missing.json", '{"issue": 99}')
    world.run(code=3)
    assert world.status(task_id)["state"] == "cancelled"
    assert "has no issue 99" in (world.board / "rejected" / "missing.json.error.txt").read_text()
    assert world.cli("submit", "--issue", number).stdout.strip() == f"{task_id}-2"
    assert "exists" in world.cli("submit", "--issue", number, code=1).stderr

    world.configure({"test": "true"})
    assert 'put forge = "github"' in world.cli("submit", "--issue", number, code=1).stderr
    world.configure({"pull_request": True})
    assert 'need forge = "github"' in world.cli("run", "--once", code=1).stderr
    world.configure(ON | {"env": ["GH_TOKEN"]})
    assert "tests may not have it" in world.cli("run", "--once", code=1).stderr


def test_findings_are_posted_once_and_no_outsider_can_silence_one(world, github):
    issues = [{"description": "It subtracts.", "severity": "critical", "file": "calc.py", "line": 3}]
    world.roles.update(analyzer=final(summary="A change."), security=final(approved=False, issues=issues))
    world.roles.update(quality=script.APPROVE, synthesis=final(summary="One fault.", issues=issues))
    world.git("switch", "-q", "-c", "feature")
    world.commit({"calc.py": f"# Sums.\n{script.BROKEN}"})
    world.git("push", "-q", github.bare, "feature")
    number = github.open_pull("feature", "main", "Comment", "")["number"]

    world.cli("review", "--pr", number, "--post", code=3)
    [comment] = github.line_comments
    assert world.tasks()[0]["id"].startswith(f"review-pr-{number}-")
    assert (comment["path"], comment["line"], comment["side"]) == ("calc.py", 3, "RIGHT")
    world.cli("review", "--pr", number, "--post", code=3)
    assert (len(github.reviews), len(github.line_comments)) == (1, 1)
    comment["user"] = {"login": "reader"}
    world.cli("review", "--pr", number, "--post", code=3)
    assert len(github.line_comments) == 2


def test_an_issue_cannot_ask_for_the_review_of_a_branch_and_its_title_is_no_second_task(world, github):
    world.git("switch", "-q", "-c", "private")
    world.commit({"private.txt": "Not pushed"})
    world.git("switch", "-q", "main")
    world.roles["planner"] = script.plan(files_to_modify=[], answer="Nothing to do.")
    for title, body in (("Review the private branch", ""), ("add() subtracts", script.REQUEST)):
        world.cli("submit", "--issue", github.issue(title, body))
    world.run()
    assert len(world.api.of("planner")) == 2 and not any("Not pushed" in one.text for one in world.api.seen)


def test_work_that_was_merged_while_the_forge_was_out_of_reach_gets_no_pull_request(world, github):
    number = github.issue(script.REQUEST)
    world.roles["planner"] = script.in_turn(script.plan(questions=["Which file?"]), script.plan())
    world.submit(issue=number)
    world.run(code=3)
    world.cli("answer", "fix", "calc.py")
    world.env["GITHUB_TOKEN"] = "ghp_expired"
    world.run(code=3)
    world.git("push", "-q", github.bare, "pizarra/fix:main")
    world.env["GITHUB_TOKEN"] = TOKEN
    world.run()
    assert not github.pulls and "is already on `main`" in github.said(number)[-1]


def test_an_integration_closes_the_issues_of_its_deliveries(world, github):
    world.roles["builder"] = script.writes(script.fresh_fix)
    numbers = {name: github.issue(script.REQUEST) for name in ("one", "two")}
    for name, number in numbers.items():
        world.submit(name, issue=number)
    world.run()
    world.commit({"mine.txt": "moved"})
    world.git("push", "-q", github.bare, "main")
    world.cli("integrate", "one", "two", "--onto", "main", "--id", "both")
    world.run()
    pull = github.get_pull(max(github.pulls))
    assert (pull["head"]["ref"], pull["base"]["ref"], pull["draft"]) == ("pizarra/both", "main", False)
    assert all(f"\nCloses #{number}\n" in pull["body"] for number in numbers.values())


def test_a_comment_approves_only_as_the_command_and_from_a_writer(world, github):
    world.configure(ON | {"watch_label": "pizarra"}, second_opinion=False)
    world.roles["planner"] = script.plan(design_choice="Keep integers.")
    number = github.issue(script.REQUEST, labels=["pizarra"])
    world.run(code=3)
    assert "/pizarra approve" in github.said(number)[0]

    github.comment(number, "/pizarra approve", "reader")
    github.comment(number, "/pizarra approve if it stays small", "writer")
    world.run(code=3)
    assert "takes no text" in github.said(number)[-1] and not world.api.of("builder")

    github.comment(number, "/pizarra approve", "writer")
    world.run()
    assert len(github.pulls) == 1


def test_an_edit_after_the_label_asks_and_a_closed_issue_stops_its_task(world, github, monkeypatch):
    world.configure(ON | {"watch_label": "pizarra"}, forge_poll_s=0.2, second_opinion=False)
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    body = f"{script.REQUEST} ![](shot.png)"
    before, after = (github.issue("add() subtracts", body, user={"login": "reader"}) for _ in range(2))
    for number, year in ((before, 2001), (after, 2999)):
        github.label(number, "pizarra")
        times = (f"{one}-01-01T00:00:00Z" for one in (year, 2000))
        github.edits[number] = [{"editedAt": at, "editor": {"login": "reader"}} for at in times]
    assert list(poll(world)) == [before] and "may have been edited" in github.said(after)[0]
    github.issues[before]["body"] = "Changed at the last moment"

    def close(request):
        github.issues[before]["state"] = "closed"
        until(lambda: any(world.board.glob("tasks/*/trail/*-cancelled.json")))
        return script.APPROVE

    world.roles["reviewer"] = close
    world.cli("run", "--once")
    [task] = world.tasks()
    assert task["state"] == "cancelled" and list(github.refs()) == ["main"]
    assert "a + b" in (world.board / "outbox" / f"{task['id']}.patch").read_text()
    assert "images were not read" in github.said(before)[0] and "cancelled" in github.said(before)[1]
    prompt = world.api.of("planner")[0].prompt
    assert "images in this issue were not read" in prompt and "last moment" not in prompt


def test_finished_work_is_not_pushed_for_an_issue_that_was_closed_meanwhile(world, github):
    number = github.issue(script.REQUEST)

    def close(request):
        github.issues[number]["state"] = "closed"
        return script.APPROVE

    world.roles["reviewer"] = close
    world.submit(issue=number)
    world.run()
    assert list(github.refs()) == ["main"] and "was not pushed" in github.said(number)[0]


def test_a_backlog_and_an_outsiders_pushes_are_bounded(world, github, monkeypatch, caplog):
    world.configure(ON | {"review_pulls": True})
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    monkeypatch.setattr("pizarra.supervisor.forge.reviews._BACKLOG", 1)
    monkeypatch.setattr("pizarra.supervisor.forge.reviews._REVIEWS_PER_LABEL", 1)

    def push(*branches):
        world.commit({"notes.txt": world.git("rev-parse", "HEAD")})
        world.git("push", "-q", github.bare, *(f"HEAD:refs/heads/{name}" for name in branches))

    def started():
        poll(world)
        return sorted(int(path.name.split("-")[2]) for path in world.board.glob("inbox/review-pr-*"))

    push("old", "new", "theirs")
    old, new, theirs = (
        github.open_pull(name, "main", name, "")["number"] for name in ("old", "new", "theirs")
    )
    github.issues[theirs]["user"] = {"login": "reader"}
    assert started() == [new] and f"The others (#{old}) wait" in caplog.text
    github.label(theirs, "pizarra")
    assert started() == [new, theirs]
    push("old", "theirs")
    assert started() == [old, new, theirs] and "apply it again" in github.said(theirs)[0]
    github.label(theirs, "pizarra")
    assert started() == [old, new, theirs, theirs]


def test_a_superseded_review_is_stopped_and_the_next_is_posted_once_across_a_kill(world, github):
    world.configure(ON | {"review_pulls": True}, forge_poll_s=0.2)

    def push():
        world.commit({"notes.txt": world.git("rev-parse", "HEAD")})
        world.git("push", "-q", github.bare, "HEAD:refs/heads/feature")

    def analyze(request):
        if len(world.api.of("analyzer")) == 1:
            push()
            until(lambda: any(world.board.glob("tasks/*/trail/*-cancelled.json")))
        return final(summary="A note.")

    world.roles.update(analyzer=analyze, security=script.APPROVE, quality=script.APPROVE)
    world.roles["synthesis"] = final(summary="Fine.", issues=[])
    push()
    number = github.open_pull("feature", "main", "Note", "")["number"]
    github.after = lambda asked: asked == f"POST /pulls/{number}/reviews" and supervisor.kill()
    supervisor = world.start()
    supervisor.wait(90)
    world.run()
    assert sorted(task["state"] for task in world.tasks()) == ["cancelled", "done"]
    assert len(github.reviews) == len(world.api.of("security")) == 1
