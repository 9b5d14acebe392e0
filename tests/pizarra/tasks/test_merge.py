import json

import pytest
from msgspec.structs import replace

from blackboard.board import Board
from pizarra.tasks.merge import Merges
from pizarra.tasks.projection import Projection
from tests.support import script
from tests.support.world import snapshot, until
from workspace.git.landing import Landing, find_landings


def own_file(request):
    return f"{request.task}.txt"


def deliver(world, *ids, **fields):
    """Each task writes a file of its own."""
    world.roles["planner"] = lambda request: script.plan(files_to_modify=[own_file(request)])
    world.roles["builder"] = script.writes(lambda request: {own_file(request): f"{request.task}\n"})
    for task_id in ids:
        world.submit(task_id, test="true", **fields)
    world.run()


def states(world):
    return {task["id"]: task["merge"] for task in world.tasks()}


def squash(world, task_id):
    world.git("merge", "-q", "--squash", f"pizarra/{task_id}")
    world.git("commit", "-q", "-m", "In my own words")


def commit_on(world, task_id, files):
    world.git("switch", "-q", f"pizarra/{task_id}")
    world.commit(files)
    world.git("switch", "-q", "main")


def forget(world):
    Board(world.board).projection.unlink()


def test_each_way_of_merging_is_known_and_gc_deletes_only_what_is_merged(world):
    ids = ("open", "joined", "squashed", "picked", "clash", "grown", "resolved", "visited", "dropped")
    deliver(world, *ids)
    assert set(states(world).values()) == {"ready"}

    world.commit({"clash.txt": "mine\n", "resolved.txt": "mine\n"})
    world.git("merge", "-q", "--no-ff", "-m", "Merge", "pizarra/joined")
    for task_id in ("squashed", "grown", "visited"):
        squash(world, task_id)
    world.git("cherry-pick", "pizarra/picked")
    world.git("cherry-pick", "--keep-redundant-commits", "-X", "ours", "pizarra/resolved")
    world.commit({"squashed.txt": "edited later\n", "picked.txt": "edited later\n"})
    commit_on(world, "grown", {"mine.txt": "my own work\n"})
    world.git("worktree", "add", "-q", str(world.folder / "visit"), "pizarra/visited")
    world.git("branch", "-D", "pizarra/dropped")
    (world.repo / ".git/info").mkdir(exist_ok=True)
    (world.repo / ".gitattributes").write_text("* merge=mine\n")
    world.git("config", "merge.mine.driver", "touch ran")

    expected = dict.fromkeys(ids, "merged")
    expected |= {"open": "ready", "clash": "conflicts", "grown": "ready", "dropped": None}
    before = snapshot(world.repo)
    assert states(world) == expected
    rows = [row.split(maxsplit=3) for row in world.cli("status").stdout.splitlines()]
    first = {row[0]: row for row in rows[:2]}
    assert first["open"][1] == first["grown"][1] == "doubtful"  # No test notices their work.
    assert "commits that Pizarra did not test" in first["grown"][3]
    for unasked in ("", "n\n"):
        assert "pizarra/joined" in world.cli("gc", stdin=unasked).stdout
    assert snapshot(world.repo) == before

    world.cli("gc", stdin="y\n")
    assert world.branches() == [
        f"pizarra/{name}" for name in ("clash", "grown", "open", "resolved", "visited")
    ]
    assert states(world) == expected
    world.git("reflog", "expire", "--expire=now", "--all")
    world.git("gc", "-q", "--prune=now")
    assert states(world) == expected
    forget(world)
    assert states(world) == expected

    world.git("reset", "-q", "--hard", world.status("open")["base"])
    assert [states(world)[name] for name in ("visited", "clash", "joined")] == ["ready", "ready", None]
    world.repo.rename(world.folder / "moved")
    listed = json.loads(world.cli("status", "--json", cwd=world.folder).stdout)
    assert {task["merge"] for task in listed} == {None}


def test_work_goes_the_way_of_the_delivery_that_holds_it(world):
    deliver(world, "first")
    second = world.cli("revise", "first", "Add another file").stdout.strip()
    world.run()
    assert states(world) == {"first": "superseded", second: "ready"}
    assert world.status("first")["merge"] == "superseded"

    delivered = world.git("rev-parse", "pizarra/first", f"pizarra/{second}").split()
    commit_on(world, "first", {"mine.txt": "my own work\n"})
    assert states(world) == {"first": "ready", second: "ready"}
    world.git("branch", "-f", "pizarra/first", delivered[0])
    world.git("branch", "-D", f"pizarra/{second}")
    assert states(world) == {"first": "ready", second: None}

    world.git("branch", f"pizarra/{second}", delivered[1])
    squash(world, second)
    assert states(world) == {"first": "merged", second: "merged"}


@pytest.mark.parametrize("base", [None, "release"])
def test_only_the_users_own_line_of_work_counts_as_merged(world, base):
    world.git("branch", "release")
    deliver(world, "fix", base=base)
    for looking in (["pizarra/fix"], ["--detach", "pizarra/fix"]):
        world.git("switch", "-q", *looking)
        assert states(world) == {"fix": "ready"}
    world.git("switch", "-q", "main")
    squash(world, "fix")
    world.git("switch", "-q", "release")
    assert states(world) == {"fix": "ready" if base else "merged"}


def test_a_shallow_clone_knows_a_squash_that_it_has_only_fetched(world):
    origin = world.repo
    world.commit({"history.txt": "more\n"})
    world.git("clone", "-q", "--depth=1", f"file://{origin}", "clone", repo=world.folder)
    world.repo = world.folder / "clone"
    deliver(world, "fix", "other")
    world.commit({"fix.txt": "fix\n"}, origin)
    assert states(world) == {"fix": "ready", "other": "ready"}
    world.git("fetch", "-q")
    assert states(world) == {"fix": "merged", "other": "ready"}


def submit(world, task_id, *options):
    world.cli("submit", "Add a file", "--id", task_id, "--skip-gates", "--test", "true", *options)


def test_a_backport_is_merged_by_its_own_branch_and_not_by_what_main_has(world):
    world.git("branch", "release")
    world.commit({"port.txt": "port\n", "loose.txt": "loose\n"})
    world.git("switch", "-q", "--detach", "release")
    submit(world, "loose")
    world.git("switch", "-q", "release")
    deliver(world, "port", "other")
    world.git("switch", "-q", "main")
    world.git("cherry-pick", "pizarra/other")
    assert set(states(world).values()) == {"ready"}
    assert "pizarra/" not in world.cli("gc", stdin="y\n").stdout

    world.git("switch", "-q", "release")
    squash(world, "port")
    squash(world, "loose")
    assert states(world) == {"loose": "merged", "port": "merged", "other": "ready"}


def test_an_older_trail_with_no_target_counts_only_what_came_after_the_delivery(world):
    world.git("branch", "release")
    world.commit({"port.txt": "port\n"})
    world.git("switch", "-q", "release")
    deliver(world, "port")
    world.git("switch", "-q", "main")
    card = replace(Projection(Board(world.board)).refresh().cards()["port"], target=None)
    merges = Merges(Board(world.board), writes=False)
    assert merges.of({"port": card})["pizarra/port"].status == "ready"
    world.git("switch", "-q", "release")
    squash(world, "port")
    assert merges.of({"port": card})["pizarra/port"].status == "merged"


def test_a_task_stays_where_it_was_submitted_and_follows_that_branch_into_main(world):
    world.git("switch", "-q", "-c", "feature")
    world.commit({"feature.txt": "feature\n"})
    submitted_on = world.git("rev-parse", "HEAD")
    submit(world, "fix")
    submit(world, "named", "--base", "feature")
    world.configure(repo={"base": "main"})
    submit(world, "configured")
    world.configure()
    world.commit({"later.txt": "later\n"})
    world.git("switch", "-q", "main")
    deliver(world)
    bases = {task["id"]: task["base"] for task in world.tasks()}
    assert bases == {"fix": submitted_on, "named": submitted_on, "configured": world.git("rev-parse", "main")}

    world.git("switch", "-q", "feature")
    squash(world, "fix")
    world.git("switch", "-q", "main")
    world.git("merge", "-q", "--squash", "feature")
    world.commit({})
    world.git("branch", "-D", "feature")
    forget(world)
    assert [states(world)[name] for name in ("fix", "named")] == ["merged", "ready"]


def test_only_the_picked_task_of_a_chain_is_merged_and_gc_keeps_both(world):
    deliver(world, "a")
    deliver(world, "b", after=["a"])
    world.git("cherry-pick", "pizarra/b")
    assert states(world) == {"a": "ready", "b": "merged"}
    world.cli("gc", stdin="y\n")
    assert world.branches() == ["pizarra/a", "pizarra/b"]
    world.git("cherry-pick", "pizarra/a")
    world.cli("gc", stdin="y\n")
    assert world.branches() == []


def test_an_integration_onto_another_branch_does_not_merge_the_work_into_its_own(world):
    world.git("branch", "release")
    deliver(world, "fix")
    world.cli("integrate", "fix", "--onto", "release", "--id", "port")
    world.run()
    world.git("branch", "-f", "release", "pizarra/port")
    assert states(world) == {"fix": "ready", "port": "merged"}


def test_gc_keeps_what_an_open_task_or_an_unread_file_needs(world):
    ids = ("awaited", "unread", "integrated", "revised", "based", "free")
    deliver(world, *ids)
    world.submit("stuck", test="pytets")
    world.submit("waiting", after=["awaited", "stuck"])
    world.run(code=3)
    for task_id in ids:
        squash(world, task_id)
    world.drop("later.md", "---\nafter: unr\n---\nAdd more")
    world.submit("on-top", base="pizarra/based")
    world.cli("integrate", "integrated")
    world.cli("revise", "revised", "Add another file")
    world.cli("gc", stdin="y\n")
    assert world.branches() == sorted(f"pizarra/{name}" for name in ids if name != "free")


def test_after_squashed_work_a_task_starts_from_the_target(world):
    deliver(world, "a", "open")
    submit(world, "early", "--after", "a")
    submit(world, "both", "--after", "a,open")
    world.git("branch", "other")
    squash(world, "a")
    world.commit({"a.txt": "edited later\n"})
    submit(world, "late", "--after", "a")
    world.git("switch", "-q", "other")
    submit(world, "aside", "--after", "a")
    world.run()
    for task_id in ("early", "late", "aside"):
        assert world.git("rev-parse", f"pizarra/{task_id}^") == world.git("rev-parse", "main")
    assert world.delivered("a.txt", "both") == b"edited later\n" and world.delivered("open.txt", "both")

    world.git("branch", "-f", "main", "pizarra/aside")
    assert states(world)["aside"] == "merged"
    world.cli("audit")


def test_a_merge_is_remembered_until_the_target_loses_it(world, monkeypatch):
    deliver(world, "fix", "open")
    before = world.git("rev-parse", "main")
    squash(world, "fix")
    assert states(world) == {"fix": "merged", "open": "ready"}
    seen = world.git("rev-parse", "main")
    world.commit({"later.txt": "later\n"})
    searches = []

    def spy(repo, heads, sought, searched):
        searches.append(([work.trailer for work in sought], searched))
        return find_landings(repo, heads, sought, searched)

    monkeypatch.setattr("pizarra.tasks.merge.find_landings", spy)
    board = Board(world.board)
    assert Merges(board).of(Projection(board).refresh().cards())["pizarra/fix"].status == "merged"
    assert searches == [(["Pizarra-Task: open"], (seen,))]

    world.git("reset", "-q", "--hard", before)
    assert "pizarra/" not in world.cli("gc", stdin="y\n").stdout
    assert states(world) == {"fix": "ready", "open": "ready"}


def test_gc_believes_no_remembered_merge(world, monkeypatch):
    deliver(world, "fix")
    board, false = Board(world.board), Landing(world.git("rev-parse", "main"), is_exact=True, is_whole=True)
    monkeypatch.setattr(
        "pizarra.tasks.merge.find_landings",
        lambda repo, heads, sought, searched: dict.fromkeys(sought, false),
    )
    Merges(board).of(Projection(board).refresh().cards())
    assert states(world) == {"fix": "merged"}
    world.cli("gc", stdin="y\n")
    assert world.branches() == ["pizarra/fix"] and states(world) == {"fix": "ready"}


def test_a_squash_into_a_file_that_was_moved_before_the_last_look_is_found(world):
    world.submit()
    world.run()
    world.git("mv", "calc.py", "moved.py")
    world.commit({})
    assert states(world) == {"fix": "ready"}
    squash(world, "fix")
    assert states(world) == {"fix": "merged"}


def test_a_server_sees_a_change_of_the_branches_at_once(world, monkeypatch):
    monkeypatch.setattr("workspace.git.branches._SETTLED_NS", 10**8)
    deliver(world, "fix")
    board = Board(world.board)
    merges, cards = Merges(board, writes=False), Projection(board).refresh().cards()
    until(lambda: merges.of(cards)["pizarra/fix"] is merges.of(cards)["pizarra/fix"])
    squash(world, "fix")
    assert merges.of(cards)["pizarra/fix"].status == "merged"
    until(lambda: merges.of(cards)["pizarra/fix"] is merges.of(cards)["pizarra/fix"])
    world.git("branch", "-D", "pizarra/fix")
    assert merges.of(cards)["pizarra/fix"].branch is None
