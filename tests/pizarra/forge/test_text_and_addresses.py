import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pizarra.forge import outgoing
from pizarra.forge.address import address_of
from pizarra.forge.errors import TokenUnusable
from pizarra.forge.findings import NO_LINE, Remark, unsaid
from pizarra.forge.shown import as_shown
from schemas.errors import Invalid
from tests.support import script


@pytest.mark.parametrize(
    ("kind", "origin", "api"),
    [
        ("github", "https://github.com/acme/shop.js.git", "https://api.github.com"),
        ("github", "git@github.com:acme/shop.js", "https://api.github.com"),
        ("github", "ssh://git@ssh.github.com:443/acme/shop.js.git", "https://api.github.com"),
        ("github", "https://me:p@ss@GHE.example.com:443/acme/shop.js/", "https://ghe.example.com/api/v3"),
        ("github", "corp@corp.ghe.com:acme/shop.js.git", "https://api.corp.ghe.com"),
        ("github", "https://github.com.example.com/acme/shop.js", "https://github.com.example.com/api/v3"),
        (
            "gitea",
            "http://git.example.com:3000/gitea/acme/shop.js.git",
            "http://git.example.com:3000/gitea/api/v1",
        ),
        ("gitea", "ssh://git@git.example.com:2222/acme/shop.js.git", "https://git.example.com/api/v1"),
        ("gitea", "http://[::1]:3000/acme/shop.js", "http://[::1]:3000/api/v1"),
    ],
)
def test_the_address_comes_from_origin(kind, origin, api):
    address = address_of(kind, origin)
    assert (address.api, address.owner, address.name) == (api, "acme", "shop.js")


def test_forge_url_names_the_site_of_an_ssh_origin():
    assert (
        address_of("gitea", "work:acme/shop", "http://example.com:3000/").url
        == "http://example.com:3000/acme/shop"
    )


@pytest.mark.parametrize(
    "origin",
    [
        "/srv/acme/shop.git",
        "../acme/shop",
        "file:///acme/shop",
        "https://me:hunter2@example.com/shop",
        "git@github.com:a/b",
    ],
)
def test_an_origin_that_is_on_no_such_forge_is_refused_without_being_shown(origin):
    with pytest.raises(Invalid, match="origin") as refusal:
        address_of("gitea", origin)
    assert "hunter2" not in str(refusal.value)


def test_one_forges_token_is_never_used_for_the_other(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "dummy\n")
    assert address_of("github", "git@example.com:acme/shop").token() == "dummy"
    with pytest.raises(TokenUnusable, match="set GITEA_TOKEN"):
        address_of("gitea", "git@example.com:acme/shop").token()


def test_what_an_issue_hides_is_left_out_and_its_code_is_kept():
    code = "`<!-- a -->`\n```html\n<!-- b -->\n```"
    assert as_shown(f"Fix <!-- and\r\nmore -->{code}\n<!-- never closed\nso hidden") == f"Fix {code}"


def test_what_goes_out_mentions_nobody_closes_nothing_and_fits():
    task = SimpleNamespace(
        id="fix", board=SimpleNamespace(root=Path("/srv/me/board")), repo=Path("/srv/me/shop")
    )
    said = "Fixes #3 for @ann, as #4 and a@b.c say: `@kept` in /srv/me/shop/a.py\n```text\ncloses #5\n"
    text = outgoing.public(task, said + "long line\n" * 9000 + "```")
    assert text.startswith(
        "Fixes `#3` for `@ann`, as `#4` and a@b.c say: `@kept` in ./a.py\n```text\ncloses `#5`\n"
    )
    assert len(text) < 65_000 and text.endswith("long line\n```\n\n… `pizarra show fix`")


def test_an_earlier_finding_stands_for_one_new_one_that_is_no_worse():
    def remark(text, severity="warning", file="a", code="x"):
        return Remark(f"**Label:** {text}", file, code, severity)

    earlier = [remark("The query is built from input")]
    twins = {"other": remark("The name is too short"), "reworded": remark("Input goes into the query")}
    assert list(unsaid(twins, earlier)) == ["other"]
    assert not unsaid({"line edited": remark("The query is built from input", code="y")}, earlier)
    for new in (
        remark("The query is built from input", "critical"),
        remark("The query is built from input", file="b"),
    ):
        assert unsaid({"new": new}, earlier)


def test_findings_on_no_line_are_told_apart_by_their_words():
    def remark(text):
        return Remark(f"**Label:** {text}", "a", NO_LINE, "warning")

    earlier = [remark("No test covers the new division")]
    assert unsaid({"other": remark("The changelog lacks an entry")}, earlier)
    assert not unsaid({"reworded": remark("The new division has no test")}, earlier)


def test_a_supervisor_with_no_forge_imports_no_client(world):
    world.command = [sys.executable, "-X", "importtime", *world.command[1:]]
    world.roles["planner"] = script.plan(files_to_modify=[], answer="It subtracts.")
    imports = world.cli("submit", "What does add() do?", "--skip-gates", "--test", "true", "--wait").stderr
    imports += world.cli("review", "main...main").stderr
    assert "pizarra.supervisor.loop" in imports
    assert "pizarra.forge.client" not in imports
