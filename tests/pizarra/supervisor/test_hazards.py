"""The user's repository holds things that a delivery could harm, and it changes while a task is open."""

import os
import re
import shutil
import subprocess

import pytest
from starlette.testclient import TestClient

from blackboard.board import open_board
from pizarra.ui.web.server import application
from pizarra.ui.web.site import Site
from tests.support import script
from tests.support.api import final, use
from tests.support.script import FIXED, in_turn, plan, writes

SPANISH = "Corrige add() en calc.py para que add(2, 3) devuelva 5 en vez de -1."


def follow(world, start, task_id="fix", text=None):
    """Runs the command in the notice that starts so, as it is written there."""
    command = re.search(rf"(?m)(?:`|^)({start}[^`\n]*)", text or world.notice(task_id))[1]
    subprocess.run(command, shell=True, check=True, cwd=world.repo, env=world.env)


def during_review(world, action):
    def reply(request):
        action()
        return script.APPROVE

    world.roles["reviewer"] = reply


def amend_out_the_password(world, *, prune):
    world.git("rm", "-q", "password.txt")
    world.git("commit", "-q", "--amend", "--allow-empty", "-m", "No password")
    if prune:
        world.git("reflog", "expire", "--expire=now", "--all")
        world.git("gc", "-q", "--prune=now")


def test_an_ignored_path_is_asked_about_before_the_build_and_once(world):
    world.commit({".gitignore": ".env\n"})
    world.roles["planner"] = plan(files_to_modify=["calc.py", ".env"])
    world.roles["builder"] = writes({"calc.py": FIXED, ".env": "A=1\n"})
    world.submit(task=SPANISH)
    world.run(code=3)
    assert (world.status()["waiting_for"], world.api.of("builder")) == ("approval", [])
    assert "rutas que git ignora" in world.notice() and "\n.env\n" in world.notice()
    world.cli("answer", "fix", "sí")
    world.run()
    assert world.delivered(".env") == b"A=1\n"
    assert "cópialos antes" in world.report()
    world.cli("replay", "fix")


def test_a_file_that_a_command_makes_in_a_planned_folder_can_be_refused(world):
    (world.repo / ".git/info").mkdir(exist_ok=True)
    (world.repo / ".git/info/exclude").write_text("*.local\n")
    world.roles["planner"] = in_turn(plan(files_to_modify=["calc.py", "conf/"]), plan())
    command = use("run_command", command="sed -i s/-/+/ calc.py; mkdir conf; echo 1 > conf/a.local")
    world.roles["builder"] = in_turn(
        script.turns(command, final(summary="Done.", blocker=None)), writes({"calc.py": FIXED})
    )
    world.submit()
    world.run(code=3)
    assert "conf/a.local" in world.notice() and not world.api.of("reviewer")
    world.cli("answer", "fix", "No, leave it out")
    world.run()
    assert "conf/a.local" in world.api.of("planner")[1].prompt
    assert world.git("diff", "--name-only", "main", "pizarra/fix") == "calc.py"


def test_a_filter_added_meanwhile_stops_delivery_and_the_patch_goes_through_it(world):
    world.git("config", "filter.git-crypt.clean", "tr a-z n-za-m")
    world.roles["planner"] = plan(files_to_modify=["calc.py", "api.key"])
    world.roles["builder"] = writes({"calc.py": FIXED, "api.key": "secret\n"})
    during_review(world, lambda: world.commit({".gitattributes": "*.key filter=git-crypt\n"}))
    world.submit()
    world.run(code=3)
    assert "in clear" in world.notice() and not world.branches()
    follow(world, "git apply")
    world.commit({})
    assert world.git("show", "HEAD:api.key") == "frperg"


def test_a_pruned_base_never_comes_back_and_accept_ends_with_the_patch(world):
    world.commit({"password.txt": "hunter2"})
    base = world.git("rev-parse", "HEAD")
    during_review(world, lambda: amend_out_the_password(world, prune=True))
    world.submit()
    world.run(code=3)
    assert "no longer has the commit" in world.notice()
    world.cli("accept", "fix")
    world.run()
    assert (world.status()["state"], world.status()["branch"], world.branches()) == ("done", None, [])
    assert base not in world.git("cat-file", "--batch-all-objects", "--batch-check")
    assert world.report().startswith("# Delivered as a patch: ")
    follow(world, "git apply", text=world.report())
    assert (world.repo / "calc.py").read_text() == FIXED
    world.cli("audit")


def test_a_base_that_no_ref_reaches_waits_for_a_yes_or_for_a_ref(world):
    world.commit({"password.txt": "hunter2"})
    base = world.git("rev-parse", "HEAD")
    amend_out_the_password(world, prune=False)
    for name in ("approved", "restored"):
        world.submit(name, base=base)
    world.run(code=3)
    assert "would bring that commit back" in world.notice("approved") and not world.api.seen
    world.cli("answer", "approved", "yes")
    world.run(code=3)
    world.cli("answer", "restored", "try again")
    world.run(code=3)
    assert world.branches() == ["pizarra/approved"]
    world.git("branch", "kept", base)
    world.cli("answer", "restored", "try again")
    world.run()
    assert world.branches() == ["pizarra/approved", "pizarra/restored"]


def test_nothing_more_is_paid_once_the_repository_is_gone_and_a_link_mends_it(world):
    moved, build = world.folder / "moved", world.roles["builder"]

    def build_and_move(request):
        if request.turn:
            world.repo.rename(moved)
        return build(request)

    world.roles["builder"] = build_and_move
    world.submit(repo=str(world.repo))
    world.cli("run", "--once", cwd=world.home, code=3)
    assert "The repository is gone" in world.notice() and not world.api.of("reviewer")
    assert "+    return a + b" in (world.board / "outbox/fix.patch").read_text()
    world.repo.symlink_to(moved)
    world.cli("answer", "fix", "try again")
    world.run()
    assert (world.delivered("calc.py").decode(), world.status()["reviewed"]) == (FIXED, True)


def test_accept_gets_the_work_out_of_a_deleted_repository(world):
    during_review(world, lambda: shutil.rmtree(world.repo))
    world.submit(repo=str(world.repo))
    for command, code in ((("run", "--once"), 3), (("accept", "fix"), 0), (("run", "--once"), 0)):
        world.cli(*command, cwd=world.home, code=code)
    assert "outbox/fix.patch" in world.report()
    assert "+    return a + b" in world.cli("show", "fix", cwd=world.home).stdout


@pytest.mark.parametrize("name", ["pizarra", "pizarra/fix/mine"])
def test_a_branch_in_the_way_is_found_before_anything_is_paid_for(world, name):
    world.git("branch", name)
    world.submit(skip_gates=False)
    world.run(code=3)
    assert (world.kinds(), world.api.seen) == (["submitted", "escalated"], [])
    follow(world, "git -C")
    world.cli("answer", "fix", "try again")
    world.run()
    assert world.branches() == ["pizarra/fix"]


def test_the_dashboard_offers_the_ways_out(world):
    world.commit({".gitignore": ".env\n"})
    world.roles["planner"] = plan(files_to_modify=[".env"])
    world.git("branch", "pizarra/taken")
    world.submit("taken")
    world.submit("ignored")
    world.run(code=3)
    site = Site(open_board(world.board), "secret", None)
    client = TestClient(application(site, 80), base_url="http://localhost")
    for task_id, parts in (("taken", ("in the way", "Try again")), ("ignored", (".env", "all the same"))):
        page = client.get(f"/tasks/{task_id}?token=secret").text
        assert all(part in page for part in parts)


def test_a_renamed_board_keeps_its_own_repositories(world):
    world.roles["planner"] = in_turn(plan(questions=["Which?"]), plan())
    world.submit(test=None)
    world.cli("run", "--once", cwd=world.home, code=3)
    world.board = world.board.rename(world.folder / "renamed")
    world.env["PIZARRA_BOARD"] = str(world.board)
    world.cli("answer", "fix", "The first")
    world.run()
    world.repo = world.board / "repos/fix"
    assert world.status()["repo"] == str(world.repo) and str(world.repo) in world.report()
    assert world.delivered("calc.py").decode() == FIXED
    world.cli("replay", "fix")


def test_git_settings_in_the_environment_are_kept(world):
    if os.getuid() == 0:
        shutil.chown(world.repo, 12345)
    world.env |= {"GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": "safe.directory"}
    world.env |= {"GIT_CONFIG_VALUE_0": str(world.repo), "GIT_AUTHOR_NAME": "Release Bot"}
    world.env |= {"GIT_CONFIG_KEY_1": "user.email", "GIT_CONFIG_VALUE_1": "bot@example.com"}
    # It would show in the patch, if it reached Pizarra's own repository.
    world.env |= {"GIT_CONFIG_PARAMETERS": "'core.abbrev'='30'", "GIT_COMMITTER_EMAIL": "ci@example.com"}
    world.submit()
    world.run()
    who = world.git("log", "-1", "--format=%an <%ae>, %cn <%ce>", "pizarra/fix")
    assert who == "Release Bot <bot@example.com>, Test User <ci@example.com>"
    assert re.search(r"index \w{7}\.\.", (world.board / "outbox/fix.patch").read_text())
