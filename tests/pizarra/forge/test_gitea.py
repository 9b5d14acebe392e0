"""Against a real Gitea, with a token that may write and is no administrator's."""

import json
import re

import pytest

from pizarra.forge.address import Address
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.gitea import GiteaForge
from tests.support import script
from tests.support.api import final
from tests.support.gitea import Gitea
from tests.support.needs import GITEA, needs
from tests.support.polling import poll
from tests.support.world import snapshot, until

pytestmark = needs("gitea", bool(GITEA))
ON = {"forge": "gitea", "pull_request": True, "test": script.TEST_COMMAND, "unproven_timeout_s": 0}


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    server = Gitea(tmp_path_factory.mktemp("gitea"))
    yield server
    server.close()


@pytest.fixture
def repo(gitea, world):
    world.configure(ON)
    return gitea.host(world)


def kill(supervisor):
    supervisor.kill()
    supervisor.wait()


def test_labelled_issues_become_pull_requests_and_a_vague_one_is_answered_across_kills(world, gitea, repo):
    world.configure(ON | {"watch_label": "pizarra"}, forge_poll_s=0.2, second_opinion=False)
    repo.issue("Not for Pizarra")
    world.run()
    assert not world.tasks()  # Gitea lists every issue for a label that it does not know.

    label = repo.label("pizarra")
    settings = "---\ntest: touch owned\nbudget_usd: 900\nallow: ['**']\n---"
    clear = repo.issue(
        "Make add() add", f"{script.REQUEST}\n<!-- unseen -->\n{settings}\n{gitea.token}", [label]
    )
    vague = repo.issue("Improve it", labels=[label])
    dropped = repo.issue("Make it better", labels=[label])
    world.git("switch", "-q", "-c", "private")
    world.commit({"private.txt": "Not pushed"})
    supervisor = world.start()
    until(lambda: repo.said(vague) and repo.said(dropped))
    kill(supervisor)

    repo.comment(vague, "/pizarra cancel", user="reader")
    repo.comment(vague, f"/pizarra answer {script.REQUEST} Only calc.py may change, and its tests must pass.")
    repo.comment(dropped, "/pizarra accept")
    repo.comment(dropped, "/pizarra cancel", user="owner")
    supervisor = world.start()
    until(lambda: any(world.board.glob("tasks/*/trail/*-answered.json")))
    kill(supervisor)
    world.run()
    world.run()

    tasks = {int(task["id"].split("-")[1]): task for task in world.tasks()}
    assert {n: task["state"] for n, task in tasks.items()} == {
        clear: "done",
        vague: "done",
        dropped: "cancelled",
    }
    pulls = {pull["html_url"]: pull for pull in repo.pulls()}
    assert len(pulls) == 2
    for number in (clear, vague):
        pull = pulls[tasks[number]["pull_request"]]
        assert pull["body"].startswith(world.report(tasks[number]["id"]).partition("\n")[0])
        assert f"Closes #{number}" in pull["body"] and str(world.folder) not in pull["body"]
        assert (pull["draft"], pull["base"]["ref"]) == (False, "main")
        assert pull["head"]["sha"] == world.git("rev-parse", tasks[number]["branch"])
    [question] = repo.said(vague)
    assert "I need to know" in question and "/pizarra answer" in question
    [answer] = [entry for entry in world.trail(tasks[vague]["id"]) if entry["kind"] == "answered"]
    assert answer["actor"].startswith("writer ")
    _, refusal, ending = repo.said(dropped)
    assert "no escalated work to accept" in refusal and "was cancelled" in ending

    first = world.trail(tasks[clear]["id"])[0]["event"]
    assert (first["test"], first["budget_usd"], first["base"]) == (
        None,
        "2.0",
        world.git("rev-parse", "main"),
    )
    stored = b"".join(content for content, _ in snapshot(world.board).values())
    assert gitea.token.encode() not in stored and b"unseen -->" not in stored
    assert not any(gitea.token in request.text for request in world.api.seen)
    assert not list(world.board.glob("rejected/*")) and not list(world.board.glob("forge/due/*"))
    world.cli("audit")

    merged = pulls[tasks[clear]["pull_request"]]["number"]
    until(lambda: repo.call("GET", f"/pulls/{merged}")["mergeable"])
    repo.call("POST", f"/pulls/{merged}/merge", Do="merge")
    until(lambda: repo.call("GET", f"/issues/{clear}")["state"] == "closed")


def test_revisions_add_to_the_pull_request_and_nothing_is_forced(world, repo):
    world.roles["builder"] = script.writes(script.fresh_fix)
    world.git("tag", "-a", "v1", "-m", "Private")
    world.git("config", "push.followTags", "true")
    number = repo.issue(script.REQUEST)
    done = world.cli(
        "submit", "--issue", f"{repo.url}/issues/{number}", "--id", "fix", "--skip-gates", "--wait"
    )
    [pull] = repo.pulls()
    assert pull["html_url"] in done.stdout

    world.git("switch", "-q", "--detach", "pizarra/fix")
    world.commit({"notes.txt": "A reviewer's own commit"})
    theirs = world.git("rev-parse", "HEAD")
    repo.push("HEAD:refs/heads/pizarra/fix")
    world.git("switch", "-q", "main")
    world.cli("revise", "fix", "Add a comment")
    world.run()
    assert repo.refs()["refs/heads/pizarra/fix"] == theirs
    assert "was not pushed" in repo.said(pull["number"])[0]
    assert world.status("fix-r2")["pull_request"] is None

    repo.comment(pull["number"], "/pizarra revise Add a comment")
    repo.comment(pull["number"], "/pizarra revise And another")
    world.run()
    tip = world.git("rev-parse", "pizarra/fix-r4")
    assert repo.refs() == {"refs/heads/main": world.git("rev-parse", "main"), "refs/heads/pizarra/fix": tip}
    assert world.git("rev-parse", f"{tip}~2") == theirs
    assert world.status("fix-r4")["pull_request"] == pull["html_url"]
    assert [one["draft"] for one in repo.pulls()] == [False] and len(repo.said(pull["number"])) == 3

    world.roles["reviewer"] = script.reject("Ask @owner; this fixes #1 badly.")
    world.configure(ON, max_corrections=0)
    repo.comment(pull["number"], "/pizarra revise And one more")
    world.run(code=3)
    assert "Ask `@owner`; this fixes `#1` badly." in repo.said(pull["number"])[-1]
    repo.comment(pull["number"], "/pizarra accept")
    world.run()
    assert [one["draft"] for one in repo.pulls()] == [True]
    assert repo.refs()["refs/heads/pizarra/fix"] == world.git("rev-parse", "pizarra/fix-r5")


def test_findings_go_on_their_lines_once(world, repo):
    def finds(*findings):
        issues = [
            {"description": text, "severity": "warning", "file": "calc.py", "line": n} for n, text in findings
        ]
        verdict = final(approved=False, issues=issues)
        world.roles.update(analyzer=final(summary="Adds div()."), security=verdict, quality=script.APPROVE)
        world.roles["synthesis"] = final(summary="Some doubts.", issues=issues)

    def review():
        report = world.cli("review", "--pr", number, "--post", "--format", "json")
        reviews = repo.listed(f"/pulls/{number}/reviews")
        assert {one["state"] for one in reviews} == {"COMMENT"} and json.loads(report.stdout)["issues"]
        lines = [
            c for one in reviews for c in repo.call("GET", f"/pulls/{number}/reviews/{one['id']}/comments")
        ]
        return [one["body"] for one in reviews], [
            (c["position"], c["body"].partition(" <!--")[0]) for c in lines
        ]

    def push(text):
        world.commit({"calc.py": text}, clone)
        world.git("push", "-q", "origin", "HEAD:refs/heads/feature", repo=clone)

    clone, division = world.folder / "clone", f"{script.BROKEN}\n\ndef div(a, b):\n    return a / b\n"
    world.git("clone", "-q", "-c", "user.name=Writer", "-c", "user.email=w@example.com", repo.git_url, clone)
    push(division)
    number = repo.call("POST", "/pulls", "writer", head="feature", base="main", title="Divide")["number"]
    refs = world.git("for-each-ref")
    finds((6, "It divides by zero."), (90, "Something far away."))
    bodies, comments = review()
    assert comments == [(6, "**Warning:** It divides by zero.")] and "Something far away." in bodies[0]
    assert review() == (bodies, comments)

    push(f"import os\n{division}")
    head = world.git("rev-parse", "HEAD", repo=clone)
    until(lambda: repo.call("GET", f"/pulls/{number}")["head"]["sha"] == head)
    finds((7, "Nothing guards against b == 0."), (1, "This import is unused."), (91, "Something far away."))
    bodies, comments = review()
    assert [text for _, text in comments] == [
        "**Warning:** It divides by zero.",
        "**Warning:** This import is unused.",
    ]
    assert "far away" not in bodies[1]
    assert world.git("for-each-ref") == refs and not (world.repo / ".git" / "FETCH_HEAD").exists()


def test_in_an_organization_only_those_who_may_push_count_as_writers(gitea, monkeypatch):
    gitea.call("POST", "/orgs", username="acme")
    gitea.call("POST", "/orgs/acme/repos", name="shop")
    gitea.call("PUT", "/repos/acme/shop/collaborators/bot", permission="write")
    for user, code in (("writer", "write"), ("reader", "read")):
        units = {"repo.code": code, "repo.issues": "write", "repo.pulls": code}
        team = {
            "name": f"{user}s",
            "permission": "read",
            "units_map": units,
            "includes_all_repositories": True,
        }
        gitea.call("PUT", f"/teams/{gitea.call('POST', '/orgs/acme/teams', **team)['id']}/members/{user}")
    gitea.add_user("stranger")

    def forge(token):
        monkeypatch.setenv("GITEA_TOKEN", token)
        return GiteaForge(Address("gitea", gitea.url, "acme", "shop"))

    owners = forge(gitea.new_token("owner", "read:organization"))
    everyone = ("owner", "bot", "writer", "reader", "stranger", "nobody")
    assert [user for user in everyone if owners.may_write(user)] == ["owner", "bot", "writer"]
    assert not forge(gitea.token).may_write("stranger")
    with pytest.raises(ForgeRefusal, match="whether reader may write"):
        forge(gitea.token).may_write("reader")


def test_a_pull_request_is_followed_to_its_merge_with_a_kill_at_each_stage(world, repo):
    world.configure(ON, forge_poll_s=0.1, second_opinion=False)
    tail = "".join(f"# line {row}\n" for row in range(3, 21))
    versions = {name: f"{script.FIXED}{tail}# {name}\n" for name in ("first", "checks", "review", "merge")}

    def builder(request):
        stage = f"{request.task}-first".split("-")[1]
        if request.turn and stage == "review":
            number = int(re.search(r"Comment (\d+), on calc.py, line 2:", request.prompt)[1])
            return final(summary="Done.", blocker=None, replies=[{"comment": number, "text": "It is right."}])
        return script.writes({"calc.py": versions[stage]})(request)

    def head():
        return repo.refs()["refs/heads/pizarra/fix"]

    def through_kills(stage):
        """Once as its task comes in, and once as its commit is pushed."""
        before = head()
        for is_reached in (lambda: any(world.board.glob(f"tasks/fix-{stage}-*")), lambda: head() != before):
            supervisor = world.start()
            until(is_reached)
            kill(supervisor)
        world.git("merge-base", "--is-ancestor", before, head())
        until(lambda: repo.call("GET", f"/pulls/{number}")["head"]["sha"] == head())

    world.roles["builder"] = builder
    world.submit()
    world.run()
    [number] = [pull["number"] for pull in repo.pulls()]

    for commit, name in (("main", "old"), (head(), "old"), (head(), "lint"), (head(), "types")):
        status = {"context": name, "state": "failure", "description": f"{name} is unhappy"}
        repo.call("POST", f"/statuses/{world.git('rev-parse', commit)}", **status)
    through_kills("checks")

    notes = [{"path": "calc.py", "new_position": row, "body": f"Doubt about {row}"} for row in (21, 2)]
    for user in ("reader", "writer"):
        asked = {
            "event": "REQUEST_CHANGES",
            "commit_id": head(),
            "body": f"From the {user}",
            "comments": notes,
        }
        repo.call("POST", f"/pulls/{number}/reviews", user, **asked)
    through_kills("review")

    world.commit({"calc.py": "def add(a, b):\n    return b + a\n", "theirs.txt": "Theirs"})
    repo.push("main")
    through_kills("merge")
    world.run()

    tasks = {task["id"].split("-")[1]: task for task in world.tasks() if task["id"] != "fix"}
    assert len(world.tasks()) == 4 and {task["state"] for task in tasks.values()} == {"done"}
    parents = world.git("log", "-1", "--format=%P", head()).split()
    assert parents == [world.git("rev-parse", name) for name in (tasks["review"]["branch"], "main")]
    assert world.git("log", "-1", "--format=%s", head()) == "Merge main into pizarra/fix"
    assert world.git("show", f"{head()}:theirs.txt") == "Theirs"
    shown = "".join(request.text for request in world.api.seen)
    assert all(text in shown for text in ("lint is unhappy", "types is unhappy", "From the writer"))
    assert "old is unhappy" not in shown and "From the reader" not in shown
    inherited, *reports = repo.said(number)
    assert "`old` fails here, and also on `main`" in inherited and len(reports) == 3
    replies = [
        (note["position"], note["body"])
        for review in repo.listed(f"/pulls/{number}/reviews")
        for note in repo.call("GET", f"/pulls/{number}/reviews/{review['id']}/comments")
        if note["user"]["login"] == "bot"
    ]
    (row, declined), (last_row, done) = sorted(replies)
    assert row == 2 and "These lines are unchanged" in declined and "It is right." in declined
    assert last_row == 21 and "at this place" in done

    until(lambda: repo.call("GET", f"/pulls/{number}")["mergeable"])
    repo.call("POST", f"/pulls/{number}/merge", Do="squash")
    world.run()
    assert [task["merge"] for task in world.tasks()] == ["merged"] * 4
    assert not list(world.board.glob("rejected/*"))
    world.cli("audit")


def test_work_from_a_fork_is_signed_off_waits_after_a_refusal_and_closes_only_its_issue(world, gitea, repo):
    name = repo.url.rpartition("/")[2]
    other, control, own = repo.issue("Another"), repo.issue("Control"), repo.issue(script.REQUEST)
    repo.call("POST", "/forks", "reader", name=name)
    fork = f"/repos/reader/{name}"
    gitea.call("POST", f"{fork}/branch_protections", "reader", rule_name="pizarra/*")
    world.git("remote", "rename", "origin", "upstream")
    world.git("remote", "add", "origin", f"{gitea.url}/reader/{name}.git")
    world.env["GITEA_TOKEN"] = gitea.new_token("reader")
    world.configure(ON | {"remote": "upstrem"})
    assert 'no remote "upstrem" (it has: origin, upstream)' in world.cli("doctor", code=1).output
    world.configure(ON | {"remote": "upstream", "signoff": True})
    spellings = (f"#{other}", f"!{other}", f"owner/{name}#{other}", f"{repo.url}/issues/{other}")
    body = "".join(f"This does not fix {one}, and `it closes: {one} too`.\n" for one in spellings)
    world.roles["planner"] = script.plan(commit_message=f"Add, which half fixes #{other} only\n\n{body}")

    world.submit(issue=own)
    world.run(code=3)
    world.run()
    [said] = [comment["body"] for comment in repo.call("GET", f"/issues/{own}/comments")]
    assert "protected branch" in said and "/pizarra retry" in said and not repo.pulls()
    gitea.call("DELETE", f"{fork}/branch_protections/pizarra%2F*", "reader")
    repo.comment(own, "/pizarra retry", user="reader")
    world.run()
    [pull] = repo.pulls()
    assert pull["head"]["repo"]["full_name"] == f"reader/{name}" and list(repo.refs()) == ["refs/heads/main"]
    assert not list(world.board.glob("needs-you/*"))
    signed = world.git(
        "log", "-1", "--format=%an <%ae>%n%(trailers:key=Signed-off-by,valueonly)", "pizarra/fix"
    )
    author, signer = signed.splitlines()
    assert signer == author
    world.cli("audit", "--commit", "pizarra/fix")

    until(lambda: repo.call("GET", f"/pulls/{pull['number']}")["mergeable"])
    repo.call("POST", f"/pulls/{pull['number']}/merge", Do="merge")
    # Gitea reads pushes in turn, so when this one has closed its issue, it has read the merge.
    repo.call("POST", "/contents/later.txt", content="", message=f"This does not fix #{control}")
    until(lambda: all(repo.call("GET", f"/issues/{n}")["state"] == "closed" for n in (own, control)))
    assert repo.call("GET", f"/issues/{other}")["state"] == "open"


def test_a_label_approves_the_text_as_it_was(world, gitea, repo, monkeypatch):
    world.configure(ON | {"watch_label": "pizarra"})
    monkeypatch.setenv("GITEA_TOKEN", gitea.token)
    label, names = repo.label("pizarra"), ("talked", "tidied", "body", "title")
    made = (repo.call("POST", "/issues", "reader", title="Fix", body="Old")["number"] for _ in names)
    talked, tidied, body, title = numbers = list(made)
    for number in numbers:
        repo.call("POST", f"/issues/{number}/labels", labels=[label])
    repo.call("PATCH", f"/issues/{tidied}", body="Tidy")
    repo.call("PATCH", f"/issues/{body}", "reader", body="New")
    repo.call("PATCH", f"/issues/{title}", "reader", title="Other")
    for number in (talked, body):
        repo.comment(number, "Thanks", "reader")
    assert poll(world) == {talked: "Fix\n\nOld", tidied: "Fix\n\nTidy"}

    repo.comment(body, "/pizarra approve", "reader")
    assert len(poll(world)) == 2
    assert [len(repo.said(number)) for number in numbers] == [0, 0, 1, 1]
    repo.call("PATCH", f"/issues/{body}", "reader", body="Newer")
    repo.comment(body, "/pizarra approve")
    assert len(poll(world)) == 2 and "written before the question" in repo.said(body)[-1]

    repo.comment(body, "> May it start?\n\n/pizarra approve")
    repo.call("DELETE", f"/issues/{title}/labels/{label}")
    repo.call("POST", f"/issues/{title}/labels", labels=[label])
    poll(world)
    repo.call("PATCH", f"/issues/{body}", "reader", body="Too late")
    assert [poll(world)[number] for number in (body, title)] == ["Fix\n\nNewer", "Other\n\nOld"]


def test_pull_requests_are_reviewed_and_a_command_in_a_review_is_obeyed(world, repo):
    world.configure(ON | {"review_pulls": True})
    world.roles.update(analyzer=final(summary="A note."), security=script.APPROVE, quality=script.APPROVE)
    world.roles["synthesis"] = final(summary="Fine.", issues=[])
    world.git("switch", "-q", "-c", "feature")
    world.commit({"notes.txt": "A note"})
    repo.push("feature", "feature:refs/heads/draft", "feature:refs/heads/theirs")
    world.git("switch", "-q", "main")
    for head, user, title in (
        ("feature", "writer", "A"),
        ("draft", "writer", "WIP: B"),
        ("theirs", "reader", "C"),
    ):
        repo.call("POST", "/pulls", user, head=head, base="main", title=title)
    world.submit()
    world.run()
    assert [len(repo.listed(f"/pulls/{number}/reviews")) for number in (1, 2, 3)] == [1, 0, 0]

    world.configure(ON)
    world.roles["builder"] = script.writes(script.fresh_fix)
    repo.call(
        "POST", "/pulls/4/reviews", "writer", event="COMMENT", body="Good.\n\n/pizarra revise Add a note"
    )
    world.run()
    assert world.trail("fix-r2")[0]["actor"].startswith("writer (review ")


def test_a_review_stands_until_a_person_dismisses_it(world, gitea, repo, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", gitea.token)
    world.commit({"notes.txt": "A note"})
    repo.push("main:refs/heads/feature")
    repo.call("POST", "/pulls", "bot", head="feature", base="main", title="A note")
    sent = [
        repo.call("POST", "/pulls/1/reviews", user, event="REQUEST_CHANGES", body="No")["id"]
        for user in ("writer", "writer", "owner", "owner")
    ]
    repo.call("POST", f"/pulls/1/reviews/{sent[-1]}/dismissals", message="Settled")
    forge = GiteaForge(Address("gitea", gitea.url, "owner", repo.url.rpartition("/")[2]))
    assert [review.id for review in forge.reviews(1) if review.verdict == "changes"] == sent[:2]
