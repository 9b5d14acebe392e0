import pytest

from workspace.git.command import GitError
from workspace.git.store import Store


def commit_text(tree, parent):
    who = "A <a@example.com> 1 +0000"
    return f"tree {tree}\nparent {parent}\nauthor {who}\ncommitter {who}\n\nWork\n".encode()


def objects(world):
    return set(world.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split())


@pytest.mark.parametrize("pruned", [False, True])
def test_a_commit_is_sent_with_only_what_its_base_lacks(world, pruned):
    world.commit({"keys/password.txt": "hunter2", "keys/other.txt": "old"})
    store, base = Store(world.board / "work", world.repo), world.git("rev-parse", "HEAD")
    tree = store.edit(store.copy_commit(base), {"keys/other.txt": store.write(b"new", "100644")})
    if pruned:
        world.git("reset", "-q", "--hard", "HEAD^")
        world.git("reflog", "expire", "--expire=now", "--all")
        world.git("gc", "-q", "--prune=now")
    before = objects(world)
    if pruned:
        with pytest.raises(GitError, match="no longer has the history"):
            store.send(commit_text(tree, base), tree, base)
    else:
        commit = store.send(commit_text(tree, base), tree, base)
        assert world.git("show", f"{commit}:keys/other.txt") == "new"
    assert len(objects(world) - before) == 4  # The commit, two folders and the file.
