import json
import shutil
import subprocess
from datetime import UTC, datetime
from hashlib import sha256

import pytest

from blackboard.board import open_board
from blackboard.curations import new_curation
from schemas.curation import Curation, Decision, Proposal


def append_space(path):
    path.write_bytes(path.read_bytes() + b" ")


def cut(world, keep):
    folder = world.board / "tasks" / "fix"
    entries = sorted((folder / "trail").iterdir())
    for path in entries[keep:]:
        path.unlink()
    head = {"seq": len(entries[:keep]), "sha256": sha256(entries[:keep][-1].read_bytes()).hexdigest()}
    (folder / "head.json").write_text(json.dumps(head))


@pytest.mark.parametrize("name", ["fix.patch", "fix.md"])
def test_an_edited_or_missing_outbox_file_is_named(done, name):
    append_space(done.board / "outbox" / name)
    assert f"{name}: the file was changed" in done.cli("audit", code=1).stderr
    (done.board / "outbox" / name).unlink()
    assert f"{name}: the file is missing" in done.cli("audit", "fix", code=1).stderr


@pytest.mark.parametrize(
    ("keep", "gone"),
    [(1, ["index"]), (-1, ["index"]), (-1, ["register.txt"]), (1, ["index", "register.txt"])],
)
def test_a_trail_cut_short_with_its_head_shows(done, keep, gone):
    cut(done, keep)
    subprocess.run(["rm", "-r", *gone], cwd=done.board, check=True)
    assert "tasks/fix/trail" in done.cli("audit", code=1).stderr


def test_a_deleted_open_task_shows_even_after_a_restart(world):
    world.submit(task="fix it", skip_gates=None)
    world.run(code=3)
    world.cli("audit")
    shutil.rmtree(world.board / "tasks" / "fix")
    world.cli("run", "--once", code=None)
    assert "tasks/fix/trail" in world.cli("audit", code=1).stderr
    assert "tasks/fix/trail" in world.cli("audit", "fix", code=1).stderr


def test_a_torn_line_in_the_register_is_no_alarm_and_hides_nothing(done):
    register = done.board / "register.txt"
    *earlier, last = register.read_text().splitlines(keepends=True)
    register.write_text("".join(earlier) + last[:-9] + last)
    done.cli("audit")
    cut(done, -1)
    shutil.rmtree(done.board / "index")
    assert "delivered.json" in done.cli("audit", code=1).stderr


@pytest.mark.parametrize("pattern", ["*/curation.json", "*/*.decision.json", "curation-*"])
def test_a_changed_or_missing_curation_is_named(done, pattern):
    now = datetime.now(UTC)
    proposal = Proposal("0" * 16, "rule", None, "", "Use tabs.", ("It was said twice.",))
    files = new_curation(open_board(done.board), now)
    files.save(Curation(now, None, None, "memory.md", None, (proposal,)))
    files.decide(Decision(now, "user", "memory.md", False, proposal))
    done.cli("audit")
    path = next((done.board / "curations").glob(pattern))
    if path.is_dir():
        shutil.rmtree(path)
    else:
        append_space(path)
    assert path.name in done.cli("audit", code=1).stderr


@pytest.fixture
def clone(done):
    folder = done.folder / "clone"
    shutil.copytree(done.repo, folder)
    done.git("checkout", "-q", "--detach", "pizarra/fix", repo=folder)
    return folder


@pytest.mark.parametrize(
    ("old", "new"),
    [("\n\n", "\n\n "), ("Pizarra-T", "  Pizarra-T"), ("author Test", "author Best"), ("BASE", "OTHER")],
)
def test_a_commit_altered_outside_its_change_is_called_a_copy(done, clone, old, new):
    other = done.git("commit-tree", "-m", "Other", "main^{tree}", repo=clone)
    ids = {"BASE": done.git("rev-parse", "main"), "OTHER": other}
    text = done.git("cat-file", "commit", "pizarra/fix", raw=True).decode()
    (done.folder / "altered").write_text(text.replace(ids.get(old, old), ids.get(new, new)))
    altered = done.git("hash-object", "-w", "-t", "commit", done.folder / "altered", repo=clone)
    assert "a copy" in done.cli("audit", "--commit", altered, cwd=clone).stdout


@pytest.mark.parametrize("message", [["--no-edit"], ["-m", "No trailers"]])
def test_a_change_that_differs_only_in_indentation_fails(done, clone, message):
    (clone / "calc.py").write_text((clone / "calc.py").read_text().replace("    return", "\treturn"))
    done.git("commit", "-qa", "--amend", *message, repo=clone)
    assert "change is not the one" in done.cli("audit", "--commit", "HEAD", cwd=clone, code=1).stderr


def test_a_squash_is_called_a_copy(done, clone):
    done.git("checkout", "-q", "main", repo=clone)
    done.git("merge", "-q", "--squash", "pizarra/fix", repo=clone)
    done.git("commit", "-q", "--no-edit", repo=clone)
    assert "a copy" in done.cli("audit", "--commit", "HEAD", cwd=clone).stdout


def test_a_branch_may_grow_move_or_go_but_not_change(world):
    world.submit()
    world.run()
    world.git("checkout", "-q", "pizarra/fix")
    world.commit({"more.txt": "more\n"})
    world.cli("audit")
    world.git("reset", "-q", "--hard", "HEAD^")
    world.git("checkout", "-q", "main")
    world.commit({"later.txt": "later\n"})
    world.git("rebase", "-q", "main", "pizarra/fix")
    world.cli("audit")
    (world.repo / "calc.py").write_text((world.repo / "calc.py").read_text().replace("    ", "\t"))
    world.git("commit", "-qa", "--amend", "--no-edit")
    assert "no longer holds" in world.cli("audit", code=1).stderr
    world.git("checkout", "-q", "main")
    world.git("branch", "-D", "pizarra/fix")
    world.cli("audit")
