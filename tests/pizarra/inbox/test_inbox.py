import json
import os

from tests.support import script
from tests.support.world import until


def test_bad_files_land_whole_in_rejected_and_the_next_task_runs(world):
    (world.folder / "empty").mkdir()
    world.git("init", "-q", repo=world.folder / "empty")
    bad = {
        "broken.json": ('{"task": ', "line 1, column 10"),
        "lost.md": ("---\nrepo: /no/such/place\n---\nFix it", "does not exist"),
        "plain.md": (f"---\nrepo: {world.home}\n---\nFix it", "not a git repository"),
        "unborn.md": (f"---\nrepo: {world.folder / 'empty'}\n---\nFix it", "no commits yet"),
        "base.md": ("---\nbase: --upload-pack=x\n---\nFix it", "no commit or branch"),
        "long.json": (json.dumps({"task": "Fix it", "base": "x" * 200_000}), "too long"),
        "typo.md": ("---\nrepo: ~shop\n---\nFix it", "does not exist"),
        "large.md": ("x" * (2**20 + 1), "limit of 1 MB"),
        "large.diff": ("x" * (20 * 2**20 + 1), "limit of 20 MB"),
        "orphan.json": ('{"command": "cancel", "task_id": "nobody"}', "no task starts with"),
    }
    for name, (content, _) in bad.items():
        world.drop(name, content)
    inbox, rejected = world.board / "inbox", world.board / "rejected"
    (inbox / "folder").mkdir()
    (inbox / "folder" / "inner.md").write_text("kept")
    os.mkfifo(inbox / "pipe.md")
    (inbox / "link.md").symlink_to(world.repo / "calc.py")
    world.configure(repos={"~shop": {}})
    world.submit()
    world.run(code=3)
    for name, (content, cause) in bad.items():
        assert (rejected / name).read_text() == content
        assert cause in (rejected / f"{name}.error.txt").read_text()
    assert all((rejected / f"{name}.error.txt").exists() for name in ("folder", "pipe.md", "link.md"))
    assert (rejected / "folder" / "inner.md").read_text() == "kept"
    assert [task["state"] for task in world.tasks()] == ["done"]
    world.drop("broken.json", "{ another")
    world.run(code=3)
    assert (rejected / "broken.json").read_text() == bad["broken.json"][0]
    world.run()


def test_leftovers_and_empty_files_are_left_alone(world):
    names = [".hidden.md", "a.md.swp", "a.md~", "a.md.part", "#a.md#", "a.md.crdownload"]
    for name in names:
        world.drop(name, script.REQUEST)
    world.drop("empty.md", "")
    world.run()
    assert sorted(path.name for path in (world.board / "inbox").iterdir()) == sorted([*names, "empty.md"])


def test_a_file_that_is_still_being_written_is_not_taken(world):
    world.start()
    with (world.board / "inbox" / "slow.md").open("w") as file:
        file.write("---\nid: slow\nskip_gates: true\n---\nThe first half, ")
        file.flush()
        world.submit("later")
        world.wait_for("delivered", "later")
        assert not world.trail("slow")
        file.write("and the second.")
    world.wait_for("planned", "slow")
    assert "The first half, and the second." in world.api.of("planner")[-1].prompt


def test_two_files_of_one_name_are_two_tasks_and_no_name_reaches_a_shell_or_a_ref(world):
    world.start()
    name = "-ñ $(touch pwned) `id`; ..@{x}\n.lock.MD"
    for count in (1, 2):
        world.drop(name, f"---\nskip_gates: true\nrepo: ~/../repo\n---\n{script.REQUEST}")
        until(lambda count=count: len(world.branches()) == count)
    assert {(task["source"], task["repo"]) for task in world.tasks()} == {(name, str(world.repo))}
    assert not list(world.folder.rglob("pwned"))


def test_an_id_that_exists_is_refused(world):
    world.submit()
    world.run()
    world.submit(task="Something else")
    world.run(code=3)
    assert json.loads((world.board / "rejected" / "fix.json").read_text())["task"] == "Something else"
    assert "exists" in world.cli("submit", "More", "--id", "fix", code=1).stderr
