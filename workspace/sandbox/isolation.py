"""Chooses how a command is confined, and runs it."""

import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from schemas.config import SandboxMode
from schemas.errors import PizarraError
from workspace.process import Finished
from workspace.sandbox import bare, bubblewrap, landlock, limits, seatbelt
from workspace.sandbox.site import Launch, RunSite

if TYPE_CHECKING:
    from workspace.sandbox.network.gateway import Gateway

Way = Literal["bubblewrap", "landlock", "seatbelt", "none"]
_DESCRIPTIONS = {
    "bubblewrap": "bubblewrap",
    "landlock": "Landlock (bubblewrap is missing or cannot run)",
    "seatbelt": "Seatbelt",
    "none": "none (turned off): tests get a scrubbed environment, but can reach your files and the network",
}
_SHARED_TMP = re.compile(r"(?<![\w./-])(/private)?(/var)?/tmp\b")
_DENIED = re.compile(r"(?i)permission denied|operation not permitted|EACCES|EPERM|AccessDenied")
_CLOSED_TMP = (
    "\nPizarra's sandbox: without bubblewrap, a run cannot use /tmp or /var/tmp by name. "
    "Use the folder in $TMPDIR or, on Linux, make bubblewrap work: `pizarra doctor` says how.\n"
)


def way(mode: SandboxMode) -> Way:
    """Only "off" leads to "none"."""
    if mode == "off":
        return "none"
    if bubblewrap.works():
        return "bubblewrap"
    if landlock.works():
        return "landlock"
    if seatbelt.works():
        return "seatbelt"
    cause = (
        "bubblewrap is not installed or cannot run, and Landlock needs Linux 6.2 or later and a container, "
        "if any, that allows it. Install bubblewrap (`sudo apt install bubblewrap`)"
    )
    if sys.platform == "darwin":
        cause = f"{seatbelt.PROGRAM} failed. Start Pizarra outside any other sandbox"
    raise PizarraError(
        f'no sandbox works here: {cause}, or set sandbox = "off" in config.toml to let a model\'s code run '
        "with all your rights"
    )


def is_sandboxed(mode: SandboxMode) -> bool:
    return way(mode) != "none"


def describe(mode: SandboxMode) -> str:
    return _DESCRIPTIONS[way(mode)]


def run(
    command: str, site: RunSite, mode: SandboxMode, limit_s: float, check: Callable[[], None]
) -> Finished:
    site.reports.mkdir(exist_ok=True)
    site.show.mkdir(exist_ok=True)
    shell = ["/bin/sh", "-c", command]
    if site.project:
        # The shell goes there, so that a change that removes the folder is a failed run like any other.
        shell = ["/bin/sh", "-c", 'cd "./$1" || exit 127; shift; exec "$@"', "sh", site.project, *shell]
    chosen = way(mode)
    if chosen == "none":
        return limits.run(bare.launch(command, shell, site), site, limit_s, check)
    done = _run_confined(chosen, command, shell, site, limit_s, check)
    if chosen != "bubblewrap" and done.code and _was_denied_tmp(done.output, site):
        return replace(done, output=done.output + _CLOSED_TMP)
    return done


def _was_denied_tmp(output: str, site: RunSite) -> bool:
    for line in filter(_DENIED.search, output.splitlines()):
        for elsewhere in (site.board, site.repo, Path.home()):  # These may lie in /tmp themselves.
            line = line.replace(f"{elsewhere}/", "")
        if _SHARED_TMP.search(line):
            return True
    return False


def _run_confined(
    chosen: Way, command: str, shell: list[str], site: RunSite, limit_s: float, check: Callable[[], None]
) -> Finished:
    if not site.needs_gateway:
        return limits.run(_confined(chosen, command, shell, site, None), site, limit_s, check)
    # Most runs have no grant, and should not wait for these imports.
    from workspace.sandbox.network.gateway import Gateway

    with ExitStack() as cleanup:
        gateway = Gateway(site, cleanup)
        launch = _confined(chosen, command, shell, site, gateway)
        site = replace(site, variables=site.variables | gateway.variables(launch.env | site.variables))
        done = limits.run(launch, site, limit_s, check)
    return gateway.report(done)


def _confined(
    chosen: Way, command: str, shell: list[str], site: RunSite, gateway: "Gateway | None"
) -> Launch:
    if chosen == "bubblewrap":
        entrance = gateway.listen_inside() if gateway else None
        return bubblewrap.launch(command, limits.once_mounted(shell), site, entrance)
    ports: tuple[int, ...] = ()
    if gateway:
        ports = (gateway.listen_on_loopback(), *gateway.local_ports)
    if chosen == "landlock":
        return landlock.launch(command, shell, site, ports)
    return seatbelt.launch(command, shell, site, ports)
