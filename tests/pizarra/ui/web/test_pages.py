"""The dashboard's pages, forms and guard, over HTTP."""

import re
from contextlib import contextmanager
from html import unescape

import httpx2
import psutil
import pytest

from pizarra.ui.web.diff import MAX_ROWS, parse_diff
from pizarra.ui.web.site import _markdown
from tests.pizarra.ui.web import scene
from tests.support.world import snapshot


def words(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


@contextmanager
def altered(path):
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"quantit", b"QUANTIT"))
    try:
        yield
    finally:
        path.write_bytes(whole)


def test_reading_every_page_writes_nothing(filled, client):
    before = snapshot(filled.board)
    tasks = [f"/tasks/{folder.name}" for folder in (filled.board / "tasks").iterdir()]
    for path in ("/", "/new", "/trends", "/rejected", *tasks):
        assert client.get(path).status_code == 200, path
    assert snapshot(filled.board) == before


def test_the_board_puts_what_needs_you_first_and_says_when_it_has_not_changed(client):
    text = words(client.get("/"))
    assert "Needs you 5 To merge 2 safe At work 0 Ended 1" in text
    assert text.index("Out of corrections") < text.index("Ready to merge")
    found = client.get("/", params=client.params.merge({"q": "OLD carts"}))
    assert re.findall(r'id="task-([\w-]+)"', found.text) == ["stuck-old-carts"]
    nothing = client.params.merge({"q": "nothing"})
    seen = {"If-None-Match": client.get("/", params=nothing).headers["ETag"]}
    assert client.get("/", params=nothing, headers=seen).status_code == 304
    assert client.get("/", headers=seen).status_code == 200


def test_a_task_page_has_each_round_with_its_diff_tests_and_findings(client):
    page = client.get("/tasks/fix-total")
    first, second = words(page).partition("Trail Open")[0].split("Correction 1")
    assert '* item["quantity"]' in first and scene.FINDING in first and "Not approved" in first
    assert '* item.get("quantity", 1)' in second and scene.FINDING not in second
    assert "test_the_total_counts_quantities" in second
    assert "last correction went to claude-opus" in words(page)
    for expected in ("Three teas at 250 cost 750", "Verifiability", "2 calls", "Audit Whole"):
        assert expected in words(page)
    link = re.search(r'href="([^"?]+)[^"]*">[^<]*\.(?:diff|patch)<', page.text)[1]
    raw = client.get(link)
    assert raw.text.startswith("diff --git") and raw.headers["Content-Type"].startswith("text/plain")


def test_a_review_shows_its_report_and_its_diff(client):
    text = words(client.get("/tasks/review-feature")).partition("Trail Open")[0]
    assert scene.FINDING in text and '* item["quantity"]' in text


@pytest.mark.parametrize("pattern", ["artifacts/*plan*", "trail/0001-*", "artifacts/calls/*/prompt.json"])
def test_a_changed_file_fails_the_audit_by_name(filled, client, pattern):
    path = sorted((filled.board / "tasks/fix-total").glob(pattern))[0]
    with altered(path):
        assert f"The audit fails. {path}" in words(client.get("/tasks/fix-total"))
        assert client.get("/").status_code == client.get("/trends").status_code == 200


@pytest.mark.parametrize(
    ("task_id", "form", "expected"),
    [
        ("three-things", {"do": "order", "place": ["2", "", "1"]}, {"text": "3, 1"}),
        ("three-things", {"do": "together"}, {"text": "all together"}),
        ("approve-new-tests", {"do": "approve"}, {"command": "approve"}),
        ("approve-new-tests", {"do": "answer", "text": "yes"}, {"command": "answer", "verbatim": True}),
        ("over-budget", {"do": "answer", "budget": "1,50"}, {"budget_usd": 1.5}),
        ("stuck-old-carts", {"do": "answer", "text": "Usa 1\r\n¿sí?"}, {"text": "Usa 1\n¿sí?"}),
        ("stuck-old-carts", {"do": "accept"}, {"command": "accept"}),
        ("stuck-old-carts", {"do": "cancel"}, {"command": "cancel"}),
        ("fix-total", {"do": "revise", "text": "Add a docstring"}, {"command": "revise"}),
    ],
)
def test_each_button_writes_one_inbox_file(filled, client, task_id, form, expected):
    page = client.get(f"/tasks/{task_id}").text
    assert f'value="{form["do"]}"' in page
    seq = dict(re.findall(r'name="(seq)" value="(\d+)"', page))
    sent = client.post(f"/tasks/{task_id}", data=form | seq)
    assert "in the inbox" in words(client.get(sent.headers["Location"])).lower()
    (answer,) = scene.posted(filled)
    assert answer.items() >= ({"task_id": task_id} | expected).items()


@pytest.mark.parametrize(
    ("path", "form", "said"),
    [
        ("/new", {"task": " "}, "the request is empty"),
        ("/new", {"task": "My words", "repo": "/no/such/folder"}, "/no/such/folder"),
        ("/new", {"task": "My words", "repo": "a\0b"}, "NUL"),
        ("/new", {"task": "My words", "budget": "-1"}, "is not an amount"),
        ("/tasks/stuck-old-carts", {"do": "answer", "seq": "2", "text": "My words"}, "stale"),
        ("/tasks/stuck-old-carts", {"do": "accept"}, "does not name the question"),
        ("/tasks/stuck-old-carts", {"do": "merge"}, "does not say what to do"),
        ("/tasks/three-things", {"do": "order", "seq": "4", "place": ["1", "1", "2"]}, "the same place"),
        ("/tasks/improve-the-shop", {"do": "answer", "seq": "3", "reply-1": ""}, "the answer is empty"),
        (
            "/tasks/approve-new-tests",
            {"do": "approve", "seq": "4", "text": "My words"},
            "no agent would read",
        ),
        ("/tasks/fix-total", {"do": "cancel"}, "already done"),
    ],
)
def test_a_bad_form_says_why_and_loses_no_words(filled, client, path, form, said):
    refused = client.post(path, data=form)
    assert refused.status_code == 422 and said in words(refused)
    assert ("My words" in refused.text) == ("My words" in form.values())
    assert not scene.posted(filled)


@pytest.mark.parametrize("path", ["/tasks/nobody", "/tasks/.hidden", "/tasks/nasty/artifacts/0", "/nowhere"])
def test_what_does_not_exist_is_not_found(client, path):
    assert client.get(path).status_code == 404


def test_only_the_printed_url_and_the_dashboards_own_pages_get_in(filled, client):
    task = {"task": "Anything"}
    base = str(client.base_url).rstrip("/")
    refused = [
        *(httpx2.get(base + path, trust_env=False) for path in ("/", "/tasks/nasty", "/static/live.js")),
        client.get("/", params={"token": "ñ"}),
        client.get("/", headers={"Host": "pizarra.invalid"}),
        client.get("/", headers={"Origin": "http://pizarra.invalid"}),
        client.post("/new", data=task, params={"token": "wrong"}),
        client.post("/new", data=task, headers={"Origin": "null"}),
        client.post("/new", data=task, headers={"Origin": "http://127.0.0.1"}),
        httpx2.post(f"{base}/new", data=task, params=client.params, trust_env=False),
    ]
    assert {response.status_code for response in refused} == {403}
    assert not any(client.params["token"] in response.text for response in refused)
    assert not scene.posted(filled)
    assert client.post("/new", data=task).status_code == 303
    sockets = psutil.Process(filled.started[-1].pid).net_connections()
    assert [socket.laddr.ip for socket in sockets if socket.status == "LISTEN"] == ["127.0.0.1"]


def test_a_port_in_use_is_a_clear_error(filled, client):
    assert "cannot be used" in filled.cli("web", "--port", client.base_url.port, code=1).stderr


def test_a_report_can_neither_run_nor_fetch_anything():
    html = _markdown(f"# Title\n\n{scene.NASTY} [a](javascript:x) ![b](x.png) <http://pizarra.invalid>")
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "p"}
    assert "\u202e" not in html


def test_a_diff_is_shown_with_its_names_numbers_and_letters():
    header = b'--- "a/a\\303\\261o 1.py"\n+++ "b/a\\303\\261o 1.py"\n@@ -4,2 +7,2 @@ def f():\n'
    diff = parse_diff(header + b" same\r\n-caf\xe9\r\n+t\xc3\xa9\n\\ No newline at end of file\n")
    assert diff.files == {
        "año 1.py": [
            ("hunk", None, None, "@@ def f():"),
            ("", 4, 7, " same"),
            ("removed", 5, None, "-café"),
            ("added", None, 8, "+té"),
            ("", None, None, "\\ No newline at end of file"),
        ]
    }


def test_a_long_or_broken_diff_is_still_shown():
    count = MAX_ROWS + 5
    long = parse_diff(b"--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1,%d @@\n" % count + b"+x\n" * count)
    assert long.cut and len(long.files["a.txt"]) == MAX_ROWS
    broken = parse_diff(b"--- a/a\n+++ b/a\n@@ -1,9 +1,9 @@\n+x\n")
    assert not broken.cut and "+x" in [row.text for row in broken.files[""]]
