"""Runs a command in a checkout: under bubblewrap where that works, else with a scrubbed environment."""

import json
import os
import re
import select
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from schemas.config import SandboxMode
from schemas.errors import PizarraError
from workspace.process import Finished, run_bounded
from workspace.sandbox import dependencies, toolchains, watch

# The same in every run, so that an environment built in one checkout works in the next.
_CHECKOUT, _HOME, _REPORTS = Path("/checkout"), Path("/sandbox/home"), Path("/sandbox/reports")
HISTORY, BUILDS = Path("/sandbox/history"), Path("/sandbox/builds")
_STARTED = "bubblewrap.json"
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


@dataclass(frozen=True)
class Place:
    """Where a command runs. `lent` maps paths in the checkout to folders that it may read but not change.

    `withheld` are the files that `lend` names and that it does not get."""

    folder: Path
    repo: Path
    board: Path
    lent: dict[str, Path] = field(default_factory=dict)
    home: Path | None = None
    variables: dict[str, str] = field(default_factory=dict)
    network: bool = False
    installs: bool = False
    history: Path | None = None
    project: str = ""
    # If set, a program that is named by its path gets its folder mounted only if this text names it.
    vouched: str | None = None
    withheld: tuple[str, ...] = ()
    # The compilers' caches. If they lie outside `folder`, what the command writes there is thrown away.
    builds: Path | None = None

    @property
    def checkout(self) -> Path:
        return self.folder / "checkout"

    @property
    def workdir(self) -> Path:
        return self.checkout / self.project

    @property
    def reports(self) -> Path:
        return self.folder / "reports"


def is_sandboxed(mode: SandboxMode) -> bool:
    if mode == "required" and not _works():
        raise PizarraError('sandbox = "required", but bubblewrap is not installed or cannot run here')
    return mode != "off" and _works()


def describe(mode: SandboxMode) -> str:
    if is_sandboxed(mode):
        return "bubblewrap"
    cause = "turned off" if mode == "off" else "bubblewrap is missing or cannot run"
    return f"none ({cause}): tests get a scrubbed environment, but can reach your files and the network"


def run(command: str, place: Place, mode: SandboxMode, limit_s: float, check: Callable[[], None]) -> Finished:
    place.reports.mkdir(exist_ok=True)
    shell = ["/bin/sh", "-c", command]
    if place.project:
        # The shell goes there, so that a change that removes the folder is a failed run like any other.
        shell = ["/bin/sh", "-c", 'cd "./$1" || exit 127; shift; exec "$@"', "sh", place.project, *shell]
    if is_sandboxed(mode):
        env = _variables(place, _CHECKOUT, _HOME, _REPORTS) | {"TMPDIR": "/tmp"}
        env |= _cache_variables(place, BUILDS)
        shell = [*_bubblewrap(command, place, env["PATH"].split(":")), *shell]
        shell = ["/bin/sh", "-c", 'exec "$@" 9>"$0"', str(place.folder / _STARTED), *shell]
    else:
        home = place.home or place.folder / "home"
        for folder in (home, place.folder / "tmp"):
            folder.mkdir(exist_ok=True)
        for name, source in place.lent.items():
            dependencies.link(place.checkout, name, source, source)
        env = _variables(place, place.checkout, home, place.reports) | {"TMPDIR": str(place.folder / "tmp")}
        env |= _cache_variables(place, place.folder / "builds")
        # The board may lie inside a repository, which a test's own git commands must not find.
        env["GIT_CEILING_DIRECTORIES"] = str(place.folder)
        if not place.installs:
            env |= watch.variables(place.folder, place.repo, env["PYTHONPATH"])
    return run_bounded(shell, place.checkout, env | place.variables, limit_s, check)


def has_ended(place: Place) -> bool:
    """Waits for the processes that a sandboxed run left. The system kills them just after bubblewrap ends."""
    try:
        first = os.pidfd_open(json.loads((place.folder / _STARTED).read_bytes())["child-pid"])
    except ProcessLookupError:
        return True
    except (OSError, ValueError, KeyError, AttributeError):
        return False
    try:
        ending = select.poll()
        ending.register(first, select.POLLIN)
        return bool(ending.poll(5000))  # The first process of a namespace ends last.
    finally:
        os.close(first)


def can_overlay(folder: Path) -> bool:
    return bool(_overlay(folder))


@cache
def _works(*extra: str) -> bool:
    trial = ["bwrap", *_ISOLATION, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", *extra, "true"]
    if not shutil.which("bwrap"):
        return False
    done = run_bounded(trial, Path("/"), dict(os.environ), 60, lambda: None)
    if done.code is None:  # No answer is no reason to run a change's code without it.
        raise PizarraError("bubblewrap did not end within 60 s when it was tried")
    return done.code == 0


def _variables(place: Place, checkout: Path, home: Path, reports: Path) -> dict[str, str]:
    serving = partial(dependencies.serving, place.project, place.lent)
    own = [f"{checkout}/{name}/bin" for name in serving(".venv", "venv")]
    own += [f"{checkout}/{name}/.bin" for name in serving("node_modules")]
    env = {"LANG": "C.UTF-8"} | toolchains.variables(downloads=place.installs)
    env |= {"PATH": ":".join(own + toolchains.search_path()), "HOME": str(home), "CI": "1", "NO_COLOR": "1"}
    if not place.installs:
        roots = dependencies.import_roots(place.checkout, place.lent, place.project)
        env |= {
            "PYTHONPATH": ":".join(str(checkout / root) for root in roots),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PIZARRA_JUNIT": f"{reports}/junit.xml",
            "PYTEST_ADDOPTS": f"--junitxml='{reports}/junit.xml' --continue-on-collection-errors",
            "UV_NO_SYNC": "1",
        }
    if not place.network:
        env["CARGO_NET_OFFLINE"] = "true"  # Otherwise it retries for a long time.
    return env


def _cache_variables(place: Place, seen_at: Path) -> dict[str, str]:
    return {"GOCACHE": str(seen_at / "go")} if place.builds else {}


def _bubblewrap(command: str, place: Place, path: list[str]) -> list[str]:
    path = [str(source / "bin") for source in place.lent.values()] + path
    if place.vouched is not None:
        command = re.sub(r"/[\w./+@-]*", " ", command) + f" {place.vouched}"
    needed = toolchains.folders(command, path, toolchains.variables(downloads=place.installs))
    mounts = _toolchain_mounts(needed, place)
    mounts |= {Path("/tmp"): ["--tmpfs"], Path("/dev"): ["--dev"], Path("/proc"): ["--proc"]}
    mounts |= {_CHECKOUT: ["--bind", str(place.checkout)], _REPORTS: ["--bind", str(place.reports)]}
    mounts |= _home_mounts(place)
    if place.history:
        mounts[HISTORY] = ["--ro-bind", str(place.history)]
    if place.builds and place.builds.is_relative_to(place.folder):
        mounts[BUILDS] = ["--bind", str(place.builds)]
    elif place.builds:
        mounts[BUILDS] = _overlay(place.builds)
    # An editable install points at the user's checkout, so the change is shown there too.
    mounts.setdefault(place.repo, ["--ro-bind", str(place.checkout)])
    for name, source in place.lent.items():
        mounts[place.repo / name] = ["--ro-bind", str(source)]
        # Node's tools insist on writing caches inside node_modules.
        writes = Path(name).name == "node_modules"
        if writes and not _overlay(source):
            dependencies.link(place.checkout, name, source, place.repo / name)
        else:
            (place.checkout / name).mkdir(parents=True, exist_ok=True)
            mounts[_CHECKOUT / name] = _overlay(source) if writes else ["--ro-bind", str(source)]
    words = [shutil.which("bwrap") or "bwrap", *_ISOLATION, "--info-fd", "9"]
    if place.network:
        words.append("--share-net")
    for target in sorted(mounts, key=lambda target: (len(target.parts), target)):
        words += [*mounts[target], str(target)]
    return [*words, "--remount-ro", "/", "--chdir", str(_CHECKOUT)]


def _toolchain_mounts(needed: set[Path], place: Place) -> dict[Path, list[str]]:
    """Nothing inside the repository or the board, and no folder that would show a private one."""
    home = Path.home()
    around_private = set()
    for private in (home, place.board, place.repo, Path("/tmp"), Path("/run")):
        around_private |= {private, *private.parents}
    around_private -= set(map(Path, toolchains.SYSTEM))
    visible = needed - around_private - {place.repo, place.board}
    not_inside = {*visible, place.repo, place.board}
    mounts = {}
    for folder in visible:
        if not_inside.isdisjoint(folder.parents):
            mounts[folder] = ["--ro-bind", str(folder)]
    for private in (home, place.board):
        if not visible.isdisjoint(private.parents):
            mounts[private] = ["--tmpfs"]  # It lies inside a system folder, and is covered over.
    return mounts


def _home_mounts(place: Place) -> dict[Path, list[str]]:
    if place.home and place.installs:
        return {_HOME: ["--bind", str(place.home)]}
    if place.home and _overlay(place.home):
        return {_HOME: _overlay(place.home)}
    if place.home:
        # The upper levels stay writable, for the locks and caches that tools make there.
        kept = {path.relative_to(place.home): path for path in place.home.glob("*/*")}
        kept = {name: path for name, path in kept.items() if _is_download(path, place.home)}
    else:
        cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        kept = {Path(".cargo", name): cargo / name for name in ("registry", "git") if (cargo / name).is_dir()}
    lent = {_HOME / name: _overlay(path) or ["--ro-bind", str(path)] for name, path in kept.items()}
    return {_HOME: ["--tmpfs"]} | lent


def _is_download(path: Path, home: Path) -> bool:
    # `setup` wrote here, and a link that it left would be followed outside the sandbox.
    real = path.resolve() == home.resolve() / path.relative_to(home)
    return real and path.is_dir() and path.name != "go-build"


def _overlay(source: Path) -> list[str]:
    """Writable, with the writes thrown away. Empty before bubblewrap 0.11, and on some file systems."""
    options = ["--overlay-src", str(source), "--tmp-overlay"]
    return options if _works(*options, "/tmp") else []
