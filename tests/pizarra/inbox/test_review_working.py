import subprocess

from agents.review.diff import read_diff
from pizarra.inbox.review_working import working_diff
from tests.support.world import snapshot, write_files


def added(world, repo=None, head="HEAD", board=None):
    """The added lines of each changed file. Not a byte or a time in the repository may change."""
    repo = repo or world.repo

    def state():
        return snapshot(repo), {path: path.lstat().st_mtime_ns for path in repo.rglob("*")}

    before = state()
    files = read_diff(working_diff(repo, head, board or world.board))
    assert state() == before
    return {f.path: [row[1:] for hunk in f.hunks for row in hunk.rows if row[0] == "+"] for f in files}


def test_staged_unstaged_and_untracked_work_is_found_and_no_program_of_the_users_runs(world):
    attributes = "*.py filter=spy diff=spy\n*.key filter=git-crypt\n"
    world.commit(
        {".gitignore": "*.log\n", ".gitattributes": attributes, "gone.txt": "old\n", "same.txt": "1\n"}
    )
    write_files(world.repo, {"same.txt": "1\n"})
    assert added(world) == {}
    write_files(world.repo, {"staged.py": "first\n"})
    world.git("add", "staged.py")
    write_files(
        world.repo, {"staged.py": "second\n", "calc.py": "edited\n", "new dir/ñ.txt": "new\n", "empty": ""}
    )
    write_files(world.repo, {"run.log": "ignored\n", "api.key": "clear\n", "board/board.json": "{}\n"})
    (world.repo / "gone.txt").unlink()
    (world.repo / "link").symlink_to("run.log")
    world.git("init", "-q", "nested")
    spy = f"touch {world.repo}/spied; cat"
    for name in ("filter.spy.clean", "filter.git-crypt.clean", "diff.spy.command", "diff.spy.textconv"):
        world.git("config", name, spy)
    world.git("config", "filter.spy.required", "true")
    write_files(world.repo, {".git/hooks/post-index-change": f"#!/bin/sh\n{spy}\n"})
    (world.repo / ".git/hooks/post-index-change").chmod(0o755)

    assert added(world, board=world.repo / "board") == {
        "calc.py": ["edited"],
        "empty": [],
        "gone.txt": [],
        "link": ["run.log"],
        "new dir/ñ.txt": ["new"],
        "staged.py": ["second"],
    }


def test_before_the_first_commit_every_file_is_new(world):
    world.git("init", "-q", world.folder / "fresh")
    assert added(world, world.folder / "fresh", None) == {}
    write_files(world.folder / "fresh", {"a.py": "1\n"})
    assert added(world, world.folder / "fresh", None) == {"a.py": ["1"]}


def test_a_merge_in_progress_is_shown_with_its_conflicts(world):
    world.git("switch", "-qc", "other")
    world.commit({"calc.py": "theirs\n", "theirs.py": "1\n"})
    world.git("switch", "-q", "main")
    world.commit({"calc.py": "ours\n"})
    subprocess.run(["git", "merge", "other"], cwd=world.repo, env=world.env, capture_output=True)

    assert added(world) == {
        "calc.py": ["<<<<<<< HEAD", "=======", "theirs", ">>>>>>> other"],
        "theirs.py": ["1"],
    }
