"""What tests need beyond the tracked files: installed dependencies, submodules and variables."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from time import sleep

from agents.workspace import paths, sandbox
from agents.workspace.store import SUBMODULE, Blob, Store
from blackboard import atomic
from blackboard.queues import try_lock
from blackboard.text import typed_text
from schemas.config import TestPolicy
from schemas.errors import PizarraError

_INSTALLED = (".venv", "venv", "node_modules")
# What `setup` compiled from the old sources must not stand in for the change.
_BUILD_OUTPUTS = ("build", "dist", "target", "out", "__pycache__", ".git")


class SetupFailed(PizarraError):
    """The `setup` command failed; the message ends with its output."""


def borrowed(repo: Path, files: dict[str, Blob]) -> dict[str, Path]:
    """The installed dependencies and the submodules in the user's checkout."""
    projects = {""} | {path.removesuffix("package.json") for path in files if path.endswith("/package.json")}
    names = [project + name for project in sorted(projects) for name in _INSTALLED]
    names = [n for n in names if n not in files and (repo / n).is_dir() and not _tracked_under(n, files)]
    names += [path for path, blob in files.items() if blob.mode == SUBMODULE and (repo / path).is_dir()]
    return {name: repo / name for name in names}


def prepared(store: Store, tree: str, policy: TestPolicy, board: Path, check: Callable[[], None]) -> Path:
    """A checkout in which `setup` has run. It is built once for each state of the manifests."""
    files = store.files(tree)
    manifests = [(p, blob.id) for p, blob in files.items() if paths.is_manifest(p) or paths.is_lock(p)]
    key = repr((policy.setup, sandbox.is_sandboxed(policy.sandbox), manifests))
    folder = store.folder / "environments" / sha256(key.encode()).hexdigest()[:16]
    with turn(store.folder / "setup", 1, check):
        if not (folder / "made").exists():
            remove(folder)
            store.export(tree, folder / "checkout")
            (store.folder / "home").mkdir(exist_ok=True)
            submodules = {p: s for p, s in borrowed(store.repo, files).items() if p in files}
            place = sandbox.Place(
                folder, store.repo, board, submodules, store.folder / "home", network=True, installs=True
            )
            done = sandbox.run(policy.setup or "", place, policy.sandbox, max(policy.timeout_s, 600), check)
            if done.code != 0:
                remove(folder)
                raise SetupFailed(f"the setup command `{policy.setup}` failed:\n{done.output[-4000:]}")
            made = [p for p in store.untracked(tree, place.checkout) if Path(p).name not in _BUILD_OUTPUTS]
            atomic.replace(folder / "made", "\0".join(made).encode())
    return folder


def furnish(checkout: Path, environment: Path) -> dict[str, Path]:
    """Copies the files that `setup` made into `checkout`, and returns the folders to lend it."""
    lent = {}
    for name in filter(None, (environment / "made").read_text().split("\0")):
        source, target = environment / "checkout" / name, checkout / name
        inside = target.parent.is_dir() and target.parent.resolve().is_relative_to(checkout.resolve())
        if inside and not source.is_symlink() and not os.path.lexists(target):
            if source.is_dir():
                lent[name] = source
            elif source.is_file():
                shutil.copy(source, target)
    return lent


def granted_variables(policy: TestPolicy, repo: Path) -> dict[str, str]:
    found = {}
    if policy.env_file:
        path = repo / Path(policy.env_file).expanduser()
        if not path.is_file():
            raise PizarraError(f"the env_file {path} does not exist")
        for row in typed_text(path.read_bytes()).splitlines():
            name, equals, value = (
                part.strip() for part in row.strip().removeprefix("export ").partition("=")
            )
            if equals and name.isidentifier():
                quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
                found[name] = value[1:-1] if quoted else value.partition(" #")[0].strip()
    return found | {name: os.environ[name] for name in policy.env if name in os.environ}


@contextmanager
def turn(name: Path, slots: int, check: Callable[[], None]) -> Iterator[None]:
    """Waits for one of `slots` places that all of the board's processes share."""
    while not (lock := next(filter(None, (try_lock(Path(f"{name}.{n}.lock")) for n in range(slots))), None)):
        check()
        sleep(0.02)
    try:
        yield
    finally:
        lock.release()


def remove(folder: Path) -> None:
    """Deletes a checkout, even one in which a test left read-only folders."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, names, _ in os.walk(folder):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _tracked_under(folder: str, files: dict[str, Blob]) -> bool:
    return any(path.startswith(f"{folder}/") for path in files)
