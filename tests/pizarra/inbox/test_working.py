"""Tasks that start from uncommitted work, and the follow-ups of an answer."""

import re
import subprocess
from types import SimpleNamespace

import pytest

from blackboard.board import open_board
from pizarra.forge.errors import PushRefused
from pizarra.forge.remote import Remote
from pizarra.garbage import spent_snapshots
from pizarra.inbox.review_working import snapshot
from pizarra.tasks.patches import waiting_patches
from pizarra.tasks.projection import Projection
from tests.support import script
from tests.support.api import final
from tests.support.world import snapshot as files_of
from tests.support.world import write_files
from workspace.git import refs


def test_a_snapshot_is_the_checkout_less_ignored_files_and_nothing_on_it_is_pushed(world):
    world.commit({".gitignore": "*.env\n", "gone": "x", "was-file": "x", "was-folder/a": "x"})
    assert snapshot(world.repo, world.board) == world.git("rev-parse", "HEAD")
    for name in ("gone", "was-file", "was-folder/a"):
        (world.repo / name).unlink()
    (world.repo / "was-folder").rmdir()
    write_files(world.repo, {"staged": "old"})
    world.git("add", "staged")
    new = {"staged": "new", "empty": "", "was-file/ñ b": "x", "was-folder": "x", "calc.py": "edited"}
    write_files(world.repo, new | {"key.env": "secret"})
    ours = (".git/objects", ".git/refs/pizarra-private")
    before = files_of(world.repo, ours)

    commit = snapshot(world.repo, world.board)
    assert files_of(world.repo, ours) == before
    names = world.git("ls-tree", "-r", "-z", "--name-only", commit).rstrip("\0").split("\0")
    assert set(names) == {*new, ".gitignore", "test_calc.py"}
    assert {name: world.git("show", f"{commit}:{name}") for name in new} == new

    on_top = world.git("commit-tree", "-p", "HEAD", "-p", commit, "-m", "Merge", "HEAD^{tree}")
    address = SimpleNamespace(fork=None, url=str(world.folder / "remote"))
    with pytest.raises(PushRefused, match="never pushed"):
        Remote(world.repo, SimpleNamespace(address=address, token="t")).push(on_top, "leak")

    dropped = world.git("rev-parse", "HEAD")
    world.git("commit", "-q", "--amend", "-m", "Rewritten")
    assert not refs.is_kept(world.repo, dropped, "Pizarra-Task")


def test_a_question_about_uncommitted_work_leads_to_a_patch_and_its_revision_to_another(world):
    answers = {"ask": "It subtracts.", "ask-r2": "Use a plus."}
    plans = {
        name: script.plan(subtasks=[], files_to_modify=[], answer=said) for name, said in answers.items()
    }
    world.roles["planner"] = lambda request: plans.get(request.task, script.plan())
    world.roles["builder"] = script.writes(script.fresh_fix)
    write_files(world.repo, {"calc.py": f"{script.BROKEN}# Mine.\n"})
    world.cli("submit", "Why so?", "--id=ask", "--working", "--skip-gates", "--test", script.TEST_COMMAND)
    world.git("gc", "-q", "--prune=now")
    world.run()
    for command in ("answer", "tell"):
        assert "pizarra revise" in world.cli(command, "ask", "More", code=1).stderr
    for parent, words in (("ask", "What would mend it?"), ("ask-r2", "Do that"), ("ask-r3", "Tidy it")):
        world.cli("revise", parent, *words.split())
        world.run()

    for role in ("planner", "builder", "reviewer"):
        prompt = next(seen.prompt for seen in world.api.of(role) if seen.task == "ask-r3")
        assert all(said in prompt for said in ("Why so?", "It subtracts.", "would mend it?", "Use a plus."))
    assert not world.branches() and world.status("ask-r4")["branch"] is None
    assert "git apply" in world.report("ask-r4") and "not included" not in world.report("ask-r4")
    world.git("gc", "-q", "--prune=now")
    world.cli("audit")
    world.cli("replay", "ask-r4")
    assert re.search(r"\Aask-r4 +doubtful .* outbox/ask-r4.patch", world.cli("status").stdout)
    board = open_board(world.board)
    cards = Projection(board).refresh().cards()
    assert not spent_snapshots(board)
    world.git("apply", str(world.board / "outbox" / "ask-r3.patch"))
    subprocess.run(waiting_patches(board, cards)["ask-r4"], shell=True, check=True, env=world.env)
    assert not waiting_patches(board, cards) and len(spent_snapshots(board)) == 3
    world.git("checkout", "calc.py")
    write_files(world.repo, {"calc.py": f"{script.BROKEN}# Mine.\n"})
    world.git("apply", str(world.board / "outbox" / "ask-r4.patch"))
    assert (world.repo / "calc.py").read_text().startswith(f"{script.FIXED}# ask-r4")
    assert "leaves out the later work of ask-r4" in world.cli("revise", "ask-r3", "Again").stderr
    world.cli("gc", stdin="y\n")
    left = world.git("for-each-ref", "--format=%(refname)", "refs/pizarra-private")
    assert "/snapshots/" in left and "ask-r3" in left and "ask-r4" not in left


def test_a_review_of_uncommitted_work_is_mended_by_a_patch(world):
    finding = {"description": "add() subtracts.", "severity": "critical", "file": "calc.py", "line": 2}
    world.roles["analyzer"], world.roles["security"] = final(summary="A comment."), script.APPROVE
    world.roles["quality"] = final(approved=False, issues=[finding])
    world.roles["synthesis"] = final(summary="One bug.", issues=[finding | {"sources": [1]}])
    write_files(world.repo, {"calc.py": f"{script.BROKEN}# Mine.\n"})
    review = world.cli("review", "--working", code=3).stderr.partition("pizarra revise ")[2].split()[0]
    diff = world.git("diff", raw=True).decode()
    for _ in range(2):
        world.cli("review", "-", stdin=diff, code=3)
    waiting = re.findall(r"pizarra dismiss ([\w-]+)", world.cli("status").stdout)
    assert len(waiting) == 3
    assert not world.cli("dismiss", next(one for one in waiting if one != review)).stderr
    assert world.cli("status").stdout.count("pizarra dismiss") == 2
    world.git("stash", "-q")
    assert "no longer has the work" in world.cli("revise", review, "Fix it", code=1).stderr
    world.git("stash", "pop", "-q")
    fix = world.cli("revise", review, "Fix it").stdout.strip()
    world.git("stash", "-q")
    world.run()
    world.git("stash", "pop", "-q")
    world.git("apply", str(world.board / "outbox" / f"{fix}.patch"))
    assert (world.repo / "calc.py").read_text() == script.FIXED
    assert "add() subtracts." in world.api.of("planner")[0].prompt and not world.branches()
    assert "Mended" in world.cli("status", review).stdout
