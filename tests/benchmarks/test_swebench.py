import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from benchmarks.swebench.instances import Instance, Problem, read_instances
from benchmarks.swebench.secrecy import check_sandbox, copy_past
from schemas.config import RepoConfig
from schemas.errors import PizarraError
from tests.support import script
from tests.support.api import use
from tests.support.needs import needs
from tests.support.world import snapshot, until
from workspace.sandbox import bubblewrap

sandboxed = needs("bwrap", bubblewrap.works())
SECRET = "kept-from-agents"
LOOK = "git log --all -p; git tag -n9; git cat-file --batch-all-objects --batch; grep -r kept- . ; mount"
LATIN = b"# coding: latin-1\n# a\xf1adir\n"


def add_a_future(world):
    """Returns the base. The secret is in everything that the clone holds beyond it."""
    world.commit({"calc.py": LATIN + script.BROKEN.encode(), ".gitignore": ".venv\n"})
    base = world.git("rev-parse", "HEAD")
    world.git("tag", "-a", "v1", "-m", SECRET)
    world.git("notes", "add", "-m", SECRET)
    world.commit({"calc.py": f"{script.FIXED}# {SECRET}\n"})
    world.git("tag", f"v2-{SECRET}")
    world.git("gc", "-q")
    (world.repo / ".venv").mkdir()
    (world.repo / ".venv" / "calc.py").write_text(SECRET)
    return base


def rows(path):
    return {row["instance_id"]: row for row in map(json.loads, path.read_text().splitlines())}


@sandboxed
def test_a_killed_run_goes_on_within_its_budget_shows_no_answer_and_is_scored(world):
    base, out = add_a_future(world), world.folder / "out"
    hidden = dict.fromkeys(("patch", "test_patch", "hints_text", "FAIL_TO_PASS"), SECRET)
    row = {"repo": "acme/repo", "base_commit": base, "problem_statement": script.REQUEST} | hidden
    ids = ("acme__repo.py-1", "acme__repo-2")
    instances = world.folder / "instances.jsonl"
    instances.write_text("".join(json.dumps(row | {"instance_id": name}) + "\n" for name in ids))
    models = {"default": "claude-sonnet-5-6"}
    world.configure({"test": script.TEST_COMMAND}, task_budget_usd=1, max_corrections=0, models=models)
    before = snapshot(world.repo), snapshot(world.board)
    killed = threading.Event()
    plans = script.turns(use("run_command", command=f"{LOOK}; cat {instances}"), script.plan())
    world.roles["planner"] = lambda request: killed.wait(90) and plans(request)
    edit = use("edit_file", path="calc.py", old="a - b", new="a + b")
    world.roles["builder"] = script.turns(edit, script.final(summary="Done.", blocker=None))
    world.roles["reviewer"] = lambda request: script.reject() if request.task == ids[1] else script.APPROVE
    world.command = [sys.executable, "-m", "benchmarks.swebench"]
    command = (instances, "--clones", world.folder, "--out", out, "--budget")

    first = world.start(*command, 1.1)
    until(lambda: world.api.seen or first.poll() is not None)
    first.kill()
    first.wait()
    assert world.api.seen, first.log.read_text()
    killed.set()
    # The call that was cut off still counts, so the second instance's dollar no longer fits.
    assert "Raise --budget" in world.cli(*command, 1.1, code=3).stdout
    assert list(rows(out / "predictions.jsonl")) == [ids[0]]
    calls = len(world.api.seen)
    world.cli(*command, 2)

    assert {request.task for request in world.api.seen[calls:]} == {ids[1]}
    shown = "".join(request.text for request in world.api.seen)
    assert f"commit {base}" in shown
    assert SECRET not in shown and ids[1] not in shown and "opus" not in shown
    assert (snapshot(world.repo), snapshot(world.board)) == before
    outcomes = rows(out / "outcomes.jsonl")
    assert [outcomes[name]["outcome"] for name in ids] == ["delivered", "held back"]
    world.git("clone", "-q", "-b", "v1", world.repo, world.folder / "judged")
    for prediction in rows(out / "predictions.jsonl").values():
        assert list(prediction) == ["instance_id", "model_name_or_path", "model_patch"]
        judged = world.folder / "judged"
        world.git("reset", "-q", "--hard", repo=judged)
        subprocess.run(["git", "apply"], input=prediction["model_patch"].encode(), cwd=judged, check=True)
        assert (judged / "calc.py").read_bytes() == LATIN + script.FIXED.encode()

    report = world.folder / "report.json"
    report.write_text(json.dumps({"resolved_ids": [ids[1]], "unresolved_ids": [], "error_ids": []}))
    assert "no verdict on 1" in world.cli("--out", out, "--results", report, code=1).stderr
    report.write_text(json.dumps({"resolved_ids": [ids[1]], "unresolved_ids": [], "error_ids": [ids[0]]}))
    scored = world.cli("--out", out, "--results", report).stdout
    assert 'Precision of "delivered": 0 of 1, 0% (95% interval: 0% to 79%)' in scored
    assert "Held-back patches that were right: 1 of 1" in scored


@pytest.mark.parametrize("depth", [(), ("--depth", "2")])
def test_a_copy_holds_the_past_and_no_other_object(world, depth):
    base, clone, copy = add_a_future(world), world.folder / "clone.git", world.folder / "copy"
    world.git("clone", "-q", "--mirror", *depth, f"file://{world.repo}", clone)
    copy_past(clone, base, copy)
    held = world.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)", repo=copy)
    past = world.git("rev-list", "--objects", "--no-object-names", base, repo=clone)
    assert set(held.split()) == set(past.split())
    assert world.git("for-each-ref", "--format=%(refname:short)", repo=copy).split() == ["main", "v1"]
    world.git("fsck", repo=copy)


@sandboxed
def test_what_the_sandbox_would_show_is_refused(world):
    world.commit({"src/msgspec/__init__.py": ""})
    instance = Instance("a-1", "acme/repo", world.git("rev-parse", "HEAD"), "Fix it")
    problems = [Problem(instance, world.repo, RepoConfig(test="true"))]
    with pytest.raises(PizarraError, match="msgspec, which may be a later release"):
        check_sandbox(problems, [], allow_installed=False)
    with pytest.raises(PizarraError, match="the sandbox mounts a folder above it"):
        check_sandbox(problems, [Path(sys.prefix, "bin")], allow_installed=True)


def test_a_bad_instance_is_named_by_its_line(tmp_path):
    (tmp_path / "bad.jsonl").write_text('\n{"instance_id": "a-1", "repo": "a/b", "problem_statement": "x"}\n')
    with pytest.raises(PizarraError, match=r"line 2: .*base_commit"):
        read_instances(tmp_path / "bad.jsonl")
