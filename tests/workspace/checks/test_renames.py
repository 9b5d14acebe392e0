from workspace.checks.renames import only_renames
from workspace.git.draft import Draft

CODE = "def low(a):\n    return min(a)\n\n\nx = low([1])\n"


def test_only_a_whole_rename_of_a_definition_counts(bench):
    bench.use({"a.py": CODE})
    base = bench.draft()

    def judged(text):
        tree = base.store.edit(base.tree(), {"a.py": base.store.write(text.encode(), "100644")})
        return only_renames(base, Draft(base.store, tree), lambda path: False)

    assert judged(CODE.replace("low", "least"))
    assert not judged(CODE.replace("low", "least", 1))
    assert not judged(CODE.replace("min", "max"))
    assert not judged(CODE.replace("low", "least").replace("1", "2"))
