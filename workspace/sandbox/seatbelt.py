"""Confines a run on macOS, with the system's own `sandbox-exec`."""

import os
import tempfile
from functools import cache
from pathlib import Path

from schemas.errors import PizarraError
from workspace.process import run_bounded
from workspace.sandbox import grants
from workspace.sandbox.site import Launch, RunSite

PROGRAM = "/usr/bin/sandbox-exec"
_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java"),
    *("/Applications/Xcode.app", "/private/var/db/timezone", "/private/var/select"),
)
_ALWAYS = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow file-read* (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow system-socket (socket-domain AF_UNIX))"""
_NETWORK = """(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))"""
_TRUST = '(allow mach-lookup (global-name "com.apple.trustd.agent"))'


def launch(command: str, shell: list[str], site: RunSite, ports: tuple[int, ...]) -> Launch:
    env = grants.furnish(site)
    return Launch([*words(grants.of(command, site, env, ports), site.service_ports), *shell], env)


def words(granted: grants.Grants, service_ports: tuple[int, ...] = ()) -> list[str]:
    """Paths go in as parameters, so that no name can be read as a rule."""
    rules, values = [_ALWAYS], []
    for number, path in enumerate([*granted.readable, *granted.writable]):
        place = f'(subpath (param "P{number}"))'
        values += ["-D", f"P{number}={path}"]
        rules.append(f"(allow file-read* file-map-executable {place})")
        if path in granted.writable:
            rules.append(f"(allow file-write* network-bind network-inbound network-outbound {place})")
    rules += [f'(allow file-read* file-map-executable (subpath "{path}"))' for path in _SYSTEM]
    rules += [f'(allow network-outbound (remote tcp "localhost:{port}"))' for port in granted.ports]
    for port in service_ports:
        rules.append(f'(allow network-bind network-inbound (local tcp "localhost:{port}"))')
        rules.append(f'(allow network-outbound (remote tcp "localhost:{port}"))')
    if service_ports:
        rules.append("(allow ipc-sysv-shm ipc-sysv-sem)")  # For PostgreSQL.
    if granted.network:
        rules.append(_NETWORK)
    if granted.network or granted.ports:
        rules.append(_TRUST)
    return [PROGRAM, *values, "-p", "\n".join(rules)]


@cache
def works() -> bool:
    """It fails inside another sandbox, and a new macOS may refuse the rules, so it is tried."""
    if not os.access(PROGRAM, os.X_OK):
        return False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "own").mkdir()
        (folder / "private").touch()
        granted = grants.Grants([Path("/usr"), Path("/bin")], [folder / "own"], network=False, ports=[])
        trial = [*words(granted), "/bin/sh", "-c", "touch a && ! cat ../private && ! touch ../b"]
        done = run_bounded(trial, folder / "own", {"PATH": os.defpath}, 60, lambda: None)
    if done.code is None:
        raise PizarraError("sandbox-exec did not end within 60 s when it was tried")
    return done.code == 0
