"""Chooses how a command is confined, and runs it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from schemas.config import SandboxMode
from schemas.errors import PizarraError
from workspace.process import Finished
from workspace.sandbox import bare, bubblewrap, limits
from workspace.sandbox.site import RunSite


def is_sandboxed(mode: SandboxMode) -> bool:
    if mode == "required" and not bubblewrap.works():
        raise PizarraError('sandbox = "required", but bubblewrap is not installed or cannot run here')
    return mode != "off" and bubblewrap.works()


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
    if is_sandboxed(mode) and site.needs_gateway:
        # Most runs have no grant, and should not wait for these imports.
        from workspace.sandbox.network.gateway import Gateway

        with ExitStack() as cleanup:
            gateway = Gateway(site, cleanup)
            launch = bubblewrap.launch(command, limits.once_mounted(shell), site, gateway.listen_inside())
            site = replace(site, variables=site.variables | gateway.variables)
            done = limits.run(launch, site, limit_s, check)
        return gateway.report(done)
    if is_sandboxed(mode):
        launch = bubblewrap.launch(command, limits.once_mounted(shell), site)
    else:
        launch = bare.launch(command, shell, site)
    return limits.run(launch, site, limit_s, check)
