"""The rule for "merged", on real git histories."""

import time

import pytest

from workspace.git import command
from workspace.git.landing import Sought, find_landings


def lines(**changed):
    return "".join(changed.get(f"n{number}", f"line {number}") + "\n" for number in range(200))


@pytest.fixture
def world(world):
    world.commit({"busy.txt": lines()})
    return world


def work(world, name, files, start="main", **fields):
    world.git("switch", "-q", "-c", name, start)
    base = world.git("rev-parse", "HEAD")
    world.commit(files)
    world.git("commit", "-q", "--amend", "-m", name)
    world.git("switch", "-q", "main")
    return Sought(base, world.git("rev-parse", name), **fields)


def squash(world, name):
    world.git("merge", "-q", "--squash", name)
    world.git("commit", "-q", "-m", "In my own words")
    return world.git("rev-parse", "HEAD")


def fates(world, *sought):
    found = find_landings(world.repo, [world.git("rev-parse", "main")], sought)
    words = {(True, True): "whole", (True, False): "own", (False, False): "named"}
    return [words[found[one].is_exact, found[one].is_whole] if one in found else None for one in sought]


def test_a_fix_that_undoes_the_last_commit_is_merged_only_once_the_target_takes_it(world):
    world.git("branch", "side")
    world.commit({"busy.txt": lines(n5="a mistake")})
    undo = work(world, "undo", {"busy.txt": lines()})
    assert fates(world, undo) == [None]

    # This commit never had the mistake, and so has the same lines as the fix.
    world.git("switch", "-q", "side")
    world.commit({"busy.txt": lines(n90="line 5")})
    world.git("switch", "-q", "main")
    world.git("merge", "-q", "-m", "Merge", "side")
    assert fates(world, undo) == [None]
    squash(world, "undo")
    assert fates(world, undo) == ["whole"]


def test_a_side_branch_that_catches_up_to_just_before_a_mistake_has_not_undone_it(world):
    world.git("branch", "side")
    world.commit({"busy.txt": lines(n5="right")})
    world.commit({"busy.txt": lines(n5="a mistake")})
    undo = work(world, "undo", {"busy.txt": lines(n5="right")})
    world.git("switch", "-q", "side")
    world.commit({"side.txt": "side\n"})
    world.git("merge", "-q", "-m", "Catch up", "main^")
    world.git("switch", "-q", "main")
    world.git("merge", "-q", "-m", "Merge", "side")
    assert fates(world, undo) == [None]


def test_a_squash_is_found_in_a_busy_file_whatever_came_before_and_after(world):
    fix = work(world, "fix", {"busy.txt": lines(n100="fixed")})
    other = work(world, "other", {"busy.txt": lines(n150="fixed")})
    for number in range(25):
        world.commit({"busy.txt": lines(n5="fixed" if number % 2 else "line 100", n9=str(number))})
    squashed = squash(world, "fix")
    for number in range(25):
        world.commit({"busy.txt": lines(n100=f"edited {number}")})
    found = find_landings(world.repo, [world.git("rev-parse", "main")], [fix, other])
    assert {one: landing.commit for one, landing in found.items()} == {fix: squashed}


@pytest.mark.parametrize("kind", ["binary", "empty", "removed", "moved", "mode", "moved on main"])
def test_a_squash_of_any_kind_of_change_is_found(world, kind):
    base = world.git("rev-parse", "main")
    world.git("switch", "-q", "-c", "fix")
    if kind == "removed":
        world.git("rm", "-q", "busy.txt")
    if kind == "moved":
        world.git("mv", "busy.txt", "año nuevo.txt")
    if kind == "mode":
        (world.repo / "busy.txt").chmod(0o755)
    files = {
        "binary": {"a.png": b"\0\1"},
        "empty": {"keep": ""},
        "moved on main": {"busy.txt": lines(n5="x")},
    }
    world.commit(files.get(kind, {}))
    fix = Sought(base, world.git("rev-parse", "fix"))
    world.git("switch", "-q", "main")
    if kind == "moved on main":
        world.git("mv", "busy.txt", "elsewhere.txt")
    world.commit({"mine.txt": "mine\n"})
    assert fates(world, fix) == [None]
    squash(world, "fix")
    assert fates(world, fix) == ["whole"]


def test_picking_the_second_of_a_chain_brings_only_its_own_work(world):
    a = work(world, "a", {"a.txt": "a\n"})
    b = work(world, "b", {"b.txt": "b\n"}, start="a")
    world.git("cherry-pick", "b")
    assert fates(world, a, b) == [None, "own"]


@pytest.mark.parametrize(("squashed", "expected"), [("a", ["whole", None]), ("b", [None, "whole"])])
def test_a_revision_that_only_takes_something_back_is_told_from_the_work_before_it(world, squashed, expected):
    a = work(world, "a", {"busy.txt": lines(n5="wanted", n50="unwanted")})
    b = work(world, "b", {"busy.txt": lines(n5="wanted")}, start="a")
    squash(world, squashed)
    assert fates(world, a, b) == expected


def test_a_branch_of_several_commits_is_merged_with_the_last_of_them(world):
    base = work(world, "fix", {"a.txt": "a\n"}).base
    grown = Sought(base, work(world, "grown", {"mine.txt": "mine\n"}, start="fix").tip)
    world.commit({"other.txt": "other\n"})
    world.git("cherry-pick", "fix")
    assert fates(world, grown) == [None]
    world.git("cherry-pick", "grown")
    world.commit({"a.txt": "edited later\n"})
    assert fates(world, grown) == ["whole"]


def test_a_branch_that_was_moved_back_or_undoes_itself_is_not_merged(world):
    older = world.git("rev-parse", "main^")
    base = work(world, "fix", {"busy.txt": lines(n5="x")}).base
    undone = work(world, "undone", {"busy.txt": lines()}, start="fix").tip
    world.commit({"busy.txt": lines(n9="x")})
    assert fates(world, Sought(base, base), Sought(base, older), Sought(base, undone)) == [None] * 3


def test_with_since_a_change_that_the_branch_had_already_is_no_merge(world):
    world.git("branch", "release")
    world.commit({"busy.txt": lines(n5="fixed")})
    backport = work(world, "backport", {"busy.txt": lines(n5="fixed")}, "release", since=int(time.time()) + 1)
    assert fates(world, backport) == [None]


def test_a_partial_clone_is_answered_from_the_files_that_it_has(world):
    origin = world.repo
    world.git("config", "uploadpack.allowFilter", "true")
    world.git("clone", "-q", "--filter=blob:none", f"file://{origin}", "clone", repo=world.folder)
    world.repo = world.folder / "clone"
    world.git("config", "user.name", "Test User")
    world.git("config", "user.email", "user@example.com")
    fix, other = (work(world, f"w{n}", {"busy.txt": lines(**{f"n{n}": "fixed"})}) for n in (100, 150))
    for number in range(3):
        world.commit({"busy.txt": lines(n5=str(number))}, origin)
    world.git("pull", "-q", "--ff-only")
    squash(world, "w100")
    assert fates(world, fix, other) == ["whole", None]


def test_the_number_of_git_processes_does_not_grow_with_the_works(world, monkeypatch):
    sought = [work(world, f"w{n}", {"busy.txt": lines(**{f"n{n * 9}": f"work {n}"})}) for n in range(12)]
    for number in range(1, 12):
        squash(world, f"w{number}")
    started, capture = [], command.capture
    monkeypatch.setattr(command, "capture", lambda *given: started.append(given) or capture(*given))
    assert fates(world, *sought[:2]) == [None, "whole"]
    for_two = len(started)
    assert fates(world, *sought) == [None] + ["whole"] * 11
    assert len(started) <= 2 * for_two + 4
