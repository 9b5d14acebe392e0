from tests.support.world import write_files
from workspace.git import refs


def test_only_the_users_own_refs_keep_a_base(world):
    def is_kept(commit):
        return refs.is_kept(world.repo, commit, "Pizarra-Task")

    world.commit({"password.txt": "hunter2"})
    base = world.git("rev-parse", "HEAD")
    delivered = world.git("commit-tree", "-p", base, "-m", "Fix\n\nPizarra-Task: a", "HEAD^{tree}")
    assert is_kept(base) and not is_kept(delivered)
    world.git("branch", "pizarra/a", delivered)
    assert is_kept(delivered)
    write_files(world.repo, {"calc.py": "stashed"})
    world.git("stash")
    for ref in ("refs/original/refs/heads/main", "refs/remotes/origin/pizarra/a"):
        world.git("update-ref", ref, base)
    world.git("commit", "-q", "--amend", "-m", "Other")
    assert not is_kept(base) and not is_kept(delivered)
    world.git("worktree", "add", "-q", "--detach", str(world.folder / "linked"), base)
    assert is_kept(base) and is_kept(delivered)
