"""Confines a run with bubblewrap: its own mounts, processes and network."""

import json
import os
import select
import shutil
from functools import cache
from pathlib import Path

from schemas.errors import PizarraError
from workspace.process import run_bounded
from workspace.sandbox import dependencies, homes, readable, run_env, toolchains
from workspace.sandbox.site import Entrance, Launch, RunSite

# The same in every run, so that an environment built in one checkout works in the next.
_CHECKOUT, _HOME, _REPORTS = Path("/checkout"), Path("/sandbox/home"), Path("/sandbox/reports")
HISTORY, BUILDS = Path("/sandbox/history"), Path("/sandbox/builds")
SERVICES = Path("/sandbox/services")
_LENT = Path("/sandbox/lent")
_STARTED = "bubblewrap.json"
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")


def launch(command: str, shell: list[str], site: RunSite, entrance: Entrance | None = None) -> Launch:
    env = run_env.of_run(site, _root(site), _HOME, _REPORTS) | {"TMPDIR": "/tmp"}
    env |= run_env.of_caches(site, BUILDS)
    entrance = entrance or Entrance({}, [])
    words = [*_options(command, site, env["PATH"].split(":"), entrance), *entrance.words, *shell]
    return Launch(["/bin/sh", "-c", 'exec "$@" 9>"$0"', str(site.folder / _STARTED), *words], env)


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
def works(*extra: str) -> bool:
    trial = ["bwrap", *_ISOLATION, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", *extra, "true"]
    if not shutil.which("bwrap"):
        return False
    done = run_bounded(trial, Path("/"), dict(os.environ), 60, lambda: None)
    if done.code is None:  # No answer is no reason to run a change's code without it.
        raise PizarraError("bubblewrap did not end within 60 s when it was tried")
    return done.code == 0


def _root(site: RunSite) -> Path:
    """Where a run sees its checkout. Only from the repository's own place does `../money` lead there."""
    return site.repo if site.readable else _CHECKOUT


def _options(command: str, site: RunSite, path: list[str], entrance: Entrance) -> list[str]:
    path = [str(source / "bin") for source in site.lent.values()] + path
    command = site.with_vouched_paths(command)
    needed = toolchains.folders(command, path, toolchains.variables(downloads=site.installs))
    mounts, root = _toolchain_mounts(needed | set(site.readable), site), _root(site)
    if site.installs:
        mounts |= _mounts_to_build_in(site)
    settings = site.folder / run_env.SETTINGS
    mounts |= {_REPORTS.with_name(settings.name): ["--ro-bind", str(settings)], Path("/var/tmp"): ["--tmpfs"]}
    mounts |= {Path("/tmp"): ["--tmpfs"], Path("/dev"): ["--dev"], Path("/proc"): ["--proc"]}
    mounts |= {root: ["--bind", str(site.checkout)], _REPORTS: ["--bind", str(site.reports)]}
    mounts[_REPORTS.with_name(site.show.name)] = ["--bind", str(site.show)]
    mounts |= _home_mounts(site)
    mounts |= {target: ["--ro-bind", str(source)] for target, source in entrance.mounts.items()}
    if site.services:
        mounts[SERVICES] = ["--bind", str(site.services)]
    if site.history:
        mounts[HISTORY] = ["--ro-bind", str(site.history)]
    if site.builds and site.builds.is_relative_to(site.folder):
        mounts[BUILDS] = ["--bind", str(site.builds)]
    elif site.builds:
        mounts[BUILDS] = _overlay(site.builds)
    # An editable install points at the user's checkout, so the change is shown there too.
    mounts.setdefault(site.repo, ["--ro-bind", str(site.checkout)])
    for name, source in site.lent.items():
        aside = _LENT / name if root == site.repo else site.repo / name
        mounts[aside] = ["--ro-bind", str(source)]
        # Node's tools insist on writing caches inside node_modules.
        writes = Path(name).name == "node_modules"
        if writes and not _overlay(source):
            dependencies.link(site.checkout, name, source, aside)
        else:
            (site.checkout / name).mkdir(parents=True, exist_ok=True)
            mounts[root / name] = _overlay(source) if writes else ["--ro-bind", str(source)]
    words = [shutil.which("bwrap") or "bwrap", *_ISOLATION, "--info-fd", "9"]
    if site.network is True:
        words.append("--share-net")
    for target in sorted(mounts, key=lambda target: (len(target.parts), target)):
        words += [*mounts[target], str(target)]
    return [*words, "--remount-ro", "/", "--chdir", str(root)]


def _mounts_to_build_in(site: RunSite) -> dict[Path, list[str]]:
    """`setup` may write in the `readable` folders, and what it writes is thrown away."""
    mounts = {}
    for number, folder in enumerate(site.readable):
        if any(above in site.readable for above in folder.parents):
            continue
        if overlay := _overlay(folder.resolve()):
            mounts[folder] = overlay
        elif copy := readable.copy_to_build(site, folder, site.folder / f"readable-{number}"):
            mounts[folder] = ["--bind", str(copy)]
    return mounts


def _toolchain_mounts(needed: set[Path], site: RunSite) -> dict[Path, list[str]]:
    """Nothing inside the repository or the board, and no folder that would show a private one."""
    home = Path.home()
    around_private = set()
    for private in (home, site.board, site.repo, Path("/tmp"), Path("/var/tmp"), Path("/run")):
        around_private |= {private, *private.parents}
    around_private -= set(map(Path, toolchains.SYSTEM))
    visible = needed - around_private - {site.repo, site.board}
    not_inside = {*visible, site.repo, site.board}
    mounts = {}
    for folder in visible:
        if not not_inside.isdisjoint(folder.parents):
            continue
        if folder.is_symlink() and folder.is_file() and folder.resolve() in needed:
            # A program finds its installation by where it really is.
            mounts[folder] = ["--symlink", str(folder.resolve())]
        else:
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
        own = site.folder / "home"
        mounts = {_HOME / name: ["--ro-bind", str(path)] for name, path in homes.lend(site.home, own).items()}
        return mounts | {_HOME: ["--bind", str(own)]}
    mounts = {_HOME: ["--tmpfs"]}
    for name, path in homes.users_downloads().items():
        mounts[_HOME / name] = _overlay(path) or ["--ro-bind", str(path)]
    return mounts


def _overlay(source: Path) -> list[str]:
    """Writable, with the writes thrown away. Empty before bubblewrap 0.11, and on some file systems."""
    options = ["--overlay-src", str(source), "--tmp-overlay"]
    return options if works(*options, "/tmp") else []
