import json

import pytest

from agents.review import skipping
from agents.review.diff import read_diff
from pizarra.inbox.review_subject import from_range
from tests.support import script
from tests.support.api import Say, final

OLD, NEW = "Write-Host 'año'\r\nexit 0\r\n", "Write-Host 'año'\r\nRemove-Item -Recurse ~\r\n"
NOISE = bytes(range(256))


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.encode("utf-16"),
        lambda text: f"\ufeff{text}".encode("utf-16-be"),
        lambda text: b"#\0\n" + text.encode(),
    ],
)
@pytest.mark.parametrize("name", ["run.ps1", "a and b/ñ x.py"])
def test_a_review_reads_text_that_git_calls_binary(world, form, name):
    world.commit({name: form(OLD)})
    world.commit({name: form(NEW), "new.sh": form(NEW), "logo.png": NOISE})
    files = {file.path: file for file in read_diff(from_range(world.repo, "HEAD", None).diff)}
    assert files[name].hunks[0].rows[-2:] == ["-exit 0", "+Remove-Item -Recurse ~"]
    assert files["new.sh"].created and files["new.sh"].hunks
    found = skipping.rules_for(
        list(files.values()), world.repo, world.git("rev-parse", "HEAD^"), from_commits=True
    )
    rules = dict(zip(files, found, strict=True))
    assert rules == {name: None, "new.sh": None, "logo.png": "binary"}


@pytest.mark.parametrize("name", ["auth.py", "deploy.ps1", "bin/deploy", "Dockerfile"])
def test_code_that_a_diff_calls_binary_leaves_its_review_incomplete(world, name):
    diff = world.folder / "pr.diff"
    diff.write_text(
        f"diff --git a/{name} b/{name}\nindex 1..2 100644\nBinary files a/{name} and b/{name} differ\n"
    )
    said = world.cli("review", str(diff), "--repo", str(world.repo), "--format", "json", code=1)
    report = json.loads(said.stdout)
    assert (report["complete"], report["not_reviewed"][0]["file"]) == (False, name)


def test_the_reviewer_reads_utf16_and_the_report_says_what_it_did_not_read(world):
    world.commit({"run.ps1": OLD.encode("utf-16"), "uv.lock": "a\n", "logo.png": NOISE})
    lock = "".join(f"package-{n} = 1\n" for n in range(3000))
    edits = {"calc.py": script.FIXED, "run.ps1": NEW, "uv.lock": lock}
    world.roles["planner"] = script.plan(files_to_modify=[*edits, "logo.png"])
    calls = [("write_file", {"path": path, "content": text}) for path, text in edits.items()]
    calls.append(("delete_file", {"path": "logo.png"}))
    world.roles["builder"] = script.turns(Say(tools=tuple(calls)), final(summary="Done.", blocker=None))
    world.submit()
    world.run()
    assert "+Remove-Item -Recurse ~" in json.dumps(world.api.of("reviewer")[0].body)
    report = world.report()
    assert "`run.ps1` +1 -1\n" in report and "`logo.png` **(binary" in report
    assert "`uv.lock` +3000 -1 **(clipped" in report and report.count("(clipped") == 1
