from types import SimpleNamespace

import pytest

from agents.runtime import released
from agents.runtime.tools.editing import EditFile, MoveFile, WriteFile
from schemas.calls import Feedback, ToolCall, ToolResult
from schemas.errors import Invalid
from tests.support.api import Say, final, use
from tests.support.script import FIXED, plan, turns

STEP = None  # These tools need only the draft.
CODE = (
    "import os\n\n\ndef total(items):\n    return sum(items)\n\n\ndef count(items):\n    return len(items)\n"
)


@pytest.mark.parametrize(
    ("before", "tool", "after"),
    [
        (b"a\r\nb", EditFile("f", "b", "b\n"), b"a\r\nb\r\n"),
        (b"a\nb\n", EditFile("f", "b\n", "b"), b"a\nb"),
        (b"a\nb", EditFile("f", "b", ""), b"a\n"),
        (b"", EditFile("f", "", "a"), b"a"),
        (b"a a\n", EditFile("f", "a", "b", all=True), b"b b\n"),
        (b"a", WriteFile("f", "a\n"), b"a\n"),
        (b"a\n", WriteFile("f", "a"), b"a"),
        (b"a\n", WriteFile("f", "b"), b"b\n"),
    ],
)
def test_an_edit_does_what_it_is_asked(bench, before, tool, after):
    bench.use({"f": before})
    draft = bench.draft("f")
    assert tool.run(STEP, draft).startswith("Done.")
    assert bench.store.read(draft.files["f"]) == after


def test_no_change_is_not_called_done(bench):
    bench.use({"f": "a\n"})
    for tool in (WriteFile("f", "a\n"), WriteFile("f", "a\r\n"), EditFile("f", "a", "a")):
        assert tool.run(STEP, bench.draft("f")).startswith("Nothing changed")


def test_the_first_releases_edits_still_leave_a_missing_newline_missing(bench):
    bench.use({"f": "a", "g": "a"})
    draft = bench.draft("f", "g")
    calls = (
        ToolCall("1", "write_file", {"path": "f", "content": "a\n"}),
        ToolCall("2", "edit_file", {"path": "g", "old": "a", "new": "a\n"}),
    )
    reply = SimpleNamespace(tool_calls=calls)
    released.repeat_edits(
        draft, reply, Feedback((ToolResult("1", "Done.", False), ToolResult("2", "Done.", False)))
    )
    assert draft.tree() == bench.base


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("def count(items):\n\treturn len(items)", "8\tdef count(items):\n9\t    return len(items)"),
        ("return sum(item)", "5\t    return sum(items)"),
        ("5\t    return sum(items)", "5\t    return sum(items)"),
        ("zzz", "nothing there is like it"),
        ("(items):", "at lines 4, 8"),
        ("", "is empty"),
    ],
)
def test_a_failed_edit_shows_the_way(bench, old, said):
    bench.use({"f": CODE})
    draft = bench.draft("f")
    with pytest.raises(Invalid) as error:
        EditFile("f", old, "x").run(STEP, draft)
    assert said in str(error.value) and draft.tree() == bench.base


def test_a_move_keeps_bytes_and_mode_and_needs_both_paths(bench, world):
    repo = bench.use({"tool": b"\x7fELF\0\xff", "taken": "x", "theirs": "y"})
    (repo / "tool").chmod(0o755)
    world.commit({})
    draft = bench.draft("tool", "taken", "taken/x", "bin/tool")
    blob = draft.files["tool"]
    refusals = [("tool", "other", "refused"), ("theirs", "bin/tool", "refused"), ("tool", "taken", "exists")]
    for path, to, why in [
        *refusals,
        ("tool", "taken/x", "lies under"),
        ("bin/tool", "tool", "not a tracked"),
    ]:
        with pytest.raises(Invalid, match=why):
            MoveFile(path, to).run(STEP, draft)
    assert draft.tree() == bench.base
    MoveFile("tool", "bin/tool").run(STEP, draft)
    files = bench.store.files(draft.tree())
    assert files["bin/tool"] == blob and "tool" not in files and blob.mode == "100755"


def test_a_huge_line_blocks_no_fix_on_it_or_beside_it_and_no_move(world):
    image = f"<img src='data:image/png;base64,{'iVBORw0K' * 80_000}'>"
    page, inline = "app/[id]/page.html", "inline.html"
    world.commit({page: f"<h1>Helo</h1>\n{image}\n", inline: f"Helo{image}Helo\n", "old.svg": image})
    files = ["calc.py", page, inline, "old.svg", "new.svg"]
    world.roles["planner"] = plan(files_to_modify=files)
    looks = (
        ("read_file", {"path": page, "line": None, "end_line": None}),
        ("search", {"pattern": "Helo", "glob": None, "context": None}),
    )
    world.roles["builder"] = turns(
        Say(tools=looks),
        use("edit_file", path=page, old="Helo", new="Hello", all=None),
        use("edit_file", path=inline, old="Helo", new="Hello", all=True),
        use("move_file", path="old.svg", to="new.svg"),
        use("write_file", path="calc.py", content=FIXED),
        final(summary="Done.", blocker=None),
    )
    world.submit(task=f"Fix add() in calc.py and the word Helo in {page}.", files=files)
    world.run()
    assert not any(result["is_error"] for seen in world.api.of("builder")[1:] for result in seen.results)
    assert world.delivered(page).decode() == f"<h1>Hello</h1>\n{image}\n"
    assert max(len(seen.text) for seen in world.api.seen) < 30_000
    shown = world.api.of("reviewer")[0].prompt
    for part in (
        "+<h1>Hello</h1>",
        "+Hello<img",
        "'>Hello\n",
        "unchanged characters left out",
        "rename to new.svg",
    ):
        assert part in shown
