import difflib
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.review import parts
from agents.review.context import with_change
from agents.review.diff import read_diff
from agents.small.profiles import sizes_for
from schemas.errors import Invalid
from tests.support.needs import needs
from workspace.git.store import Store

KEPT = "".join(f"line {n}\n" for n in range(20))
BEFORE = {
    "a/with b/space.py": "one\ntwo\n",
    'año "x"\t.py': "one\n",
    "crlf.txt": b"one\r\ntwo\r\n",
    "latin.txt": b"caf\xe9\n",
    "no_end.txt": "one",
    "gone.sql": "-- a comment\nselect 1;\n",
    "old name.py": KEPT,
    "run me.sh": "ls\n",
    "image one.png": b"\0\1",
}
AFTER = {
    "a/with b/space.py": "one\n2\n",
    'año "x"\t.py': "uno ñ\n",
    "crlf.txt": b"one\r\n2\r\n",
    "latin.txt": b"caf\xe9\nni\xf1o\n",
    "no_end.txt": "two",
    "image one.png": b"\0\2",
    "empty new.py": "",
    "inner.patch": "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n",
}
COUNTS = {
    "a/with b/space.py": (1, 1),
    'año "x"\t.py': (1, 1),
    "crlf.txt": (1, 1),
    "empty new.py": (0, 0),
    "gone.sql": (0, 2),
    "image one.png": (0, 0),
    "inner.patch": (5, 0),
    "latin.txt": (1, 0),
    "new name.py": (0, 0),
    "no_end.txt": (1, 1),
    "run me.sh": (0, 0),
}
HUNK = "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
SIMPLE = f"--- a/x.py\n+++ b/x.py\n{HUNK}"


def counts(files):
    outlined = (parts.outlined(file, None) for file in files)
    return {file.path: (file.added, file.removed) for file in outlined}


def test_git_diffs_in_every_form_give_the_same_files_and_the_head_s_text(world):
    world.commit(BEFORE)
    world.git("mv", "old name.py", "new name.py")
    world.git("rm", "-q", "gone.sql")
    (world.repo / "run me.sh").chmod(0o755)
    world.commit(AFTER)
    options = ("--binary", "--no-prefix", "-U0", "--color=always", "--stat", "--src-prefix=old/")
    forms = {option: world.git("diff", "-p", option, "HEAD^", raw=True) for option in options}
    plain = forms["plain"] = world.git("diff", "HEAD^", raw=True)
    forms["unquoted"] = world.git("-c", "core.quotePath=false", "diff", "HEAD^", raw=True)
    forms["mail"] = world.git("format-patch", "--stdout", "-1", raw=True)
    forms["crlf"] = plain.replace(b"\n", b"\r\n")
    store = Store(world.board / "work", world.repo)
    base, head = (store.copy_commit(world.git("rev-parse", name)) for name in ("HEAD^", "HEAD"))

    def texts(tree):
        files = store.files(tree).items()
        return {path: blob.id for path, blob in files if blob.size and not path.endswith(".png")}

    for form, raw in forms.items():
        files = read_diff(raw)
        assert counts(files) == COUNTS, form
        assert [file.path for file in files if file.binary] == ["image one.png"], form
        (part,) = parts.cut(files, sizes_for("anthropic").part_chars)
        for shown in (
            "2 +niño\n",
            "1 +uno ñ\n",
            "(rename from old name.py)",
            "new mode 100755",
            "2 -select 1;",
        ):
            assert shown in part.text, form
        assert texts(with_change(store, base, files)) == texts(head), form
        assert with_change(store, head, files) == head, form
    assert with_change(store, base, read_diff(SIMPLE.encode())) is None


SVN = f"""Index: my dir/x.py
===================================================================
--- my dir/x.py\t(revision 1)
+++ my dir/x.py\t(working copy)
{HUNK}Index: logo.png
===================================================================
Cannot display: file marked as a binary type.
svn:mime-type = application/octet-stream
Index: logo.png
===================================================================
--- logo.png\t(nonexistent)
+++ logo.png\t(working copy)

Property changes on: logo.png
___________________________________________________________________
Added: svn:mime-type
## -0,0 +1 ##
+application/octet-stream
\\ No newline at end of property
"""
HG = f"""diff -r 1a2b3c4d5e6f logo.png
Binary file logo.png has changed
diff -r 1a2b3c4d5e6f my dir/x.py
--- a/my dir/x.py\tThu Jan 01 00:00:00 1970 +0000
+++ b/my dir/x.py\tFri Dec 25 06:00:00 2026 +0000
{HUNK}"""


@pytest.mark.parametrize("raw", [SVN.encode(), HG.encode(), HG.encode("utf-16"), HG.encode("utf-8-sig")])
def test_svn_and_hg(raw):
    files = read_diff(raw)
    assert counts(files) == {"my dir/x.py": (1, 1), "logo.png": (0, 0)}
    assert sorted((file.path, file.binary) for file in files) == [("logo.png", True), ("my dir/x.py", False)]


def test_spaces_that_pasting_adds_are_no_part_of_a_name():
    pasted = f"diff --git a/x.py b/x.py\n{SIMPLE}".replace("\n", " \n")
    assert counts(read_diff(pasted.encode())) == {"x.py": (1, 1)}


@needs("diff")
def test_a_file_that_gnu_diff_only_names_is_not_taken_for_reviewed(tmp_path):
    for path, text in {"old/x y.py": "1\n", "new/x y.py": "2\n", "new/added.py": "3\n"}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    done = subprocess.run(
        ["diff", "-ru", "old", "new"], cwd=tmp_path, capture_output=True, env={"LC_ALL": "C"}
    )
    files = read_diff(done.stdout)
    assert [file.path for file in files] == ["new/added.py", "x y.py"]
    assert [file.only_named for file in files] == [True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Dear reviewer,\n--- \n", "not a unified diff"),
        ("\0\0\1\2\3", "not a unified diff"),
        (SIMPLE.removesuffix("+2\n"), "line 5: the diff is cut off"),
        (SIMPLE.removesuffix(HUNK), "ends before the changes to x.py"),
        (SIMPLE + "+steal()\n", "line 7: the hunk .* has more lines"),
        (SIMPLE.replace(" one", "one"), "line 4: the hunk .* does not have the lines"),
        (SIMPLE.replace("-1,2", "-x"), "line 3: a damaged hunk header"),
        (HUNK, "has no `---`"),
        ("diff --cc x.py\n", "combined diff"),
        (f"Content-Transfer-Encoding: quoted-printable\n\n{SIMPLE}", "git am"),
        (SIMPLE.replace("b/x.py", r'"b/\x"'), "escape"),
    ],
)
def test_what_cannot_be_read_whole_is_refused_with_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read_diff(text.encode())


ROWS = st.lists(st.sampled_from(["", "a", "b", "-- x", "++ y", "@@ -1 +1 @@", "\f", "\u2028", "z" * 5000]))


@given(ROWS, ROWS, st.integers(0, 3))
def test_parts_fit_their_room_and_number_every_added_line_as_the_new_file_does(old, new, context):
    rows = list(difflib.unified_diff(old, new, "a/f", "b/f", n=context, lineterm=""))
    cut = parts.cut(read_diff("".join(f"{row}\n" for row in rows).encode()), sizes_for("local").part_chars)
    assert all(len(part.text) <= sizes_for("local").part_chars for part in cut)
    whole = "".join(part.text.removeprefix("=== f\n") for part in cut).replace("\n    … ", "")
    added = re.findall(r"(?m)^ *(\d+) \+(.*)$", whole)
    assert [text for _, text in added] == [row[1:] for row in rows[2:] if row[0] == "+"]
    assert all(new[int(number) - 1] == text for number, text in added)
