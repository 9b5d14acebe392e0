import json
import re
import threading

from tests.agents.review import scene
from tests.agents.review.scene import INJECTION, NO_ROWS, finds, issue, merges, only_task, review
from tests.support.api import Refuse, Say, final, use
from tests.support.world import snapshot, until


def test_two_blind_readers_work_at_once_and_the_report_holds_what_they_found(world):
    scene.set_up(world, {"users.py": scene.QUERY, "uv.lock": "LOCKED\n", "logo.png": b"\x89PNG\0\1"})
    invented = issue("The cache is never emptied.", file="cache.py")
    both_in_flight, processes = threading.Barrier(2, timeout=90), set()

    def reviewer(*issues):
        def reply(request):
            if request.turn == 0:
                both_in_flight.wait()
                processes.add(world.agent(request.role).pid)
                return use("read_file", path="users.py")
            return use("write_file", path="users.py", content="") if request.turn == 1 else finds(*issues)

        return reply

    world.roles.update(security=reviewer(INJECTION), quality=reviewer(invented, NO_ROWS))
    world.roles["synthesis"] = merges(invented, NO_ROWS)
    before = snapshot(world.repo)

    done = world.cli("review", "main...feature", code=3)

    assert len(processes) == 2
    for role, others in (("security", NO_ROWS), ("quality", INJECTION)):
        opening, read, wrote = world.api.of(role)
        assert set(opening.tools) - {"run_command"} == {"read_file", "list_files", "search"}
        assert "Queries take parameters." in opening.prompt and "It adds find()." in opening.prompt
        assert "    6 +    return rows[0]" in opening.prompt
        assert "LOCKED" not in opening.prompt and "later.py" not in opening.prompt
        assert read.results[0]["content"].split("\n") == [
            f"{number}\t{line}" for number, line in enumerate(scene.QUERY.splitlines(), 1)
        ]
        assert wrote.results[0]["is_error"]
        assert others["description"] not in wrote.text
    assert "test_calc.py" in world.api.of("analyzer")[0].prompt
    assert all(found["description"] in world.api.of("synthesis")[0].prompt for found in (INJECTION, NO_ROWS))
    assert snapshot(world.repo) == before

    task = only_task(world)
    assert done.stdout == world.report(task) and done.stdout.startswith("## Review: 1 critical, 2 warning\n")
    report = json.loads((world.board / "outbox" / f"{task}.json").read_text())
    assert report["complete"]
    assert report["issues"] == [
        INJECTION | {"found_by": ["security"], "flags": ["disputed"], "command": None},
        NO_ROWS | {"found_by": ["quality"], "flags": [], "command": None},
        invented | {"found_by": ["quality"], "flags": ["unconfirmed"], "command": None},
    ]
    gaps = {gap["file"]: gap["reason"] for gap in report["not_reviewed"]}
    assert gaps == {"logo.png": "binary", "uv.lock": "lock_file"}
    assert len(json.loads((world.board / "outbox" / f"{task}.sarif").read_text())["runs"][0]["results"]) == 3

    status, calls = world.status(task), len(world.api.seen)
    assert (status["state"], status["branch"]) == ("done", None) and status["cost_usd"] > 0
    for command in (["gc"], ["audit"], ["replay", task]):
        world.cli(*command)
    assert len(world.api.seen) == calls


def long_files(lines_each):
    return {
        f"m{m}.py": "".join(f"value_{m}_{n} = compute({n})\n" for n in range(lines))
        for m, lines in enumerate(lines_each)
    }


def test_each_reviewer_is_shown_every_line_of_a_10000_line_diff_once(world):
    files = long_files([7000, *[100] * 30])
    scene.set_up(world, files)
    deep = issue("It fails.", "critical", "m0.py", 6999)
    world.roles["security"] = lambda request: finds(*[deep] * ("value_0_6998 " in request.prompt))
    world.roles["synthesis"] = merges(deep)

    report = review(world, code=3)

    expected = sorted((str(n), row) for text in files.values() for n, row in enumerate(text.splitlines(), 1))
    assert len(expected) == 10_000
    for role in ("security", "quality"):
        prompts = [request.prompt for request in world.api.of(role)]
        assert len(prompts) > 4
        assert (
            sorted(row for text in prompts for row in re.findall(r"(?m)^ *(\d+) \+(.*)$", text)) == expected
        )
    assert (report["complete"], report["not_reviewed"], len(report["reviewed"])) == (True, [], 31)
    assert report["issues"] == [deep | {"found_by": ["security"], "flags": [], "command": None}]


def test_what_the_budget_cannot_cover_is_listed_and_the_cap_holds(world):
    scene.set_up(world, long_files([1000] * 6))
    world.roles["security"] = Say(scene.CLEAN.text, usage={"output_tokens": 15_000})

    report = review(world, "main...feature", "--budget", "0.6", code=1)

    paid = {re.search(r"=== (\S+)", request.prompt)[1] for request in world.api.of("security")}
    unpaid = {gap["file"] for gap in report["not_reviewed"] if gap["role"] == "security"}
    assert paid and unpaid and unpaid == {f"m{m}.py" for m in range(6)} - paid
    assert {gap["reason"] for gap in report["not_reviewed"]} == {"budget"}
    assert not report["complete"] and not unpaid & set(report["reviewed"])
    assert world.status(only_task(world))["cost_usd"] <= 0.6
    assert world.report(only_task(world)).startswith("## Incomplete review\n")
    assert not list((world.board / "needs-you").iterdir())


def test_failed_roles_are_listed_and_the_findings_of_the_others_survive(world):
    scene.set_up(world)
    world.roles.update(analyzer=Say("No.", stop="refusal"), security=Refuse(400), quality=finds(NO_ROWS))
    world.roles["synthesis"] = Say("Looks good to me!")

    report = review(world, code=1)

    gaps = [(gap["role"], gap["file"], gap["reason"]) for gap in report["not_reviewed"]]
    assert gaps == [
        ("security", "users.py", "failed"),
        ("analyzer", None, "failed"),
        ("synthesis", None, "failed"),
    ]
    assert [found["description"] for found in report["issues"]] == [NO_ROWS["description"]]
    assert not report["complete"]


def test_a_reviewer_that_dies_three_times_is_listed_and_the_other_is_paid_once(world):
    scene.set_up(world)
    given_up = threading.Event()

    def dies(request):
        world.agent("security").kill()
        if request.number == 2:
            until(lambda: world.kinds(request.task).count("crashed") == 3)
            given_up.set()
        return scene.CLEAN

    world.roles.update(security=dies, quality=lambda request: given_up.wait(120) and finds(NO_ROWS))
    world.roles["synthesis"] = merges(NO_ROWS)

    report = review(world, code=1)

    assert [(gap["role"], gap["reason"]) for gap in report["not_reviewed"]] == [("security", "failed")]
    assert len(report["issues"]) == len(world.api.of("quality")) == 1
    world.cli("replay", only_task(world))


def test_a_killed_review_goes_on_without_paying_again_for_what_was_answered(world):
    scene.set_up(world)
    killed = threading.Event()
    world.roles["quality"] = lambda request: (
        killed.wait(120) and finds(NO_ROWS) if request.turn else use("list_files", glob="*")
    )
    world.roles["synthesis"] = merges(NO_ROWS)
    command = world.start("review", "feature")
    until(lambda: len(world.api.of("quality")) == 2)
    world.wait_for("inspected", only_task(world))
    command.kill()
    until(lambda: command.poll() is not None and not world.processes())
    killed.set()

    world.run()

    assert [len(world.api.conversations(role)) for role in ("analyzer", "security", "quality")] == [1, 1, 1]
    assert NO_ROWS["description"] in world.report(only_task(world))


def test_every_way_in_reaches_the_panel_under_a_running_supervisor(world):
    scene.set_up(world, {"users.py": scene.QUERY, "db.py": "def run(sql):\n    return [sql]\n"})
    world.roles["quality"] = lambda request: scene.CLEAN if request.turn else use("read_file", path="db.py")
    diff = world.git("diff", "main...feature", raw=True)
    world.drop("dropped.patch", world.git("format-patch", "--stdout", "main..feature", raw=True))
    world.drop("foreign.diff", "--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-old\n+new\n")
    world.drop("field.json", json.dumps({"review": "main...feature"}))
    world.drop("words.md", "Revisa la rama feature, por favor")
    world.drop("empty.diff", "")
    world.drop("locks.diff", "--- a/uv.lock\n+++ b/uv.lock\n@@ -1 +1 @@\n-old\n+new\n")
    world.drop("prose.diff", "Dear reviewer,\n")
    world.drop("slip.json", json.dumps({"review": "main...feture"}))
    world.start()
    until(lambda: len(list((world.board / "outbox").glob("*.md"))) == 6)

    piped = review(world, "-", stdin=diff.decode())

    assert piped["reviewed"] == ["db.py", "users.py"] and piped["notes"] == []
    reports = {path.stem.split("-")[0]: path.read_text() for path in (world.board / "outbox").glob("*.md")}
    read = {
        seen.task.split("-")[0]: seen.results[0]["content"] for seen in world.api.of("quality") if seen.turn
    }
    assert read.keys() == {"dropped", "field", "words", "standard", "foreign"}
    assert all("[sql]" in text for name, text in read.items() if name != "foreign")
    assert "does not apply" in reports["foreign"] and "does not apply" not in reports["dropped"]
    assert not any("run_command" in seen.tools for seen in world.api.seen if seen.task.startswith("foreign"))
    assert reports["words"].startswith("## Revisión: sin hallazgos")
    assert "diff is empty" in reports["empty"] and "lock file: `uv.lock`" in reports["locks"]
    assert {seen.task.split("-")[0] for seen in world.api.seen} == read.keys()
    until(lambda: (world.board / "rejected" / "prose.diff").exists())
    assert "not a unified diff" in (world.board / "rejected" / "prose.diff.error.txt").read_text()
    assert '"feture"' in (world.board / "rejected" / "slip.json.error.txt").read_text()


def test_a_diff_needs_no_repository_and_a_small_server_gets_no_tools(world):
    scene.set_up(world)
    world.configure(backend="openai", base_url=world.api.url, whole_files=True, models={"default": "m"})
    world.roles.update(
        quality=finds(NO_ROWS), synthesis=final(summary="", issues=[NO_ROWS | {"sources": [1]}])
    )
    (world.home / "pr.patch").write_bytes(world.git("diff", "main...feature", raw=True))

    done = world.cli("review", "pr.patch", "--format", "sarif", cwd=world.home)

    (run,) = json.loads(done.stdout)["runs"]
    assert [result["ruleId"] for result in run["results"]] == ["quality"]
    assert run["properties"]["summary"] == "It adds find()."
    assert not any(request.tools for request in world.api.seen)


def test_an_empty_diff_and_bad_input_need_no_key_and_leave_no_task(world):
    del world.env["ANTHROPIC_API_KEY"]
    world.commit({"a.py": "1\n"})
    assert "diff is empty" in review(world, "-")["summary"]
    assert "diff is empty" in world.cli("review", "main..main").stdout
    for what, cause in {
        "calc.py": "calc.py: this is not a unified diff",
        "gone.diff": "gone.diff cannot be read",
        "main...nope": 'no commit or branch "nope"',
        "HEAD": "ANTHROPIC_API_KEY",
    }.items():
        done = world.cli("review", what, code=1)
        assert cause in done.stderr and not done.stdout
    assert not [*(world.board / "tasks").iterdir(), *(world.board / "inbox").iterdir()]
