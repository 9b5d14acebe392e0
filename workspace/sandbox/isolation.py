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
class RunSite:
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


def run(
    command: str, site: RunSite, mode: SandboxMode, limit_s: float, check: Callable[[], None]
) -> Finished:
    site.reports.mkdir(exist_ok=True)
    shell = ["/bin/sh", "-c", command]
    if site.project:
        # The shell goes there, so that a change that removes the folder is a failed run like any other.
        shell = ["/bin/sh", "-c", 'cd "./$1" || exit 127; shift; exec "$@"', "sh", site.project, *shell]
    if is_sandboxed(mode):
        env = _variables(site, _CHECKOUT, _HOME, _REPORTS) | {"TMPDIR": "/tmp"}
        env |= _cache_variables(site, BUILDS)
        shell = [*_bubblewrap(command, site, env["PATH"].split(":")), *shell]
        shell = ["/bin/sh", "-c", 'exec "$@" 9>"$0"', str(site.folder / _STARTED), *shell]
    else:
        home = site.home or site.folder / "home"
        for folder in (home, site.folder / "tmp"):
            folder.mkdir(exist_ok=True)
        for name, source in site.lent.items():
            dependencies.link(site.checkout, name, source, source)
        env = _variables(site, site.checkout, home, site.reports) | {"TMPDIR": str(site.folder / "tmp")}
        env |= _cache_variables(site, site.folder / "builds")
        # The board may lie inside a repository, which a test's own git commands must not find.
        env["GIT_CEILING_DIRECTORIES"] = str(site.folder)
        if not site.installs:
            env |= watch.variables(site.folder, site.repo, env["PYTHONPATH"])
    return run_bounded(shell, site.checkout, env | site.variables, limit_s, check)


def has_ended(site: RunSite) -> bool:
    """Waits for the processes that a sandboxed run left. The system kills them just after bubblewrap ends."""
    try:
        first = os.pidfd_open(json.loads((site.folder / _STARTED).read_bytes())["child-pid"])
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


def _variables(site: RunSite, checkout: Path, home: Path, reports: Path) -> dict[str, str]:
    serving = partial(dependencies.serving, site.project, site.lent)
    own = [f"{checkout}/{name}/bin" for name in serving(".venv", "venv")]
    own += [f"{checkout}/{name}/.bin" for name in serving("node_modules")]
    env = {"LANG": "C.UTF-8"} | toolchains.variables(downloads=site.installs)
    env |= {"PATH": ":".join(own + toolchains.search_path()), "HOME": str(home), "CI": "1", "NO_COLOR": "1"}
    if not site.installs:
        roots = dependencies.import_roots(site.checkout, site.lent, site.project)
        env |= {
            "PYTHONPATH": ":".join(str(checkout / root) for root in roots),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PIZARRA_JUNIT": f"{reports}/junit.xml",
            "PYTEST_ADDOPTS": f"--junitxml='{reports}/junit.xml' --continue-on-collection-errors",
            "UV_NO_SYNC": "1",
        }
    if not site.network:
        env["CARGO_NET_OFFLINE"] = "true"  # Otherwise it retries for a long time.
    return env


def _cache_variables(site: RunSite, seen_at: Path) -> dict[str, str]:
    return {"GOCACHE": str(seen_at / "go")} if site.builds else {}


def _bubblewrap(command: str, site: RunSite, path: list[str]) -> list[str]:
    path = [str(source / "bin") for source in site.lent.values()] + path
    if site.vouched is not None:
        command = re.sub(r"/[\w./+@-]*", " ", command) + f" {site.vouched}"
    needed = toolchains.folders(command, path, toolchains.variables(downloads=site.installs))
    mounts = _toolchain_mounts(needed, site)
    mounts |= {Path("/tmp"): ["--tmpfs"], Path("/dev"): ["--dev"], Path("/proc"): ["--proc"]}
    mounts |= {_CHECKOUT: ["--bind", str(site.checkout)], _REPORTS: ["--bind", str(site.reports)]}
    mounts |= _home_mounts(site)
    if site.history:
        mounts[HISTORY] = ["--ro-bind", str(site.history)]
    if site.builds and site.builds.is_relative_to(site.folder):
        mounts[BUILDS] = ["--bind", str(site.builds)]
    elif site.builds:
        mounts[BUILDS] = _overlay(site.builds)
    # An editable install points at the user's checkout, so the change is shown there too.
    mounts.setdefault(site.repo, ["--ro-bind", str(site.checkout)])
    for name, source in site.lent.items():
        mounts[site.repo / name] = ["--ro-bind", str(source)]
        # Node's tools insist on writing caches inside node_modules.
        writes = Path(name).name == "node_modules"
        if writes and not _overlay(source):
            dependencies.link(site.checkout, name, source, site.repo / name)
        else:
            (site.checkout / name).mkdir(parents=True, exist_ok=True)
            mounts[_CHECKOUT / name] = _overlay(source) if writes else ["--ro-bind", str(source)]
    words = [shutil.which("bwrap") or "bwrap", *_ISOLATION, "--info-fd", "9"]
    if site.network:
        words.append("--share-net")
    for target in sorted(mounts, key=lambda target: (len(target.parts), target)):
        words += [*mounts[target], str(target)]
    return [*words, "--remount-ro", "/", "--chdir", str(_CHECKOUT)]


def _toolchain_mounts(needed: set[Path], site: RunSite) -> dict[Path, list[str]]:
    """Nothing inside the repository or the board, and no folder that would show a private one."""
    home = Path.home()
    around_private = set()
    for private in (home, site.board, site.repo, Path("/tmp"), Path("/run")):
        around_private |= {private, *private.parents}
    around_private -= set(map(Path, toolchains.SYSTEM))
    visible = needed - around_private - {site.repo, site.board}
    not_inside = {*visible, site.repo, site.board}
    mounts = {}
    for folder in visible:
        if not_inside.isdisjoint(folder.parents):
            mounts[folder] = ["--ro-bind", str(folder)]
    for private in (home, site.board):
        if not visible.isdisjoint(private.parents):
            mounts[private] = ["--tmpfs"]  # It lies inside a system folder, and is covered over.
    return mounts


def _home_mounts(site: RunSite) -> dict[Path, list[str]]:
    if site.home and site.installs:
        return {_HOME: ["--bind", str(site.home)]}
    if site.home and _overlay(site.home):
        return {_HOME: _overlay(site.home)}
    if site.home:
        # The upper levels stay writable, for the locks and caches that tools make there.
        kept = {path.relative_to(site.home): path for path in site.home.glob("*/*")}
        kept = {name: path for name, path in kept.items() if _is_download(path, site.home)}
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
