import pytest

from workspace.sandbox.formatting import fix_own_lines, within_edits


@pytest.mark.parametrize(
    ("base", "own", "fixed", "kept"),
    [
        ("a=1\nb=2\nc=3\n", "a=1\nb=9\nc=3\n", "a = 1\nb = 9\nc = 3\n", "a=1\nb = 9\nc=3\n"),
        ("a=1\nc=3\n", "a=1\nf(x)\nc=3\n", "a = 1\nf(\n x\n)\nc = 3\n", "a=1\nf(\n x\n)\nc=3\n"),
        ("a\nb\nc\n", "a\nb\nz\n", "# header\na\nb\nz\n", "a\nb\nz\n"),
        ("a\nc\n", "d\na\nc\n", "a\nc\nd\n", "a\nc\nd\n"),
    ],
)
def test_only_changes_to_edited_lines_are_kept(base, own, fixed, kept):
    assert within_edits(base.encode(), own.encode(), fixed.encode()) == kept.encode()


def test_a_part_is_kept_only_if_it_stands_alone(bench):
    base = {"a.py": "x='a'\ny='b'\n", "b.py": "def f():\n  x = 1\n  return x\n", "c.txt": "c\nb\nd\n"}
    bench.use(base)
    edits = {"a.py": "x='a'\ny='c'\n", "b.py": "def f():\n  x = 1\n  return 2\n", "c.txt": "c\nb\nd\na\n"}
    draft = bench.draft(*edits)
    draft.adopt(bench.edited(edits))
    fix_own_lines(bench.suite().sandbox, bench.base, draft, "ruff format -n .; sort -o c.txt c.txt")
    assert {path: draft.read(path) for path in edits} == edits | {"a.py": "x='a'\ny = \"c\"\n"}
