"""Which real commits would wait for approval, and whether each arrives whole.

`python -m benchmarks.approvals CLONE...` takes the latest commits of each clone. It changes no clone.
"""

import argparse
import base64
import json
import shlex
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.rig import new_world
from schemas.errors import Invalid
from tests.support import script
from tests.support.api import Say, Seen, final
from workspace.checks.guard import Guard
from workspace.git import paths
from workspace.git.command import git, line
from workspace.git.draft import Draft
from workspace.git.store import SUBMODULE, SYMLINK, Store

TEST = "true"
_CHUNK_BYTES = 60_000

Call = tuple[str, dict[str, str]]


@dataclass(frozen=True)
class Commit:
    id: str
    repo: Path
    parent: str
    subject: str
    before: Draft
    after: Draft

    @property
    def files(self) -> list[str]:
        old, new = self.before.files, self.after.files
        return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))

    @property
    def name(self) -> str:
        return f"{self.repo.name} {self.id[:8]}"

    @property
    def task(self) -> str:
        return f"c{self.id[:12]}"


def latest(clone: Path, count: int, skip: int, folder: Path) -> list[Commit]:
    repo = folder / (clone.parent.name if clone.name in ("repo", ".git") else clone.name)
    git(folder, "clone", "-q", str(clone), str(repo))
    git(repo, "config", "user.name", "Test User")
    git(repo, "config", "user.email", "user@example.com")
    store, commits = Store(folder / "work", repo), []
    chosen = ("--no-merges", "--min-parents=1", f"--max-count={count}", f"--skip={skip}")
    for row in line(git(repo, "log", *chosen, "--format=%H %P %s")).split("\n"):
        commit, parent, subject = row.split(" ", 2)
        before, after = (Draft(store, store.copy_commit(name)) for name in (parent, commit))
        commits.append(Commit(commit, repo, parent, subject, before, after))
    return commits


def waits_for(commit: Commit) -> dict[str, str]:
    """The reason for each path that a person would be asked about."""
    runners = [path for path in commit.files if paths.is_runner(path)]
    edits = Guard(commit.before, commit.after, TEST).edits()
    return dict.fromkeys(runners, "runner or CI configuration") | {edit.path: edit.why for edit in edits}


def calls_for(commit: Commit, path: str) -> list[Call]:
    """The editing tools write plain text. Anything else takes a command."""
    old, new = commit.before.files.get(path), commit.after.files.get(path)
    if new is None:
        return [("delete_file", {"path": path})]
    if new.mode == SUBMODULE:
        return []
    data, target = commit.after.store.read(new), shlex.quote(f"./{path}")
    usual_mode = "100755" if data.startswith(b"#!") else "100644"
    is_plain = _is_plain(commit.after, path) and (old is None or _is_plain(commit.before, path))
    if is_plain and new.mode == (old.mode if old else usual_mode):
        if old and data.endswith(b"\n") != commit.before.read(path).endswith("\n"):
            return _by_command(target, data, new.mode)
        return [("write_file", {"path": path, "content": data.decode()})]
    return _by_command(target, data, new.mode)


def _is_plain(draft: Draft, path: str) -> bool:
    try:
        return draft.read(path).encode() == draft.store.read(draft.files[path])
    except Invalid:
        return False


def _by_command(target: str, data: bytes, mode: str) -> list[Call]:
    clear = f'mkdir -p "$(dirname {target})" && rm -f {target}'
    if mode == SYMLINK:
        commands = [f"{clear} && ln -s -- {shlex.quote(data.decode())} {target}"]
    else:
        commands = [f"{clear} && touch {target} && chmod {mode[-3:]} {target}"]
        for start in range(0, len(data), _CHUNK_BYTES):
            chunk = base64.b64encode(data[start : start + _CHUNK_BYTES]).decode()
            commands.append(f"echo {chunk} | base64 -d >> {target}")
    return [("run_command", {"command": command}) for command in commands]


def replay(commits: list[Commit]) -> tuple[list[Commit], dict[str, str]]:
    """The commits that waited for approval, and what went wrong with each that did not arrive whole."""
    tests = {c.task: [path for path in c.files if paths.is_test(path)] for c in commits}
    sources = {c.task: [path for path in c.files if not paths.is_test(path)] for c in commits}
    calls = {(c.task, path): calls_for(c, path) for c in commits for path in c.files}

    def edits(files: dict[str, list[str]], request: Seen) -> Say:
        wanted = tuple(call for path in files[request.task] for call in calls[request.task, path])
        return final(summary="Done.", blocker=None) if request.turn else Say(tools=wanted)

    with new_world(task_budget_usd=1000) as world:
        world.roles["planner"] = lambda r: script.plan(
            files_to_modify=sources[r.task], test_files=tests[r.task]
        )
        world.roles["tester"] = lambda request: edits(tests, request)
        world.roles["builder"] = lambda request: edits(sources, request)
        for commit in commits:
            world.submit(commit.task, commit.subject, repo=str(commit.repo), base=commit.parent, test=TEST)
        waited: set[str] = set()
        accepted: set[str] = set()
        while True:
            world.cli("run", "--once", code=None)
            tasks = {task["id"]: task for task in world.tasks()}
            asking = {name for name, task in tasks.items() if task["waiting_for"] == "approval"}
            # A diff too large to review is left to a person, who may accept it.
            blocked = {name for name, task in tasks.items() if task["reason"] == "blocked"} - accepted
            too_large = {name for name in blocked if "too large to review" in world.notice(name)}
            if not (asking or too_large):
                break
            waited |= asking
            accepted |= too_large
            for name in asking:
                answer = {"command": "answer", "task_id": name, "seq": len(world.trail(name)), "text": "yes"}
                world.drop(f"answer-{name}.json", json.dumps(answer))
            for name in too_large:
                print(f"{name} is too large to review, and is accepted.")
                world.cli("accept", name)
        wrong = {}
        for commit in commits:
            task = tasks.get(commit.task)
            if task is None:
                wrong[commit.name] = "the task was rejected"
            elif task["state"] != "done":
                wrong[commit.name] = world.notice(commit.task)
            elif differs := git(commit.repo, "diff", "--name-only", commit.id, f"pizarra/{commit.task}"):
                wrong[commit.name] = f"differs in {line(differs)}"
    return [commit for commit in commits if commit.task in waited], wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=120, help="in all, shared evenly among the clones")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many of each clone's latest")
    parser.add_argument("--count-only", action="store_true", help="do not replay")
    given = parser.parse_args()
    each = given.commits // len(given.clones)
    with tempfile.TemporaryDirectory(prefix="pizarra-approvals-") as folder:
        commits = [
            c for clone in given.clones for c in latest(clone.resolve(), each, given.skip, Path(folder))
        ]
        waiting = [(commit, reasons) for commit in commits if (reasons := waits_for(commit))]
        for commit, reasons in waiting:
            print(f"{commit.name} {commit.subject} (files: {len(reasons)})")
            print(*(f"    {path}: {why}" for path, why in list(reasons.items())[:5]), sep="\n")
        editing = [c for c in commits if any(paths.is_test(p) and p in c.before.files for p in c.files)]
        free = sum(not waits_for(commit) for commit in editing)
        print(f"{len(waiting)} of {len(commits)} commits wait for approval.")
        print(f"{len(editing)} edit an existing test file, and {free} of those do not wait.", flush=True)
        if given.count_only:
            return 0
        waited, wrong = replay(commits)
    for name, why in wrong.items():
        print(f"{name}: {why}")
    print(f"Replayed: {len(waited)} waited, and {len(commits) - len(wrong)} arrived with the identical tree.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
