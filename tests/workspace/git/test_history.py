"""Each base gets its own history and nothing else, and what bases share is on disk once."""

import os
import shutil
import subprocess
import tracemalloc
from itertools import permutations

import pytest

from workspace.git import history
from workspace.git.store import Store

BULK = 400_000


@pytest.fixture
def store(world):
    return Store(world.board / "work", world.repo)


def commit(world, name, size=100):
    """Leaves `size` bytes in the history, and none in the tree."""
    world.commit({name: os.urandom(size)})
    (world.repo / name).unlink()
    world.commit({})
    return world.git("rev-parse", "HEAD")


def branch(world, name, start):
    world.git("switch", "-qc", name, start)
    return commit(world, name)


def reached(world, *revisions):
    return set(world.git("rev-list", "--objects", "--no-object-names", *revisions).split())


def held(store, base):
    objects = str(history.copied(store, base) / "objects")
    listing = ("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    return set(store.run(*listing, GIT_OBJECT_DIRECTORY=objects).decode().split())


def copies(store):
    files = (path.stat() for path in store.folder.glob("histories/**/*.pack"))
    return sum({found.st_ino: found.st_size for found in files}.values()) / BULK


@pytest.mark.parametrize("order", list(permutations(range(4)))[::4])
def test_four_branches_share_one_copy_and_each_sees_only_its_own(world, store, order):
    tips = [branch(world, f"feature-{n}", fork) for n, fork in enumerate(trunk(world))]
    for number in order:
        history.copied(store, tips[number])
    assert 1 < copies(store) < 1.1
    for tip in tips:
        assert held(store, tip) == reached(world, tip)


def trunk(world):
    return [commit(world, f"trunk-{n}", BULK // 4) for n in range(4)]


def test_merges_and_a_base_that_others_stand_on_are_shared_too(world, store):
    start = commit(world, "start", BULK // 2)
    left = branch(world, "left", start)
    right = branch(world, "right", start)
    later = commit(world, "later", BULK // 2)
    world.git("merge", "-q", "--no-edit", left)
    merged, last = world.git("rev-parse", "HEAD"), commit(world, "last")
    bases = [merged, last, branch(world, "beside", later), left, right, start]
    for base in bases:
        history.copied(store, base)
    assert copies(store) < 1.1
    for base in bases:
        assert held(store, base) == reached(world, base)


def test_a_fork_that_becomes_a_base_has_its_tags_of_that_day(world, store):
    fork = commit(world, "trunk")
    one = branch(world, "one", fork)
    world.git("tag", "-a", "only-one", "-m", "Private")
    history.copied(store, one)
    two = branch(world, "two", fork)
    history.copied(store, two)
    world.git("tag", "-a", "v1", "-m", "One", fork)
    assert held(store, fork) == reached(world, "v1")
    assert "refs/tags/v1" in (history.copied(store, fork) / "packed-refs").read_text()
    assert held(store, one) == reached(world, "only-one")
    assert held(store, two) == reached(world, two)


def test_a_history_outlasts_pruning_and_later_bases_are_still_copied(world, store):
    fork = commit(world, "trunk")
    pruned = branch(world, "pruned", fork)
    expected = {pruned: reached(world, pruned)}
    history.copied(store, pruned)
    kept = branch(world, "kept", fork)
    expected[kept] = reached(world, kept)
    world.git("branch", "-qD", "pruned")
    world.git("reflog", "expire", "--expire=now", "--all")
    world.git("gc", "-q", "--prune=now")
    history.copied(store, kept)
    shutil.rmtree(world.repo)
    assert {base: held(store, base) for base in expected} == expected


def test_a_base_whose_repository_is_gone_is_there_alone(world, store):
    base = commit(world, "trunk")
    expected = reached(world, "--no-walk", base)
    store.copy_commit(base)
    shutil.rmtree(world.repo)
    assert held(store, base) == expected


def clone(world, *options):
    """In a folder whose name git's list of folders would misread."""
    world.git("config", "uploadpack.allowFilter", "true")
    target = world.folder / 'a:"clone\\'
    world.git("clone", "-q", *options, f"file://{world.repo}", str(target))
    world.repo = target
    world.git("config", "user.name", "A")
    world.git("config", "user.email", "a@example.com")
    return Store(world.board / "work", target)


def test_a_shallow_clone_is_shared_until_it_is_deepened(world):
    commit(world, "old")
    commit(world, "trunk", BULK)
    store = clone(world, "--depth=2")
    tips = [branch(world, name, "main") for name in ("one", "two")]
    for tip in tips:
        assert held(store, tip) == reached(world, tip)
    assert copies(store) < 1.1
    world.git("fetch", "-q", "--unshallow")
    deep = commit(world, "deep")
    assert held(store, deep) == reached(world, deep)


def test_a_partial_clones_base_has_the_files_that_were_fetched_late(world):
    world.commit({"file.txt": "old"})
    fork, blob = world.git("rev-parse", "HEAD", "HEAD:file.txt").split()
    world.commit({"file.txt": "new"})
    store = clone(world, "--filter=blob:none")
    assert blob not in held(store, world.git("rev-parse", "HEAD"))
    world.git("switch", "-qc", "other", fork)
    assert blob in held(store, commit(world, "other"))


def test_copies_that_an_earlier_release_made_are_joined_and_keep_their_tags(world, store):
    fork = commit(world, "trunk", BULK)
    world.git("tag", "-a", "v1", "-m", "One")
    tips = [branch(world, name, fork) for name in ("one", "two", "three")]
    tag = world.git("rev-parse", "v1")
    for tip in tips[:2]:
        folder = store.folder / "histories" / tip
        (folder / "objects/pack").mkdir(parents=True)
        pack = ["git", "pack-objects", "-q", "--revs", folder / "objects/pack/pack"]
        subprocess.run(pack, cwd=world.repo, env=world.env, input=f"{tip}\nv1\n".encode(), check=True)
        (folder / "packed-refs").write_text(f"{tip} refs/heads/main\n{tag} refs/tags/v1\n")
    history.copied(store, tips[2])
    assert copies(store) < 1.1
    for tip in tips:
        assert held(store, tip) == reached(world, tip, "v1")


def test_neither_the_history_nor_the_base_passes_through_memory(world, store):
    world.commit({"large.bin": os.urandom(5_000_000)})
    base = world.git("rev-parse", "HEAD")
    tracemalloc.start()
    try:
        history.copied(store, base)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1_000_000
    assert held(store, base) == reached(world, base)
