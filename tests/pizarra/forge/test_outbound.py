"""What goes out to a forge: references, refusals, branch names and sign-offs."""

import shutil

import pytest

from tests.pizarra.forge.test_github import ON, github, notices  # noqa: F401
from tests.support import script
from tests.support.github import HttpError
from text.references import set_apart

# ruff: noqa: F811


@pytest.mark.parametrize(
    "reference",
    ["#1", "!1", "GH-1", "gh-1", "ann#1", "a.b/c-d#1", "a/b!1", "https://x.example/sub/a/b/issues/1#top"],
)
def test_no_reference_stays_after_a_word_in_or_out_of_code(reference):
    for before in ("does not fix ", "Cierra: ", "fixes:", "closes\n"):
        apart = set_apart(f"{before}{reference}.")
        assert apart == f"{before}`{reference}`." == set_apart(apart)
    assert set_apart(f"`it fixes {reference} too`") == f"`it fixes ({reference}) too`"


def test_what_can_close_nothing_stays_as_it_is():
    text = "Add it (#12): `#3`, C#, #12ab3f, a&#93;, x != 1, 5! and https://x.example/a/b#12"
    assert set_apart(text) == text


def test_a_reused_id_gets_its_own_pull_request_and_a_refused_draft_stops_no_push(world, github):
    world.roles["builder"] = script.writes(script.fresh_fix)
    world.submit()
    world.run()
    old = github.refs()["pizarra/fix"]
    shutil.rmtree(world.board / "tasks" / "fix")
    world.git("branch", "-D", "pizarra/fix")

    hook = github.bare / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho 'refusing to update ci.yml without `workflow` scope'\nexit 1\n")
    hook.chmod(0o755)
    world.submit()
    world.run(code=3)
    assert "Workflows permission" in notices(world) and world.status()["pull_request"] is None
    hook.unlink()
    (world.board / "forge" / "due" / "fix").touch()
    world.run()
    _, (number, pull) = github.pulls.items()
    assert github.refs()[pull["head"]] == world.git("rev-parse", "pizarra/fix") and not notices(world)

    def refuse_drafts(asked):
        if "graphql" in asked:
            raise HttpError(403, "Resource not accessible by integration")

    github.before = refuse_drafts
    world.configure(ON, max_corrections=0)
    world.roles["reviewer"] = script.reject()
    world.cli("revise", "fix", "Add a comment")
    world.run(code=3)
    world.cli("accept", "fix-r2")
    world.run()
    assert sum("not ready to merge" in text for text in github.said(number)) == 1
    refs = github.refs()
    assert (refs["pizarra/fix"], refs[pull["head"]]) == (old, world.git("rev-parse", "pizarra/fix-r2"))


def test_a_split_with_a_skipped_part_leaves_its_issue_open_and_a_sign_off_needs_a_name(world, github):
    world.configure(ON | {"signoff": True})
    world.git("config", "user.name", "")
    parts = ["Mend add()", "Write a README"]
    world.roles["reflexive"] = lambda request: script.grades(5, parts=parts if request.task == "fix" else [])
    number = github.issue(script.REQUEST)
    world.submit(issue=number, skip_gates=None)
    world.run(code=3)
    [notice] = world.board.glob("needs-you/fix.md")
    assert "git config user.name" in notice.read_text() and not world.api.seen

    world.git("config", "user.name", "Ann")
    world.cli("answer", "fix", "It is set")
    world.run(code=3)
    world.cli("answer", "fix", "1")
    world.run()
    [pull] = map(github.get_pull, github.pulls)
    assert "Closes" not in pull["body"] and f"leaves the issue open (#{number})" in pull["body"]
    assert "\nSigned-off-by: Ann <" in world.git("log", "-1", "--format=%(trailers)", pull["head"]["sha"])
