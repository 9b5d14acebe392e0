import json

import pytest

from agents.review.diff import read_diff
from agents.review.skipping import rules_for
from pizarra.inbox.review_subject import from_range
from pizarra.inbox.review_working import working_diff
from tests.agents.review import scene
from tests.support.world import write_files

NOISE = bytes(range(256))
DECLARED = {
    ".gitattributes": (
        "[attr]built linguist-generated\ngen/** linguist-generated=true\ngen/own.py -linguist-generated\n"
        '"with space.py" built\n*.pb.go gitlab-generated\nvendor/** linguist-vendored\n'
        "no.py linguist-generated=false\n# off.py linguist-generated\n"
    ),
    "web/.gitattributes": "*.js linguist-generated\n",
}


def skipped(world, diff, base="HEAD", from_commits=False):
    files = read_diff(diff)
    found = rules_for(files, world.repo, world.git("rev-parse", base), from_commits=from_commits)
    return {file.path: rule for file, rule in zip(files, found, strict=True)}


def last_commit(world):
    source = from_range(world.repo, "HEAD", None)
    return skipped(world, source.diff, source.base, from_commits=True)


def test_only_what_the_base_declares_or_a_lock_file_is_skipped(world):
    expected = {
        **dict.fromkeys(["gen/a.py", "gen/año.py", "with space.py", "a.pb.go", "web/a.js"], "generated"),
        **dict.fromkeys(["web/package-lock.json", "flake.lock"], "lock_file"),
        **dict.fromkeys(["gen/own.py", "no.py", "off.py", "a.js", "a.lock/run.py", "gen/calc.py"]),
        **dict.fromkeys(["src/dist/a.py", "a.min.js", "a_pb2.py", "node_modules/a/a.js"]),
        "vendor/a.c": "vendored",
    }
    world.commit(DECLARED)
    world.git("config", "core.attributesFile", str(world.folder / "mine"))
    write_files(world.folder, {"mine": "* linguist-generated\n"})
    write_files(world.repo, {".git/info/attributes": "* linguist-generated\n"})
    written = {name: f"# @generated, do not edit {name}\n" for name in expected if name != "gen/calc.py"}
    write_files(world.repo, written)
    world.git("mv", "calc.py", "gen/calc.py")
    world.commit({})
    assert last_commit(world) == expected


@pytest.mark.parametrize("where", [".gitattributes", "src/.gitattributes"])
def test_a_change_says_nothing_about_itself(world, where):
    world.commit(DECLARED)
    change = {where: "*.py linguist-generated\n", "src/a.py": "1\n", "web/a.js": "2\n"}
    expected = {where: None, "src/a.py": None, "web/a.js": "generated"}
    write_files(world.repo, change)
    diff = working_diff(world.repo, world.git("rev-parse", "HEAD"), world.board)
    assert skipped(world, diff) == expected
    world.commit({})
    assert last_commit(world) == expected
    # As a file, the diff now meets a HEAD that already holds it.
    assert skipped(world, diff) == dict.fromkeys(change)


def test_a_first_commit_says_nothing_about_itself(world):
    world.git("switch", "-q", "--orphan", "first")
    world.commit({".gitattributes": "* linguist-generated\n", "a.py": "1\n"})
    assert last_commit(world) == {".gitattributes": None, "a.py": None}


def test_a_change_that_calls_its_text_binary_is_shown_or_leaves_a_gap(world):
    write_files(world.repo, {".gitattributes": "*.rules -diff\n", "a.rules": "allow all\n"})
    diff = working_diff(world.repo, world.git("rev-parse", "HEAD"), world.board)
    assert diff.count(b"+allow all") == 1
    assert skipped(world, diff) == {".gitattributes": None, "a.rules": None}
    world.commit({"logo.png": NOISE})
    assert last_commit(world) == {".gitattributes": None, "a.rules": None, "logo.png": "binary"}
    assert skipped(world, world.git("diff", "HEAD^").encode())["a.rules"] == "no_content"


def test_a_file_that_is_only_named_or_lies_outside_the_repository_is_not_excused(world):
    world.commit({".gitattributes": "* linguist-generated\n"})
    names = ["/etc/a.py", "../a.py", "../.gitattributes"]
    for name in names:
        diff = f"--- {name}\n+++ {name}\n@@ -1 +1 @@\n-1\n+2\nOnly in new: b.py\n"
        assert skipped(world, diff.encode()) == {name: None, "new/b.py": "no_content"}


def test_a_partial_clone_is_asked_without_the_files_that_it_lacks(world):
    world.commit(DECLARED | {"old.py": "1\n"})
    world.git("rm", "-q", "old.py")
    world.commit({})
    world.git("config", "uploadpack.allowFilter", "true")
    clone = world.folder / "clone"
    world.git("clone", "-q", "--filter=blob:none", world.repo.as_uri(), str(clone))
    files = read_diff(b"--- a/gen/a.py\n+++ b/gen/a.py\n@@ -1 +1 @@\n-1\n+2\n")
    assert rules_for(files, clone, world.git("rev-parse", "HEAD^"), from_commits=False) == ["generated"]


def test_the_reviewers_are_shown_what_only_looks_generated(world):
    world.commit(DECLARED)
    shown = {
        "a.py": "# @generated\nFIRST = 1\n",
        "b.py": "# Tokens generated here are signed; do not modify the salt\nSECOND = 2\n",
        "src/dist/c.py": "THIRD = 3\n",
    }
    scene.set_up(world, shown | {"gen/d.py": "FOURTH = 4\n"})
    report = scene.review(world)
    assert report["complete"] and report["reviewed"] == list(shown)
    assert [(gap["file"], gap["reason"]) for gap in report["not_reviewed"]] == [("gen/d.py", "generated")]
    for role in ("security", "quality"):
        asked = json.dumps(world.api.of(role)[0].body)
        assert "FIRST" in asked and "SECOND" in asked and "THIRD" in asked and "FOURTH" not in asked
