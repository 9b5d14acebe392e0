"""Shows the granted places inside a network namespace, so that a client needs to know of no proxy."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from schemas.places import Place

SCRIPT = Path(__file__).with_name("listen.py")
# Far from the addresses and ports that tests choose for their own servers.
PROXY = Place("127.77.0.1", 29128)
_WEB_PORTS = (80, 443)


@dataclass(frozen=True)
class Layout:
    """`forwards` maps an address in the namespace to its place. `names` maps a name to its address there."""

    forwards: dict[Place, Place]
    names: dict[str, str]

    @property
    def hosts_file(self) -> str:
        lines = [f"127.0.0.1 localhost {socket.gethostname()}", "::1 localhost"]
        # Named hosts come first, since a resolver may stop at the first line that fits.
        lines[:0] = [f"{address} {name}" for name, address in self.names.items()]
        return "\n".join(lines) + "\n"


def layout(grants: Iterable[Place]) -> Layout:
    forwards: dict[Place, Place] = {}
    names: dict[str, str] = {}
    for grant in grants:
        if grant.is_pattern:
            continue
        if grant.is_localhost:
            hosts = ["127.0.0.1", "::1"]
        elif grant.address:
            hosts = [grant.host]
        else:
            hosts = [names.setdefault(grant.host, str(ip_address(PROXY.host) + 1 + len(names)))]
        for port in [grant.port] if grant.port else _WEB_PORTS:
            for host in hosts:
                forwards[Place(host, port)] = Place("localhost" if grant.is_localhost else grant.host, port)
    return Layout(forwards, names)


def python() -> list[str]:
    # Not a virtual environment's link, which may lie in the repository and so not be shown.
    return [str(Path(sys.executable).resolve()), "-I", "-S"]


def listeners(channel: socket.socket, addresses: list[Place]) -> dict[str, socket.socket]:
    """What the script at the other end of `channel` listens on, by address."""
    found = {}
    for address, descriptor in _received(channel):
        if address != "network":
            found[address] = socket.socket(fileno=descriptor)
            continue
        with os.fdopen(descriptor, "rb"):  # Closes it.
            missing = [str(one) for one in addresses if str(one) not in found]
            return found | _with_privileges(descriptor, missing)
    return found


def _with_privileges(network: int, addresses: list[str]) -> dict[str, socket.socket]:
    """A low port, or an address beyond loopback, takes rights that the sandbox must not have."""
    if not addresses:
        return {}
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    words = [*python(), str(SCRIPT), "--enter", str(network), str(theirs.fileno()), *addresses]
    passed = (network, theirs.fileno())
    with ours, theirs, subprocess.Popen(words, pass_fds=passed, stderr=subprocess.DEVNULL):
        theirs.close()
        return {address: socket.socket(fileno=descriptor) for address, descriptor in _received(ours)}


def _received(channel: socket.socket) -> Iterator[tuple[str, int]]:
    with suppress(OSError):
        while True:
            message, descriptors, _, _ = socket.recv_fds(channel, 100, 1, socket.MSG_CMSG_CLOEXEC)
            if not descriptors:
                return
            yield message.decode(errors="replace"), descriptors[0]
