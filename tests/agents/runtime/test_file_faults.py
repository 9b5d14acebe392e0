import pytest

from agents.roles.planner import checked
from agents.runtime.tools.toolbox import Toolbox
from schemas.calls import ToolCall
from schemas.errors import Invalid
from schemas.plan import Plan
from workspace.checks.syntax import broken
from workspace.git.collisions import collisions
from workspace.git.stored_form import as_git_stores

# By path: the text on the base, the new text, and the line of the error if there is one.
SYNTAX = {
    "comma.json": ("{}", '{\n"a": 1,\n}', 3),
    "comment.json": ("{}", "// no\n{}", 1),
    "nan.json": (None, '["NaN",\nNaN]', 2),
    "empty.json": ("{}", "", 1),
    "filled.json": ("", "{", 1),
    "book.ipynb": ('{"cells": []}', '{"cells": [}', 1),
    "twice.toml": ("a = 1\n", "a = 1\na = 2\n", 2),
    "open.toml": (None, "a = 1\nb = [\n", 2),
    "indent.yml": ("a: 1\n", "a: 1\n  b: 2\n", 2),
    "alias.yaml": ("a: &x 1\nb: *x\n", "a: 1\nb: *x\n", 2),
    "flow.yml": (None, "a: ${{ b }}\nc: d: e\n", 2),
    "own.json": ("// ours\n{}", '// ours\n{"a" 1}', 2),
    "tsconfig.json": ("{}", '{\n// why\n"a": "http://b", /* c */\n}', None),
    "commented.json": ("// ours\n{}", '// ours\n{"a": 1,}', None),
    "never.json": ("{", "{{", None),
    "marked.json": (None, "\ufeff{}", None),
    "tags.yaml": (None, "a: !Ref b\n---\nc: !!python/name:d\n", None),
    "chart/templates/a.yaml": ("a: 1\n", "{{- /* a\nb */}}\na: {{ .b }}-c\n", None),
    "salt.yml": ("a: 1\n", "{% if b %}\na: {{ b }}/c\n{% endif %}\n", None),
}


def tree_with(bench, files):
    base = bench.base
    blobs = {path: bench.store.write(raw, "100644") for path, raw in files.items()}
    return bench.store.edit(base, blobs)


def test_each_format_is_held_to_the_dialect_that_it_had(bench):
    bench.use({path: old for path, (old, _, _) in SYNTAX.items() if old is not None})
    tree = tree_with(bench, {path: new.encode() for path, (_, new, _) in SYNTAX.items()})
    found = broken(bench.store, bench.base, tree, SYNTAX)
    assert set(found) == {path for path, (_, _, line) in SYNTAX.items() if line}
    for path, said in found.items():
        assert f"line {SYNTAX[path][2]}," in said


def test_a_moved_file_is_judged_by_its_past_only_in_the_same_format(bench):
    bench.use({"a.json": "{ never parsed\n", "b.yaml": "b: 1\n"})
    draft = bench.draft("a.json", "b.yaml", "new/")
    draft.rename("a.json", "new/a.json")
    draft.rename("b.yaml", "new/b.json")
    assert list(broken(bench.store, bench.base, draft.tree(), draft.files)) == ["new/b.json"]


@pytest.mark.parametrize(
    ("before", "after", "colliding"),
    [
        ("README.md", "README.md readme.md", "readme.md"),
        ("Docs/a", "Docs/a docs/b", "docs/b"),
        ("Build", "Build build/a", "build/a"),
        ("caf\u00e9", "caf\u00e9 cafe\u0301", "cafe\u0301"),
        ("", "a A", "a A"),
        ("README.md Docs/a", "readme.md docs/a", ""),
        ("A/a a/b", "A/a a/b a/c", ""),
    ],
)
def test_names_that_macos_takes_for_one(before, after, colliding):
    assert list(collisions(before.split(), after.split())) == colliding.split()


def test_a_plan_may_rename_by_case_but_not_collide(bench):
    bench.use({"README.md": "hello\n", "Docs/a": "1\n"})
    step = bench.step({}, "true")

    def plan(*files):
        return checked(step, bench.draft(), Plan((), files_to_modify=files), allows_folders=True)

    assert plan("README.md", "readme.md", "Docs/", "docs/", "docs/b").files_to_modify
    for name in ("readme.md", "docs/", "docs/b"):
        with pytest.raises(Invalid, match="collide"):
            plan(name)


def test_a_tool_warns_at_once_and_keeps_the_edit(bench, monkeypatch):
    bench.use({"a.json": "[1]\n", "README.md": "hello\n"})
    step = bench.step({}, "true")
    monkeypatch.setattr(type(step), "tools", ("write_file", "edit_file"))
    tools = Toolbox(step, bench.draft("a.json", "readme.md"))

    def use(name, **arguments):
        return tools.use(ToolCall("1", name, arguments)).content

    assert "line 2" in use("edit_file", path="a.json", old="[", new='{"a": [')
    assert use("edit_file", path="a.json", old="]", new="]}") == "Done."
    assert "README.md" in use("write_file", path="readme.md", content="hi\n")


def test_the_verifier_finds_all_but_the_fixtures(bench):
    bench.use({"a.json": "{}", "tests/used.json": "{}", "tests/idle.json": "{}", "README.md": "hello\n"})
    names = ("a.json", "tests/used.json", "tests/idle.json", "tests/new.json", "readme.md")
    verified = bench.verify(dict.fromkeys(names, "{bad"), "grep -q bad tests/used.json")
    assert [found.files for found in verified.findings] == [("a.json", "tests/idle.json"), ("readme.md",)]


def test_files_are_stored_as_git_would(bench):
    rules = "*.bat eol=crlf\n*.txt text=auto\n*.bin -text\n*.ps1 text working-tree-encoding=UTF-16\n"
    bench.use({"old.txt": "1\r\n", "old.cmd": "1\r\n", "other": "1\r\n"})
    bench.world.commit({".gitattributes": rules})
    new = dict.fromkeys(("a.bat", ":a.bat", "a.txt", "old.txt", "a.bin", "a.ps1"), b"2\r\n")
    new |= {"b.bat": b"2\r\r\n", "b.ps1": "\u00e9\r\n".encode("utf-16")}
    tree = tree_with(bench, new | {".gitattributes": f"{rules}*.cmd text\n".encode()})
    files = bench.store.files(as_git_stores(bench.store, bench.base, tree))
    stored = {path: bench.store.read(blob) for path, blob in files.items()}
    assert {path for path in stored if b"\r" in stored[path]} == {"old.txt", "a.bin", "other"}
    assert (stored["a.ps1"], stored["b.ps1"]) == (b"2\n", "\u00e9\n".encode())


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "SHIFT-JIS"])
def test_text_that_its_encoding_cannot_hold_is_not_garbled(bench, encoding):
    bench.use({".gitattributes": f"*.txt working-tree-encoding={encoding}\n"})
    with pytest.raises(Invalid, match=r"a\.txt"):
        as_git_stores(bench.store, bench.base, bench.edited({"a.txt": "\U0001f600\n"}))


def test_the_verified_change_is_the_normalized_one(bench):
    bench.use({".gitattributes": "*.bat eol=crlf\n"})
    verified = bench.verify({"a.bat": "1\r\n"}, "true")
    assert bench.store.read(bench.store.files(verified.change.tree)["a.bat"]) == b"1\n"
