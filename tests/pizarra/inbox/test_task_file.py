import json
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pizarra.inbox.task_file import read_inbox_file
from schemas.errors import Invalid
from schemas.inbox import Task

TEXT = "Añade la función de envío"
CLEAN = f"---\nrepo: ~/tienda\nbudget_usd: 1.50\nfiles:\n  - src/*.py\n---\n{TEXT}\n"
JSON = json.dumps(
    {"task": TEXT, "repo": "~/tienda", "budget_usd": 1.5, "files": ["src/*.py"]}, ensure_ascii=False
)
EXPECTED = Task(TEXT, repo="~/tienda", budget_usd=1.5, files=("src/*.py",))
SAVED_AS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "cp1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "blank lines first": lambda text: f"\n\n{text}".encode(),
    "other case": lambda text: text.replace("repo", "Repo").replace("budget_usd", "BUDGET_USD").encode(),
    "decimal comma": lambda text: text.replace("1.50", '"1,50"').replace("1.5,", '"1,50",').encode(),
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize(
    ("name", "text"), [("a.md", CLEAN), ("A.TXT", CLEAN), ("a", CLEAN), ("A.JSON", JSON)]
)
def test_a_file_reads_the_same_however_it_was_saved(name, text, way):
    assert read_inbox_file(name, SAVED_AS[way](text)).message == EXPECTED


@pytest.mark.parametrize("title", ["# Envíos", "# [BUG] Envíos", "Envíos"])
@pytest.mark.parametrize("way", ["utf-8", "other case"])
def test_a_title_may_come_before_the_front_matter(title, way):
    task = read_inbox_file("a.md", SAVED_AS[way](f"{title}\n\n{CLEAN}")).message
    assert (task.task, task.repo, task.budget_usd) == (f"{title}\n\n{TEXT}", "~/tienda", 1.5)


@pytest.mark.parametrize(
    "text",
    ["---\nFix the total\n---\nIt is wrong", "---\n\nFix it", "---\nNote: this is urgent\n---\nFix it"],
)
def test_markdown_that_merely_opens_with_a_rule_is_all_text(text):
    assert read_inbox_file("a.md", text.encode()).message == Task(text)


def bomb():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["---", "files: &l0 [a]", *levels, "---", "Fix it"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{\n "task": "x",\n "repo" "y"}', "line 3, column 9"),
        ("a.json", '{"task": "x", "repository": "y"}', 'unknown field "repository"; did you mean "repo"'),
        ("a.md", "---\nbudget: 2\n---\nFix it", 'did you mean "budget_usd"'),
        ("a.md", "---\nstatus: To Do\n---\nFix it", 'unknown field "status"; the fields are task, '),
        ("a.md", "---\ntset: make\n---\nFix it", 'did you mean "test"'),
        (
            "a.md",
            "---\nstatus: To Do\ntags: [a]\nbudget: 2\ndate:\n---\nFix it",
            r'unknown fields "status", "tags", "budget" \(did you mean "budget_usd"\?\), "date"; the fields',
        ),
        ("a.json", '{"id": "../up", "due": 1, "owner": 2, "task": "x"}', 'unknown fields "due", "owner";'),
        ("a.json", '[{"task": "x"}, {"task": "y"}]', "several tasks"),
        ("a.json", '{"task": "x"}\n{"task": "y"}', "several tasks"),
        ("a.md", "---\nrepo: a\n---\nOne\n---\nrepo: b\n---\nTwo", "several tasks"),
        ("a.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        ("a.json", '{"task": ' + "[" * 51 + "]" * 51 + "}", "more than 50 deep"),
        ("a.md", "---\nfiles: " + "[" * 51 + "]" * 51 + "\n---\nFix it", "more than 50 deep"),
        pytest.param("a.json", "[" * 100_000, "more than 50 deep", id="deeper-than-the-stack"),
        ("a.md", bomb(), "aliases"),
        ("a.md", "---\nrepo: a\n---\n", "no request"),
        ("a.md", "---\nbudget_usd: -1\n---\nFix it", "not an amount"),
        ("a.md", "---\nbudget_usd: 1,500\n---\nFix it", "two amounts"),
        ("a.json", '{"task": "x", "id": "../up"}', "id"),
        ("a.json", '{"task": "x", "Task": "y"}', "appears twice"),
        ("a.md", "---\nBudget: 0.5\n---\nFix it", 'did you mean "budget_usd"'),
        ("a.md", "# Title\n---\nrepo: a\nbudget: 1\n---\nFix it", 'did you mean "budget_usd"'),
        ("a.md", '---\nrepo: "C:\\UABCDEF12"\n---\nFix it', "not valid YAML"),
        ("a.docx", "text", "ends in .md"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause):
    with pytest.raises(Invalid, match=cause):
        read_inbox_file(name, content if isinstance(content, bytes) else content.encode())


PIECES = [
    "---\n",
    "task: ",
    "repo: ",
    "files:\n",
    "- ",
    "\n",
    "{",
    "}",
    "[",
    "]",
    '"',
    "*a",
    "&a ",
    "é",
    ": ",
    "1",
]


@given(
    st.sampled_from(["a.md", "a.json"]),
    st.binary() | st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode),
)
def test_any_bytes_give_a_task_or_a_clear_refusal(name, raw):
    with suppress(Invalid):
        assert read_inbox_file(name, raw).message.task
