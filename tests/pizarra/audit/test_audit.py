import json
import re
import shutil
import subprocess
import tarfile
from hashlib import sha256

import pytest

from tests.support import script
from tests.support.needs import needs
from tests.support.world import ROOT, snapshot


def one(world, pattern):
    return sorted((world.board / "tasks" / "fix").glob(pattern))[0]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def rechain(world):
    """What someone with write access can do: make every hash agree with the edited files."""
    digest = None
    for path in sorted((world.board / "tasks" / "fix" / "trail").iterdir()):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"prev": digest}))
        digest = sha256(path.read_bytes()).hexdigest()
    one(world, "head.json").write_text(json.dumps({"seq": len(world.trail()), "sha256": digest}))


def test_the_trail_says_who_asked_and_what_each_agent_was_shown(done):
    assert "1 task" in done.cli("audit").stdout
    first, *rest = done.trail()
    assert "user@example.com" in first["event"]["by"] and first["event"]["max_corrections"] == 2
    call = next(call for entry in rest for call in entry["calls"] if call["role"] == "planner")
    assert call["model"] == "claude-opus-5-6" and call["prompt_version"].startswith("planner-")
    texts = [(done.board / ref["path"]).read_text() for ref in call["files"]]
    assert "Fix add()" in texts[0] and "Make add() add" in texts[-1]


@pytest.mark.parametrize(
    ("pattern", "damage", "named"),
    [
        ("trail/*-reviewed.json", lambda path: edit(path, '"approved": false', '"approved": true'), None),
        ("trail/0001-*", lambda path: edit(path, "Fix add()", "Fix sub()"), None),
        ("trail/*-delivered.json", lambda path: edit(path, "pizarra/fix", "pizarra/other"), None),
        ("trail/0004-*", lambda path: edit(path, '"seq": 4', '"seq": 4, "extra": 1'), None),
        ("trail/0004-*", lambda path: path.unlink(), "0004-"),
        ("trail/*-delivered.json", lambda path: path.unlink(), "cut off"),
        ("trail/0004-*", lambda path: path.write_bytes(path.read_bytes()[:99]), None),
        ("trail/0004-*", lambda path: path.write_bytes(next(path.parent.glob("0005-*")).read_bytes()), None),
        ("head.json", lambda path: path.unlink(), None),
        ("artifacts/*change*.diff", lambda path: edit(path, "unittest", "unittesT"), None),
        ("artifacts/*plan*.json", lambda path: path.unlink(), None),
        ("artifacts/calls/*-review/01.reply.json", lambda path: edit(path, "wrong", "right"), None),
        ("trail", lambda path: shutil.rmtree(path.parent), None),
    ],
)
def test_audit_names_the_damaged_file(done, pattern, damage, named):
    path = one(done, pattern)
    damage(path)
    assert (named or path.name) in done.cli("audit", code=1).stderr


def test_a_rewritten_chain_no_longer_matches_the_commit(done):
    edit(one(done, "trail/0001-*"), "user@example.com", "other@example.com")
    rechain(done)
    assert "delivered.json" in done.cli("audit", code=1).stderr
    done.cli("audit", "--commit", "pizarra/fix", code=1)


def test_a_commit_is_traced_by_trailer_and_after_a_squash_by_patch_id(done):
    assert "fix, found by trailer" in done.cli("audit", "--commit", "pizarra/fix", cwd=done.home).stdout
    clone = done.make_repo("clone", {"other.txt": "a later commit\n"})
    done.git("fetch", "-q", str(done.repo), "main:base", "pizarra/fix:work", repo=clone)
    done.git("checkout", "base", "--", ".", repo=clone)
    done.commit({}, clone)
    assert "no task on this board" in done.cli("audit", "--commit", "HEAD", cwd=clone, code=1).stderr
    done.git("checkout", "work", "--", ".", repo=clone)
    done.commit({}, clone)
    assert "fix, found by patch id" in done.cli("audit", "--commit", "HEAD", cwd=clone).stdout
    (clone / "calc.py").write_text("something else\n")
    done.git("commit", "-qa", "--amend", "-C", "work", repo=clone)
    assert "not the one that was delivered" in done.cli("audit", "--commit", "HEAD", cwd=clone, code=1).stderr


@pytest.mark.parametrize("name", ["bundle.tar.gz", "bundle.zip"])
def test_a_bundle_verifies_elsewhere(done, name):
    bundle = done.folder / name
    assert "0 tasks" in done.cli("audit", "--since", "2999-01-01").stdout
    done.cli("audit", "--since", "2020-01-01", "--export", bundle)
    shutil.rmtree(done.board)
    assert "1 task" in done.cli("audit", "--bundle", bundle).stdout
    shutil.unpack_archive(bundle, done.folder / "unpacked")
    assert "1 task" in done.cli("audit", "--board", done.folder / "unpacked").stdout
    changed = next((done.folder / "unpacked").glob("tasks/fix/artifacts/report*"))
    changed.write_text("changed")
    with tarfile.open(bundle, "w:gz") as archive:
        archive.add(done.folder / "unpacked", ".")
    assert changed.name in done.cli("audit", "--bundle", bundle, code=1).stderr


def test_replay_reaches_the_same_change_offline_and_writes_nothing(done):
    shutil.rmtree(done.board / "work")
    done.cli("status")
    before = snapshot(done.board), snapshot(done.repo)
    assert done.git("rev-parse", "pizarra/fix^{tree}") in done.cli("replay", "fix").stdout
    assert (snapshot(done.board), snapshot(done.repo)) == before
    assert not done.api.seen


def test_replay_says_where_it_diverged(done):
    reply = one(done, "artifacts/calls/*-build/01.reply.json")
    was = sha256(reply.read_bytes()).hexdigest()
    edit(reply, "a + b", "b + a")
    built = one(done, "trail/*-built.json")
    edit(built, was, sha256(reply.read_bytes()).hexdigest())
    one(done, "trail/*-delivered.json").unlink()
    rechain(done)
    assert f"{built.name}: the replay diverged" in done.cli("replay", "fix", code=1).stderr


def test_gc_frees_caches_and_strays_and_nothing_that_a_trail_names(done):
    before = snapshot(done.board / "tasks")
    (done.board / "tasks" / "fix" / "artifacts" / "lost-attempt.log").write_text("stray")
    done.cli("gc")
    assert snapshot(done.board / "tasks") == before
    assert not list(done.board.glob("work/repos/*"))
    done.cli("replay", "fix")


def test_gc_leaves_undelivered_work(world):
    world.submit(test="false")
    world.run(code=3)
    before = snapshot(world.board / "tasks")
    world.cli("gc")
    assert snapshot(world.board / "tasks") == before
    world.cli("accept", "fix")
    world.run()
    assert world.delivered("calc.py").decode() == script.FIXED


@needs("jq")
def test_the_jq_recipes_in_the_docs_print_something(done):
    recipes = re.findall(r"^jq .*$", (ROOT / "docs/reference/audit.md").read_text(), re.MULTILINE)
    assert recipes
    for recipe in recipes:
        output = subprocess.check_output(
            recipe.replace("/ID/", "/fix/"), shell=True, cwd=done.board, text=True
        )
        assert output.strip() and not re.search(r"(^|\": )null,?$", output, re.MULTILINE), recipe
