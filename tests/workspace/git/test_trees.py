import random

import pytest

from workspace.git import store as stores
from workspace.git import trees

PATHS = ["a", "a.b", "a/b", "a/b/c", "a/b.c", "a-b/é", "a/c/d/e", "b c", "z\udcff/y"]


def is_a_link(path, blob):
    return blob.mode == stores.SYMLINK


def by_the_index(store, tree, edits):
    # Removals first: the index would take the place of a folder and then find nothing to remove.
    rows = {
        path: edits[path] or trees.Entry("0", "0" * 40)
        for path in sorted(edits, key=lambda p: bool(edits[p]))
    }
    with store._index(tree) as index:
        store.run("update-index", "-z", "--index-info", stdin=trees.index_rows(rows), GIT_INDEX_FILE=index)
        return store.run("write-tree", GIT_INDEX_FILE=index).decode().strip()


@pytest.mark.parametrize("seed", range(2))
def test_edits_and_listings_agree_with_gits_own(bench, monkeypatch, seed):
    monkeypatch.setattr(stores, "_MANY_FILES", 0)
    chance, store, tree = random.Random(seed), bench.store, bench.base
    blobs = [store.write(b"one", "100644"), store.write(b"three", "100755"), store.write(b"..", "120000")]
    for _ in range(25):
        choices = [*blobs, stores.Blob("160000", "1" * 40), None, None, None]
        edits = {path: chance.choice(choices) for path in chance.sample(PATHS, 3)}
        written = {path for path in edits if edits[path]}
        if written & trees.folders_above(written):
            continue
        expected, tree = by_the_index(store, tree, edits), store.edit(tree, edits)
        assert tree == expected
        assert list(store.files(tree).items()) == list(stores._listed(store, tree).items())
        assert store.select(tree, is_a_link) == {
            p: b for p, b in store.files(tree).items() if is_a_link(p, b)
        }


def test_removing_every_file_leaves_the_empty_tree(bench):
    emptied = bench.store.edit(bench.base, dict.fromkeys(bench.store.files(bench.base)))
    assert bench.store.files(emptied) == {}
