"""Keeps the answer out of an agent's reach: in git's objects, and in what the sandbox mounts."""

import os
import shlex
import tempfile
from itertools import product
from pathlib import Path, PurePosixPath

from benchmarks.swebench.instances import Problem
from blackboard.removal import remove
from schemas.errors import PizarraError
from workspace.git import repository
from workspace.git.command import NO_SETTINGS, git, line
from workspace.sandbox import isolation, toolchains
from workspace.sandbox.site import RunSite

_PROBE = r"""
printf '%s\n' "$SECRET" | while IFS= read -r path; do test -e "$path" && echo "secret $path"; done
find / \( -path /proc -o -path /usr/share -o -name include -o -name node_modules \) -prune \
    -o -type d \( -name site-packages -o -name dist-packages \) -prune -printf 'packages %p\n' 2> /dev/null
exit 0
"""


def copy_past(clone: Path, base: str, target: Path) -> None:
    """Makes a repository of `base` and its ancestors. The clone is only read, and no file is shared."""
    # Without --missing, a partial clone would fetch what it lacks, and so be changed.
    if b"?" in git(clone, "rev-list", "--objects", "--no-object-names", "--missing=print", base):
        raise PizarraError(f"{clone} lacks part of the history of {base[:12]}; clone it without --filter")
    fresh = target.with_suffix(".fresh")
    remove(fresh)
    fresh.mkdir(parents=True)
    algorithm = "sha256" if len(base) == 64 else "sha1"
    git(fresh, "init", "-q", "--template=", "-b", "main", f"--object-format={algorithm}", env=NO_SETTINGS)
    pack = git(clone, "pack-objects", "--revs", "--stdout", "--delta-base-offset", stdin=f"{base}\n".encode())
    git(fresh, "index-pack", "--stdin", stdin=pack, env=NO_SETTINGS)
    if line(git(clone, "rev-parse", "--is-shallow-repository")) == "true":
        (fresh / ".git" / "shallow").write_bytes(git(clone, "rev-list", "--max-parents=0", base))
    # Builds read their version from tags. Only the names are kept: a tag's message may be written later.
    tags = line(git(clone, "for-each-ref", f"--merged={base}", "--format=%(refname)", "refs/tags")).split()
    peel = "".join(f"{tag}^{{commit}} {tag}\n" for tag in tags).encode()
    refs = git(clone, "cat-file", "--batch-check=create %(rest) %(objectname)", stdin=peel)
    refs += f"create refs/heads/main {base}\n".encode()
    git(fresh, "update-ref", "--stdin", stdin=refs, env=NO_SETTINGS)
    git(fresh, "read-tree", "-u", "--reset", base, env=NO_SETTINGS)
    fresh.rename(target)


def check_sandbox(problems: list[Problem], secret: list[Path], allow_installed: bool) -> None:
    """Looks around from inside the sandbox, which mounts the toolchains that a test command names."""
    # Not the clone itself, whose bare folder appears when a command names a `.venv` in it.
    secret = [*secret, *{problem.clone / name for problem in problems for name in (".git", "HEAD")}]
    views: dict[frozenset[Path], dict[str, list[Path]]] = {}
    for problem in problems:
        own = problem.settings
        commands = " ".join(filter(None, (own.test, own.setup, own.fix, *own.checks)))
        mounted = frozenset(toolchains.folders(commands, toolchains.search_path(), {}))
        if mounted not in views:
            views[mounted] = _look_around(commands, secret)
        if found := views[mounted]["secret"]:
            raise PizarraError(
                f"agents could read {found[0]}, because the sandbox mounts a folder above it; move it"
            )
        if not allow_installed:
            _refuse_installed(problem, views[mounted]["packages"])


def _refuse_installed(problem: Problem, folders: list[Path]) -> None:
    for name, folder in product(_packages(problem), folders):
        if os.path.exists(folder / name):  # noqa: PTH110 - Path.exists raises where it may not look.
            raise PizarraError(
                f"{problem.instance.instance_id}: agents could read {folder / name}, which may be a later "
                "release with the fix in it. Uninstall it, leave these instances out, or pass "
                "--allow-installed"
            )


def _look_around(commands: str, secret: list[Path]) -> dict[str, list[Path]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        variables = {"SECRET": "\n".join(str(path.resolve()) for path in secret)}
        place = RunSite(folder, folder / "repo", folder / "board", variables=variables)
        place.checkout.mkdir()
        done = isolation.run(f": {shlex.quote(commands)}{_PROBE}", place, "required", 600, lambda: None)
    if done.code != 0:
        raise PizarraError(f"the sandbox could not be checked: {done.output[-600:]}")
    seen: dict[str, list[Path]] = {"secret": [], "packages": []}
    for row in done.output.splitlines():
        kind, _, path = row.partition(" ")
        seen.get(kind, []).append(Path(path))
    return seen


def _packages(problem: Problem) -> set[str]:
    """What an installed copy of a Python project would be called."""
    name = problem.instance.repo.rpartition("/")[2].lower().replace("-", "_")
    files = map(PurePosixPath, repository.tracked_files(problem.clone, problem.instance.base_commit))
    packages = [path.parent for path in files if path.name == "__init__.py"]
    found = {package.name for package in packages if str(package.parent) in (".", "src", "lib")}
    # Badly packaged projects install folders of these names, which then say nothing about this one.
    return (found | {f"{name}.py"}) - {
        "",
        "test",
        "tests",
        "testing",
        "doc",
        "docs",
        "examples",
        "benchmarks",
    }
