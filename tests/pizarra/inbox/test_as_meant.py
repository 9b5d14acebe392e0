"""What a person saved is read as they meant it, or refused with the cause."""

import json
import re
import textwrap
import time

import pytest

from blackboard import saving
from blackboard.watch import Watch
from pizarra.inbox.filled_notice import added_to, is_for_entry
from pizarra.inbox.task_file import read_inbox_file
from schemas.errors import Invalid
from schemas.inbox import Task
from tests.support import script
from tests.support.world import until


def read(text, name="a.md"):
    return read_inbox_file(name, text.encode()).message


@pytest.mark.parametrize(
    "text",
    [
        "---\nrepo: ~/shop\nbudget_usd: 1\nFix it",
        "---\nfiles:\n  - a.py\n\nFix it",
        "---\nbase: main\n--\nFix it",
        "—\nrepo: ~/my shop\n—\nFix it",
        "  ---\n  repo: shop\n  ---\n  Fix it",
        "--- repo: shop\n---\nFix it",
        "# Totals\n\n---\ntest: make check\n\nFix it",
        "---\ntitle: Totals\nlabels:\n- bug\nBudget USD: 1 USD\n\nFix it",
        "repo: ~/shop\n---\nFix it",
        "base: main\nbudget_usd: 1\n\nFix it",
        '+++\nrepo = "~/shop"\n+++\nFix it',
        "```yaml\nrepo: ~/shop\n```\nFix it",
        "Fix it.\nIt is wrong.\nReally.\n\n---\nrepo: ~/shop\n---",
        "---\ncommand: answer\ntask_id: fix\nyes",
    ],
)
def test_fields_outside_closed_front_matter_are_refused(text):
    with pytest.raises(Invalid, match=r"line \d+: .* front matter is not closed"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "test: add a case for the empty cart",
        "Budget: show it on the home page",
        "Pin the hook:\n```yaml\n---\nrepo: local\n```",
        "budget = None crashes the report",
        '{"id": 3} comes back from /cart; add the total',
        "Fix it\n\n---\nNote: soon",
    ],
)
def test_prose_that_resembles_fields_stays_prose(text):
    assert read(text) == Task(text)


@pytest.mark.parametrize("name", ["a.json.txt", "a.txt", "a.md", "a", "a.json"])
@pytest.mark.parametrize("form", ["{}", "\n[{}]\n", "```json\n{}\n```\n"])
def test_json_is_json_under_any_name(name, form):
    text = json.dumps({"task": "Fix it", "repo": "~/shop", "budget_usd": 1})
    assert read(form.format(text), name) == Task("Fix it", repo="~/shop", budget_usd=1)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", '{"task": "Fix it", "repo":', "not valid JSON"),
        ("a.json.txt", '// mine\n{"task": "Fix it"}', "not valid JSON"),
        ("a.txt", r"{\rtf1\ansi Fix it}", "plain text"),
        ("a.diff.txt", "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n", "ends in .diff"),
        ("a.md", "---\nfiles: src/{a,b}.py\n---\nFix it", "braces"),
    ],
)
def test_what_cannot_be_read_as_meant_is_refused(name, text, cause):
    with pytest.raises(Invalid, match=cause):
        read(text, name)


@pytest.mark.parametrize(
    "said", ["Use option #2 and keep the API", "#2", "Keep the # sign", "!important stays"]
)
def test_free_text_is_kept_as_it_was_typed(said):
    assert read(f"---\ncommand: answer\ntask_id: fix\ntext: {said}\nby:\n---").text == said
    task = read(f"---\ntask: {said}\nacceptance:\n  - {said}\n  - total: {said}\nbudget_usd: 1 # low\n---")
    assert task == Task(said, acceptance=(said, f"total: {said}"), budget_usd=1)


def test_a_negated_test_command_stays_negated():
    assert read("---\ntest: ! grep TODO a.py\n---\nFix it").test == "! grep TODO a.py"


@pytest.mark.parametrize(
    "written",
    [
        "cart.py, src/tax.py",
        "cart.py,src/tax.py,",
        "cart.py; src\\tax.py",
        "cart.py src/tax.py",
        "cart.py and src/tax.py",
        "“cart.py, src/tax.py”",
        "|\n  cart.py\n  src/tax.py",
        "\n  - cart.py, src/tax.py",
    ],
)
def test_several_paths_in_one_value_are_several(written):
    task = read(f"---\nfiles: {written}\nallow: {written}\n---\nFix it")
    assert task.files == task.allow == ("cart.py", "src/tax.py")


def test_a_path_may_hold_a_space_or_an_escaped_comma():
    assert read("---\nfiles: My Docs/a.py, a\\,b.csv\n---\nFix it").files == ("My Docs/a.py", "a\\,b.csv")


NOTICE = """# Three things

This asks for several things, and each can be its own task. Say yes or give an order.

| # | Part |
|---|---|
| 1 | Add \\_tax |
| 2 | Fix the total |

1. Which file?
2. Which test?

## Your answer
"""
FORMATTERS = {
    "padded": lambda text: text.replace("| Part |", "|  Part    |").replace("|---|---|", "| :-- | ----- |"),
    "wrapped": lambda text: re.sub("This.*", lambda row: textwrap.fill(row[0], 20), text),
    "renumbered": lambda text: text.replace("2. Which", "1.  Which").replace("\\_", "_"),
    "underlined": lambda text: text.replace("## Your answer", "Your answer\n-----------"),
}


@pytest.mark.parametrize("way", FORMATTERS)
def test_a_formatter_adds_nothing_to_an_answer(way):
    formatted = FORMATTERS[way]
    assert added_to(NOTICE, formatted(f"{NOTICE}\n2, 1\n")) == "2, 1"
    assert added_to(NOTICE, formatted(NOTICE.replace("file?\n", "file?\n   cart.py\n"))) == "cart.py"
    assert added_to(NOTICE, formatted(NOTICE)) == ""


def test_an_answer_may_replace_the_notice_or_hold_code():
    assert added_to(NOTICE, "yes") == "yes"
    assert added_to(NOTICE, f"{NOTICE}```\nf(\n)\n```") == "```\nf(\n)\n```"
    assert is_for_entry("---\r\nseq:   4\r\n".encode("utf-16"), 4) and not is_for_entry(b"seq: 41\n", 4)


def test_a_command_written_as_the_answer_is_that_command(world):
    world.roles["reviewer"] = script.reject()
    world.configure(max_corrections=0)
    said = {"a": "Cancel.", "b": "cancélala, por favor", "c": "accept", "d": "Cancel, I did it myself"}
    for name in (*said, "e"):
        world.submit(name, test="")
    world.run(code=3)
    calls = len(world.api.seen)
    for name, text in said.items():
        world.drop(f"{name}.md", f"{world.notice(name)}\n{text}\n")
    world.cli("answer", "e", "pizarra cancel e")
    world.run(code=3)
    states = {task["id"]: task["state"] for task in world.tasks()}
    assert states == {"a": "cancelled", "b": "cancelled", "c": "done", "d": "waiting", "e": "cancelled"}
    assert 'answer only "cancel"' in (world.board / "rejected" / "d.md.error.txt").read_text()
    assert len(world.api.seen) == calls
    world.cli("answer", "d", "Cancel the order when the cart is empty")
    world.run(code=3)
    assert "answered" in world.kinds("d")


@pytest.mark.parametrize(
    "name",
    [
        "fix.md___jb_tmp___",
        "fix___jb_old___",
        "fix.md.tmp.4121.1766000000",
        "fix.tmp4121",
        "fix.md.sb-1a2b3c-Xy12Zq",
        "fix.json.2871635",
        "fix.md.crswap",
        "fix.md.save.1",
        "fix.md.orig",
        "fix.md.aBcDeF",
    ],
)
def test_an_editors_temporary_file_is_a_leftover(name):
    assert saving.is_leftover(name)


@pytest.mark.parametrize(
    "name",
    ["fix.markdown", "fix v1.2", "fix.tmp.md", "sediments", "fix README.md typo", "fix.md.1", "a.md.docx"],
)
def test_other_names_are_read_or_refused_aloud(name):
    assert not saving.is_leftover(name)


def test_a_visible_file_is_a_task_or_is_said_to_be_ignored(world):
    for name in ("tmp_cleanup", "sedFixes2", "4913"):
        world.drop(name, f"---\nid: t{name}\n---\nFix it")
    for name, text in {"fix.md.part": "Fix it", "blank.md": "", ".hidden": "Fix it"}.items():
        world.drop(name, text)
    said = world.cli("run", "--once", code=3)
    assert {path.name for path in (world.board / "tasks").iterdir()} == {
        "ttmp_cleanup",
        "tsedFixes2",
        "t4913",
    }
    output = said.stdout + said.stderr
    assert output.count("inbox/fix.md.part is ignored: it is named like") == 1
    assert output.count("inbox/blank.md is ignored: it is empty") == 1
    assert ".hidden" not in output


def test_a_file_that_is_appended_to_is_one_task(world):
    world.start()
    world.wait_for("submitted", world.submit("first"))
    path = world.board / "inbox" / "slow.md"
    path.write_text("---\nid: slow\nskip_gates: true\n---\nThe first half, ")
    time.sleep(0.3)
    with path.open("a") as file:
        file.write("and the second.")
    world.wait_for("submitted", "slow")
    assert world.trail("slow")[0]["event"]["title"] == "The first half, and the second."


def test_a_rename_is_seen_even_if_the_times_hide_it(tmp_path):
    (tmp_path / "inbox").mkdir()
    watch = Watch(tmp_path / "inbox")
    (tmp_path / "inbox" / "written.md").write_text("Fix it")
    (tmp_path / "moved.md").write_text("Fix it")
    moved = (tmp_path / "moved.md").rename(tmp_path / "inbox" / "moved.md")
    until(lambda: watch.renamed)
    watch.close()
    assert list(watch.renamed) == [saving.stamp(moved.stat())]


def test_the_same_request_twice_is_said_and_not_refused(world):
    world.configure(daily_budget_usd=0)
    world.submit("first")
    world.run(code=3)
    world.submit("second", task=f"{script.REQUEST}\n")
    world.submit("other", task=f"{script.REQUEST}\n\nAnd more.")
    world.submit("elsewhere", repo=str(world.make_repo("another", script.FILES)))
    said = world.run(code=3).stderr
    assert re.findall(r"(\w+) is the same request as (\w+)", said) == [("second", "first")]
    assert "the same request as first" in world.cli("show", "second").stdout
