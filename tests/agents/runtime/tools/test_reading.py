import re

import pytest

from agents.runtime.tools.reading import ListFiles, ReadFile, Search
from schemas.errors import Invalid
from workspace.git import search

TEXT = 'def total(items):\n\n    price = 1.50  # canción\n    log(f"failed: {e}")\nsubtotal\n'
LONG = f"<h1>Helo</h1>\n<img src='{'A' * 300_000}needle{'B' * 300_000}'>\nend"


def test_a_read_is_numbered_and_ranged(bench):
    bench.use({"a.txt": "one\n\ftwo\nthree", "empty": ""})
    draft = bench.draft()
    assert (
        ReadFile("a.txt").run(None, draft)
        == "1\tone\n2\t\ftwo\n3\tthree\n[No newline at the end of the file.]"
    )
    assert (
        ReadFile("a.txt", 2, 2).run(None, draft) == "2\t\ftwo\n[The file has 3 lines; read on with line=3.]"
    )
    assert ReadFile("empty").run(None, draft) == "[The file is empty.]"
    for tool, why in ((ReadFile("a.txt", 4), "ends at line 3"), (ReadFile("a.txt", 3, 2), "comes before")):
        with pytest.raises(Invalid, match=why):
            tool.run(None, draft)


def test_the_pages_of_a_file_hold_every_line_once(bench):
    lines = [f"line {number} " * 20 for number in range(700)]
    bench.use({"a.txt": "\n".join(lines) + "\n"})
    draft, read, pages, line = bench.draft(), [], 0, ["1"]
    while line:
        page = ReadFile("a.txt", int(line[0])).run(None, draft)
        read += re.findall(r"(?m)^\d+\t(.*)", page)
        line, pages = re.findall(r"line=(\d+)", page), pages + 1
    assert read == lines and pages > 2


def test_a_long_line_is_cut_openly_and_search_reaches_its_middle(bench):
    bench.use({"a.html": LONG})
    draft = bench.draft()
    page = ReadFile("a.html").run(None, draft)
    assert "1\t<h1>Helo" in page and "3\tend" in page and "598,018 characters left out" in page
    assert "560,018 characters left out" in ReadFile("a.html", 2, 2).run(None, draft)
    found = Search("needle").run(None, draft)
    assert "AneedleB" in found and found.count("characters left out") == 2 and len(found) < 500


def test_search_means_what_python_means_in_every_encoding(bench):
    crlf = TEXT.replace("\n", "\r\n")
    files = {"a": TEXT, "b": crlf.encode(), "c": crlf.encode("cp1252"), "d": crlf.encode("utf-16")}
    bench.use(files | {"e": TEXT.rstrip()})
    draft = bench.draft()
    patterns = [r"= [\d.]+", r"^\s+price", r"\btotal\b", r"(?i)CANCIÓN$", r"\(.*?\):$", "canci[oó]n", "^$"]
    patterns += [
        r"\w+n$",
        r"\Asub",
        r"total(?!\W)",
        r": {e}",
        r"\s+$",
        r"\d{2}",
        r"[^a]*\)$",
        "",
        r":\s+price",
    ]
    for pattern in patterns:
        lines = [(n, line) for n, line in enumerate(TEXT.splitlines(), 1) if re.search(pattern, line)]
        wanted = "\n".join(f"{path}:{n}:{line}" for path in "abcde" for n, line in lines)
        assert Search(pattern).run(None, draft) == (wanted or "No line matches."), pattern
    assert Search(r":\n\n\s+price", "b").run(None, draft).count("b:") == 3


def test_a_pattern_that_cannot_be_used_is_taken_as_text(bench):
    bench.use({"a.py": TEXT})
    found, note = Search("def total(").run(None, bench.draft()).split("\n")
    assert found == "a.py:1:def total(items):" and "plain text" in note
    assert "too large" in Search("((a{999}){999}){999}").run(None, bench.draft())


def test_search_takes_a_glob_and_context_and_sees_the_edits(bench):
    bench.use({"a.ts": "x\n", "b.py": "x\n", "c.tsx": "x\n"})
    draft = bench.draft("a.ts")
    draft.write("a.ts", "x\nx\n3\n4\n5\nx\n")
    found = Search("x", "*.{ts,tsx}", 1).run(None, draft)
    assert found.replace("\n", " ") == "a.ts:1:x a.ts:2:x a.ts-3-3 -- a.ts-5-5 a.ts:6:x -- c.tsx:1:x"
    assert "No tracked file" in Search("x", "*.go").run(None, draft)


def test_search_says_what_it_leaves_out(bench):
    bench.use({"a": "x\n" * 250, "b": "x\n", "logo.png": b"\x89PNG\0\0\1x", "dump": "x" * 5_000_001})
    found = Search("x").run(None, bench.draft())
    assert "a:200:x\n[51 more lines match" in found and "a (50), b (1)" in found
    assert "(binary): logo.png" in found and "(over 5 MB): dump" in found


def test_a_catastrophic_pattern_stops_at_the_time_limit(bench, monkeypatch):
    monkeypatch.setattr(search, "TIME_LIMIT_S", 0.5)
    bench.use({"slow": "a" * 3000 + "!b\n", "unreached": "b\n"})
    found = Search(r"^(a*)*(a*)*(a*)*\1\2\3b").run(None, bench.draft())
    assert "time limit" in found and "slow, unreached" in found


@pytest.mark.parametrize("folder", ["[id]", "[...slug]", "[[...slug]]", "[user-id]", "(shop)/[id]"])
def test_a_path_with_brackets_matches_itself(bench, folder):
    path = f"app/{folder}/page.py"
    bench.use({path: "", "app/other/page.py": "", "v1.txt": ""})
    for glob in (path, f"app/{folder}/", f"app/{folder}/*.py", f"**/{folder}/**"):
        assert ListFiles(glob).run(None, bench.draft()) == path
    assert ListFiles("v[0-9].txt").run(None, bench.draft()) == "v1.txt"
