"""The private environments that `setup` builds, and the turns that runs take."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from time import sleep

from blackboard import atomic, room
from blackboard.board import Board
from blackboard.queues import try_lock
from blackboard.removal import remove
from schemas.config import TestPolicy
from schemas.errors import Invalid, PizarraError
from workspace.git import paths, refs, repository
from workspace.git.store import Blob, Store
from workspace.process import Finished
from workspace.sandbox import dependencies, homes, isolation, readable, toolchains
from workspace.sandbox.registries.settings import Base, without_logins
from workspace.sandbox.site import RunSite
from workspace.sandbox.variables import redact

# What `setup` compiled from the old sources must not stand in for the change.
_BUILD_OUTPUTS = ("build", "dist", "target", "out", "__pycache__", ".git")
_BUILDS_EXTENSIONS = {"pyproject.toml", "setup.py", "binding.gyp"}
_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")
_MAKE = re.compile(r"(?<![\w.-])(g?make|ninja)(?![\w./-])")
_INSTALL_SCRIPT = re.compile(r'"(?:preinstall|install|postinstall|prepare)"\s*:\s*"((?:\\.|[^"\\])*)"')
# Raised when an environment records more, so that older ones are built again.
_LAYOUT = 2
_PACKAGE_FOLDERS = ("venv", "node_modules")
_MAX_COPIED_FILES, _MAX_COPIED_BYTES = 2_000, 200_000_000
_REQUIREMENTS = re.compile(r"requirements.*\.txt$")
_NOT_INSTALLED = "the change edits the dependencies, and installing them in a private environment"

# Fills a new checkout before its `setup`, and returns the folders to lend it.
Seed = Callable[[Path], dict[str, Path]]


class SetupFailed(PizarraError):
    """A checkout cannot be made ready. If the `setup` command failed, the message ends with its output."""


def readable_folders(store: Store, policy: TestPolicy) -> tuple[Path, ...]:
    try:
        return readable.folders(policy.readable, store.repo, store.folder.parents[2])
    except Invalid as error:
        raise SetupFailed(str(error)) from None


def prepared(
    store: Store, base: str, tree: str, policy: TestPolicy, board: Path, check: Callable[[], None]
) -> Path:
    """A checkout in which `setup` has run. It is built once for each state of the manifests.

    Only a commit of the user's own is built with the whole network, and never with a file of `tree`."""
    as_own, as_work = _folder(store, tree, policy, is_own=True), _folder(store, tree, policy, is_own=False)
    if _is_made(as_own):
        return as_own.resolve()
    if _is_made(as_work) and tree != store.copy_commit(base):
        return as_work.resolve()
    commit = refs.users_own_part(store.repo, base)
    own = store.copy_commit(commit) if commit else None
    with slot(store.folder / "setup", 1, check):
        build = partial(_build, store, own, policy, board, check)
        if tree == own:
            build(tree, as_own)
        elif own:
            # It shows where the project's packages come from, and it may serve this tree as it is.
            folder = _folder(store, own, policy, is_own=True)
            if not folder.with_suffix(".failed").exists():
                try:
                    build(own, folder)
                except SetupFailed:
                    folder.with_suffix(".failed").touch()  # The change may be what mends it.
        if _is_made(as_own):
            return as_own.resolve()
        build(tree, as_work)
    return as_work.resolve()


def seeded(
    store: Store, own: str, tree: str, policy: TestPolicy, board: Path, check: Callable[[], None], seed: Seed
) -> Path:
    """The same for a model's work, with a `setup` of ours that adds to what `seed` puts in the checkout."""
    folder = _folder(store, tree, policy, is_own=False)
    if not _is_made(folder):
        with slot(store.folder / "setup", 1, check):
            _build(store, own, policy, board, check, tree, folder, seed)
    return folder.resolve()


def setup_seconds(store: Store, tree: str, other: str, policy: TestPolicy) -> float:
    """What `setup` would take before a run of `other`, going by what it took for `tree`."""
    if not policy.setup:
        return 0
    if any(_is_made(_folder(store, other, policy, is_own=is_own)) for is_own in (False, True)):
        return 0
    for is_own in (False, True):
        with suppress(FileNotFoundError):
            return float((_folder(store, tree, policy, is_own=is_own) / "seconds").read_text())
    return 0


def digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]


def _is_made(folder: Path) -> bool:
    return (folder / "made").exists()


def with_lock_files(environment: Path, store: Store, tree: str, policy: TestPolicy) -> str:
    """`tree`, with its lock files as `setup` left them."""
    edits: dict[str, Blob | None] = {}
    for path, blob in store.files(tree).items():
        if not paths.is_lock(path):
            continue
        file = environment / "checkout" / path
        # `setup` may have left a link, to a file that it could not read itself.
        if not file.is_file() or file.resolve() != file:
            continue
        old, new = store.read(blob), file.read_bytes().replace(b"\r\n", b"\n")
        if new in (old, old.replace(b"\r\n", b"\n")):
            continue
        if b"\r\n" in old:
            new = new.replace(b"\n", b"\r\n")
        edits[path] = store.write(new, blob.mode)
    if not edits:
        return tree
    tree = store.edit(tree, edits)
    with suppress(FileExistsError):  # The new lock files describe this very environment.
        _folder(store, tree, policy, is_own=False).symlink_to(environment.name)
    return tree


def _folder(store: Store, tree: str, policy: TestPolicy, *, is_own: bool) -> Path:
    inputs = _inputs(store, tree, policy) + _scripts(store, tree, policy)
    key = repr((policy.setup, policy.folder, isolation.way(policy.sandbox), inputs, is_own, _LAYOUT))
    key += readable.stamp(readable_folders(store, policy))  # `setup` may have copied a package from there.
    return store.folder / "environments" / sha256(key.encode()).hexdigest()[:16]


def _inputs(store: Store, tree: str, policy: TestPolicy) -> list[tuple[str, str]]:
    builds = any(posixpath.join(policy.folder, name) in store.files(tree) for name in _BUILDS_EXTENSIONS)
    if _MAKE.search(policy.setup or "") and not _MAKE.search(policy.command or ""):
        builds = True  # Nothing else would bring what it made up to date.
    files = store.select(tree, _is_input_of_a_build if builds else _names_packages)
    return [(path, blob.id) for path, blob in files.items()]


def _scripts(store: Store, tree: str, policy: TestPolicy) -> list[tuple[str, str]]:
    """The files that `setup` names, itself or through the scripts that npm runs when it installs."""
    files, commands = store.files(tree), [policy.setup or ""]
    if manifest := files.get(posixpath.join(policy.folder, "package.json")):
        commands += _INSTALL_SCRIPT.findall(store.read(manifest).decode(errors="replace"))
    words = re.findall(r"[\w./+@-]+", " ".join(commands))
    named = {posixpath.normpath(posixpath.join(policy.folder, word)) for word in words}
    return [(path, files[path].id) for path in sorted(named) if path in files]


def _names_packages(path: str, blob: Blob) -> bool:
    return paths.is_manifest(path) or paths.is_lock(path) or bool(_REQUIREMENTS.search(path))


def _is_input_of_a_build(path: str, blob: Blob) -> bool:
    return path.endswith(_COMPILED) or _names_packages(path, blob)


def _build(
    store: Store,
    own: str | None,
    policy: TestPolicy,
    board: Path,
    check: Callable[[], None],
    tree: str,
    folder: Path,
    seed: Seed | None = None,
) -> None:
    """`own` is the tree of the newest commit that is the user's own."""
    if _is_made(folder):
        return
    remove(folder)
    store.export(tree, folder / "checkout", folder / "index")
    repository.stand_in(folder / "checkout", store.repo)
    home = homes.shared(store) if tree == own else homes.copied(folder, store)
    lent = dependencies.copy_submodules(store.repo, store.files(tree), folder)
    subject = f"the setup command `{without_logins(policy.setup or '')}`"
    if seed:
        subject = _NOT_INSTALLED
        try:
            lent |= seed(folder / "checkout")
        except OSError as error:
            remove(folder)
            room.require(Board(board))
            raise SetupFailed(f"{subject} failed:\n{str(error)[:2000]}") from None
    place = RunSite(
        folder,
        store.repo,
        board,
        lent,
        home,
        network=True,
        installs=True,
        project=policy.folder,
        readable=readable_folders(store, policy),
        limits=policy.limits,
    )
    done = _run_setup(place, Base(store, own, policy.folder, policy.setup or ""), tree, policy, check)
    if done.code != 0:
        remove(folder)
        room.require(Board(board))
        logins = {name: url for name, url in toolchains.variables(downloads=True).items() if "@" in url}
        ending = done.death or "failed"
        if done.code is None:
            ending = "ran out of time"
        output = redact(done.output, logins)[-4000:]
        raise SetupFailed(f"{subject} {ending}:\n{output}")
    made = [path for path in store.untracked(tree, place.checkout) if Path(path).name not in _BUILD_OUTPUTS]
    atomic.replace(folder / "tree", tree.encode())
    atomic.replace(folder / "seconds", str(done.seconds).encode())
    atomic.replace(folder / "made", "\0".join(made).encode())


def _run_setup(
    place: RunSite, base: Base, tree: str, policy: TestPolicy, check: Callable[[], None]
) -> Finished:
    run = partial(isolation.run, mode=policy.sandbox, limit_s=max(policy.timeout_s, 600), check=check)
    if not isolation.is_sandboxed(policy.sandbox):
        return run(base.command, place)
    # Most runs find their environment made, and should not wait for these imports.
    from workspace.sandbox.registries.access import Access

    access = Access(base, policy)
    assert place.home
    access.furnish(place.home)
    place = replace(place, variables=place.variables | access.variables, logins=access.logins)
    if tree != base.tree:
        return run(access.command, replace(place, network=access.places(tree, check)))
    done = run(access.command, replace(place, network=policy.registries, learns=True))
    access.remember(done.reached)
    if done.code and not done.death:
        # The user's own commit may use a program that heeds no proxy.
        direct = run(access.command, replace(place, network=True))
        if direct.code == 0:
            return direct
    return done


def source_tree(environment: Path) -> str:
    """The tree that `setup` ran on. Others with the same manifests share what it made."""
    return (environment / "tree").read_text()


def copy_outputs(checkout: Path, environment: Path) -> tuple[list[str], dict[str, Path]]:
    """Copies the files that `setup` made into `checkout`. Returns them, and the folders to lend it.

    They keep their times, by which `make` sees that a source has changed since."""
    copied, lent = [], {}
    for name in filter(None, (environment / "made").read_text().split("\0")):
        source, target = environment / "checkout" / name, checkout / name
        inside = target.parent.is_dir() and target.parent.resolve().is_relative_to(checkout.resolve())
        if inside and not source.is_symlink() and not os.path.lexists(target):
            if source.is_dir() and _is_worth_copying(source):
                shutil.copytree(source, target)
                copied.append(name)
            elif source.is_dir():
                lent[name] = source
            elif source.is_file():
                shutil.copy2(source, target)
                copied.append(name)
    return copied, lent


def _is_worth_copying(folder: Path) -> bool:
    """A lent folder is read-only, and a build must be able to write in its `obj` or `bin` again."""
    # Installs name these by the path that they were made at, which only a loan keeps readable.
    if folder.name in _PACKAGE_FOLDERS or folder.name.startswith("."):
        return False
    size = 0
    for count, path in enumerate(folder.rglob("*")):
        if path.is_symlink() or not (path.is_file() or path.is_dir()) or not os.access(path, os.R_OK):
            return False
        size += path.stat().st_size
        if count >= _MAX_COPIED_FILES or size > _MAX_COPIED_BYTES:
            return False
    return True


@contextmanager
def slot(name: Path, slots: int, check: Callable[[], None]) -> Iterator[None]:
    """Waits for one of `slots` places that all of the board's processes share."""
    while True:
        for number in range(slots):
            if lock := try_lock(Path(f"{name}.{number}.lock")):
                try:
                    yield
                finally:
                    lock.release()
                return
        check()
        sleep(0.02)
