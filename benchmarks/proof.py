"""The search for unproven lines beside cosmic-ray, on real fixes: `python -m benchmarks.proof CLONES`.

CLONES is a folder with a clone of each project in proof_fixes.toml. It needs Linux and the `mutation` extra.
"""

import argparse
import ctypes
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import Pool
from pathlib import Path

import tomlkit
from msgspec.structs import replace

from blackboard.board import open_board
from blackboard.config import load_config
from pizarra.tasks import settings
from workspace.checks.proof.search import prove
from workspace.git.paths import is_test
from workspace.git.store import Store
from workspace.runners.suite import Suite
from workspace.sandbox.checkout import Sandbox

# Without the projects' own options, which ask for coverage, or the plugins that happen to be installed.
COMMAND = "python3 -m pytest -q -x --disable-plugin-autoload -o addopts= -o pythonpath=src"
NO_LIMIT_S = 3600
PR_SET_CHILD_SUBREAPER = 36

Line = tuple[str, int]


@dataclass
class Side:
    """What one tool has found, and spent."""

    lines: set[Line] = field(default_factory=set)
    wall_s: float = 0
    cpu_s: float = 0

    @contextmanager
    def timed(self) -> Iterator[None]:
        wall_s, cpu_s = time.monotonic(), cpu_seconds()
        yield
        self.wall_s += time.monotonic() - wall_s
        self.cpu_s += cpu_seconds() - cpu_s

    def __str__(self) -> str:
        return f"{len(self.lines)} lines, {self.wall_s:.1f} s, {self.cpu_s:.1f} CPU s"


def cpu_seconds() -> float:
    """Of this process and all that it started. A child's time counts once it has been waited for."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return sum(os.times()[:4])


def run(folder: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RuntimeError(f"`{shlex.join(command)}` failed in {folder}:\n{done.stdout}{done.stderr}")
    return done.stdout


def changed_lines(repo: Path) -> set[Line]:
    lines = set()
    for path in run(repo, "git", "diff", "--name-only", "HEAD^", "--", "*.py").splitlines():
        if not is_test(path):
            diff = run(repo, "git", "diff", "-U0", "HEAD^", "--", path)
            for first, count in re.findall(r"^@@ \S+ \+(\d+),?(\d*)", diff, re.MULTILINE):
                lines.update((path, int(first) + offset) for offset in range(int(count or 1)))
    return lines


def search(repo: Path, changed: set[Line]) -> Side:
    board = open_board(repo.parent / "board")
    store = Store(board.work, repo)
    parent, commit = run(repo, "git", "rev-parse", "HEAD^", "HEAD").split()
    policy = replace(settings.test_policy(load_config(board), repo, COMMAND), parallel=1)
    suite = Suite(Sandbox(board, store, parent, policy, "bench", lambda: None))
    base, tree = store.copy_commit(parent), store.copy_commit(commit)
    green = suite.run(tree, COMMAND)
    if green.ending != "passed":
        raise RuntimeError(f"The tests of {commit} do not pass in the sandbox:\n{green.output}")
    side = Side()
    with side.timed():
        proof = prove(suite, base, tree, COMMAND, NO_LIMIT_S, green=green)
    for hunk in proof.unproven:
        for path, number in changed:
            if path == hunk.path and (hunk.first is None or hunk.first <= number <= hunk.last):
                side.lines.add((path, number))
    return side


def cosmic_ray(repo: Path, changed: set[Line]) -> tuple[Side, Side]:
    """All of its work, and the part that runs the mutants."""
    green, side, runs = Side(), Side(), Side()
    with green.timed():
        run(repo, *shlex.split(COMMAND))
    options = {
        "module-path": sorted({path for path, _ in changed}),
        "test-command": COMMAND,
        "timeout": max(10, 5 * green.wall_s),  # A busy machine must not pass for a killed mutant.
        "excluded-modules": [],
        "distributor": {"name": "local"},
        "filters": {"git-filter": {"branch": "HEAD^"}},
    }
    config, session = "../cosmic-ray.toml", "../session.sqlite"
    (repo / config).write_text(tomlkit.dumps({"cosmic-ray": options}))
    with side.timed():
        run(repo, "cosmic-ray", "init", config, session)
        run(repo, "cr-filter-git", "--config", config, session)
        with runs.timed():
            run(repo, "cosmic-ray", "exec", config, session)
    for row in run(repo, "cosmic-ray", "dump", session).splitlines():
        item, result = json.loads(row)
        if result["test_outcome"] == "survived":
            (mutant,) = item["mutations"]
            print(f"Survived: {mutant['module_path']}:{mutant['start_pos'][0]} {mutant['operator_name']}")
            span = range(mutant["start_pos"][0], mutant["end_pos"][0] + 1)
            side.lines.add(min(changed & {(mutant["module_path"], number) for number in span}))
    return side, runs


def compare(clone: Path, commit: str) -> tuple[Side, Side, Side]:
    # The sandbox does not wait for its first process. Unless we adopt it, the tests' CPU time is lost.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as name:
        repo = Path(name) / "repo"
        run(clone, "git", "clone", "--quiet", "--no-checkout", ".", str(repo))
        run(repo, "git", "checkout", "--quiet", commit)
        changed = changed_lines(repo)
        ours = search(repo, changed)
        peer, runs = cosmic_ray(repo, changed)
    print(f"{clone.name} {commit}, {len(changed)} changed. Pizarra: {ours}. cosmic-ray: {peer}.")
    print(f"  Missed: {sorted(peer.lines - ours.lines)}. Ours alone: {sorted(ours.lines - peer.lines)}.")
    sys.stdout.flush()
    return ours, peer, runs


def report(rows: list[tuple[Side, Side, Side]]) -> None:
    both = sum(len(ours.lines & peer.lines) for ours, peer, _ in rows)
    theirs = sum(len(peer.lines) for _, peer, _ in rows)
    more = sum(len(ours.lines - peer.lines) for ours, peer, _ in rows)
    print(f"Pizarra lists {both} of cosmic-ray's {theirs} lines (target: 90%), and {more} others.")
    for clock in ("wall_s", "cpu_s"):
        ours, peer, runs = (sum(getattr(side, clock) for side in sides) for sides in zip(*rows, strict=True))
        print(f"{clock}: {ours:.0f} against {peer:.0f}, or {ours / peer:.2f} (target: 0.33).", end=" ")
        print(f"Against `cosmic-ray exec` alone, {runs:.0f}, or {ours / runs:.2f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--jobs", type=int, default=1, help="how many fixes to compare at once")
    args = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if not shutil.which("cosmic-ray"):
        parser.error('cosmic-ray is missing; run: pip install --editable ".[mutation]"')
    fixes = []
    for project, commits in tomllib.loads(Path(__file__).with_name("proof_fixes.toml").read_text()).items():
        clone = args.clones / Path(project).name
        if not clone.is_dir():
            parser.error(f"{clone} is missing; run: git clone https://github.com/{project} {clone}")
        fixes += [(clone, commit) for commit in commits]
    # Linux shares a core out by session, so jobs in one would wait on each other more than their tests do.
    with Pool(args.jobs, os.setsid) as pool:
        report(pool.starmap(compare, fixes, chunksize=1))


if __name__ == "__main__":
    main()
