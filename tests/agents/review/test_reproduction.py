import json
import socket

from tests.agents.review import scene
from tests.agents.review.scene import INJECTION, NO_ROWS, finds, issue, merges, only_task, review
from tests.support.api import Say, use
from tests.support.bench import needs_sandbox
from tests.support.script import turns
from tests.support.world import write_files

CRASH = "python3 -c 'import users\nusers.find(\"nobody\")'"


def results(world, role="quality"):
    return [result["content"] for result in world.api.of(role)[-1].results]


def runs(*commands):
    return turns(Say(tools=tuple(("run_command", {"command": one}) for one in commands)), scene.CLEAN)


@needs_sandbox
def test_what_was_reproduced_says_so_and_comes_first_in_every_format(world):
    scene.set_up(world)
    world.git("switch", "-q", "feature")
    world.git("commit", "--amend", "-qm", "Add find\n\nAn unknown name gives None.")
    world.configure(models={"builder": "claude-opus-5-6"})
    caller = issue(f"`{CRASH}` ends a caller too.", "info", "db.py", 2)
    world.roles["quality"] = turns(
        use("run_command", command=CRASH), finds(NO_ROWS | {"command": CRASH}, caller)
    )
    # Another conversation ran this command, which is no proof of this finding.
    world.roles["security"] = finds(INJECTION | {"command": CRASH})
    world.roles["synthesis"] = merges(INJECTION, issue("No row, so IndexError.", line=6))

    done = world.cli("review", "main...feature", "--about", "Look at the missing users.", code=3)
    assert "pizarra revise " in done.stderr and "pizarra revise " not in done.stdout

    assert "IndexError" in results(world)[0]
    assert world.api.of("quality")[0].body["model"] == "claude-opus-5-6"
    for role in ("analyzer", "security", "quality", "synthesis"):
        opening = world.api.of(role)[0]
        assert "An unknown name gives None." in opening.prompt and "the missing users" in opening.prompt
        assert ("run_command" in opening.tools) == (role in ("security", "quality"))
    rows = [row for row in done.stdout.splitlines() if row.startswith("- ")]
    assert [row.split("**")[1] for row in rows] == ["Warning, reproduced", "Info, reproduced", "Critical"]
    assert done.stdout.startswith("## Review: 1 critical, 1 warning, 1 info\n")
    outbox = world.board / "outbox" / only_task(world)
    issues = json.loads(outbox.with_suffix(".json").read_text())["issues"]
    assert [(found["command"], found["flags"]) for found in issues] == [
        (CRASH, ["reproduced"]),
        (CRASH, ["reproduced", "unconfirmed", "disputed"]),
        (None, []),
    ]
    alerts = json.loads(outbox.with_suffix(".sarif").read_text())["runs"][0]["results"]
    assert [f"Reproduced with: {CRASH}" in alert["message"]["text"] for alert in alerts] == [
        True,
        True,
        False,
    ]
    for command in (["gc"], ["audit"], ["replay", only_task(world)]):
        world.cli(*command)


@needs_sandbox
def test_a_strangers_code_gets_no_grant_and_no_say_in_the_setup(world):
    world.commit({"requirements.txt": "ours\n", ".gitignore": ".env\ninstalled\nprivate\n"})
    scene.set_up(world, {"requirements.txt": "theirs\n"})
    private = world.make_repo("repo/private", {"notes": "nested-secret"})
    world.git("switch", "-q", "feature")
    world.git(
        "update-index",
        "--add",
        "--cacheinfo",
        f"160000,{world.git('rev-parse', 'HEAD', repo=private)},private",
    )
    world.git("commit", "-qm", "Borrow")
    write_files(
        world.folder, {"repo/.env": "FROM_FILE=file-secret", "other/run": "", "other/key": "other-secret"}
    )
    (world.folder / "other" / "run").chmod(0o755)
    world.env["GRANTED"] = "env-secret"
    grants = {"env": ["GRANTED"], "env_file": ".env", "network": True}
    world.configure(repo=grants | {"setup": "cp requirements.txt installed"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        world.roles["quality"] = runs(
            'echo "${GRANTED:-unset} ${FROM_FILE:-unset}"; cat installed requirements.txt',
            f'python3 -c "import socket; socket.create_connection({server.getsockname()})"',
            f"cat .env private/notes {world.folder}/other/key {world.folder}/other/run",
        )
        review(world)

    variables, network, files = results(world)
    assert variables == "exit code 0\nunset unset\nours\ntheirs"
    assert "ConnectionRefusedError" in network
    assert files.count("No such file") + files.count("Permission denied") == 4

    # In a checkout of the stranger's branch, the base itself has their manifests.
    world.roles["quality"] = runs("cat requirements.txt installed")
    review(world, "-", stdin=world.git("diff", "main...feature", "--", "requirements.txt") + "\n")
    assert "theirs\ncat: installed: No such file" in results(world)[0]
    assert [path.read_text() for path in world.board.glob("work/**/installed")] == ["ours\n"]


def test_without_a_sandbox_nothing_is_run_and_nothing_counts_as_reproduced(world):
    scene.set_up(world)
    world.configure(sandbox="off")
    world.roles["quality"] = turns(use("run_command", command=CRASH), finds(NO_ROWS | {"command": CRASH}))
    world.roles["synthesis"] = merges(NO_ROWS)

    (found,) = review(world)["issues"]

    assert not any("run_command" in request.tools for request in world.api.seen)
    assert "refused" in results(world)[0]
    assert (found["command"], found["flags"]) == (None, [])


@needs_sandbox
def test_uncommitted_work_runs_as_it_is_on_disk(world):
    scene.set_up(world)
    world.commit({"loop.py": "for n in (1, 2):\n    pass\n    print(n)\n"})
    changed = {
        "loop.py": "for n in (1, 2):\n    pass\nprint(n)\n",
        "bin/go": "python3 loop.py; wc -c <a.png\n",
    }
    write_files(world.repo, changed | {"a.png": b"\x89PNG\0\1"})
    (world.repo / "bin" / "go").chmod(0o755)
    world.roles["quality"] = runs("bin/go")

    report = review(world, "--working", cwd=world.repo / "bin")

    assert results(world) == ["exit code 0\n2\n6"]
    assert (report["reviewed"], report["notes"]) == (["bin/go", "loop.py"], [])
    assert "either" in world.cli("review", "--working", "main", code=2).stderr
    assert "none here" in world.cli("review", "--working", cwd=world.home, code=1).stderr
