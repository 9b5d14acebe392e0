"""A run may connect to the servers that it started itself, and to the ports that it was granted."""

import errno
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workspace.sandbox.warden import attributes, kernel
from workspace.sandbox.warden.calls import Call

_MAX_ADDRESS = 128
_INTERNET = (socket.AF_INET, socket.AF_INET6)
_MAPPED = bytes(10) + b"\xff\xff"
_LOOPBACK_4, _LOOPBACK_6 = b"\x7f\0\0\1", bytes(15) + b"\1"
_LISTENING = "0A"


class Sockets:
    def __init__(self, folders: list[str], ports: list[int], *, network: bool) -> None:
        self._folders, self._ports, self._network = folders, ports, network
        self._servers: set[int] = set()  # By inode.
        self._abstract: dict[bytes, int] = {}

    def listen(self, call: Call) -> int:
        with _socket_of(call) as server:
            inode = os.fstat(server.fileno()).st_ino
            if server.family in _INTERNET and not self._network:
                _keep_to_loopback(server)
            elif server.family == socket.AF_UNIX and isinstance(name := server.getsockname(), bytes):
                self._abstract[name] = inode
            self._servers.add(inode)
            return kernel.call("listen", server.fileno(), call.integer(1))

    def connect(self, call: Call) -> int:
        if not 2 <= call.integer(2) <= _MAX_ADDRESS:
            raise kernel.error(errno.EINVAL)
        address = call.memory(call.arguments[1], call.integer(2))
        with _socket_of(call) as client:
            if client.family == socket.AF_UNIX:
                address = address[:2] + self._unix_name(call, address[2:])
            elif not self._network:
                self._require_open(address)
                _keep_to_loopback(client)
            return kernel.call("connect", client.fileno(), address, len(address))

    def _unix_name(self, call: Call, name: bytes) -> bytes:
        if not name.startswith(b"\0"):
            handle = call.locate(os.fsdecode(name.partition(b"\0")[0]))
            return attributes.within(handle, self._folders)
        if name in self._abstract:  # Once that server has closed, anyone may take its name.
            with open("/proc/net/unix", "rb") as table:
                if any(row.split()[6:7] == [b"%d" % self._abstract[name]] for row in table):
                    return name
        raise kernel.error(errno.ECONNREFUSED)

    def _require_open(self, address: bytes) -> None:
        family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4], "big")
        if family not in _INTERNET or len(address) < (16 if family == socket.AF_INET else 24):
            raise kernel.error(errno.EAFNOSUPPORT)
        host = address[4:8] if family == socket.AF_INET else address[8:24].removeprefix(_MAPPED)
        if not any(host):
            host = _LOOPBACK_4 if len(host) == 4 else _LOOPBACK_6
        if host != _LOOPBACK_6 and not (len(host) == 4 and host[0] == 127):
            raise kernel.error(errno.ENETUNREACH)
        if port in self._ports and host in (_LOOPBACK_4, _LOOPBACK_6):
            return
        servers = _servers_at(host, port)
        if not servers or not servers <= self._servers:
            raise kernel.error(errno.ECONNREFUSED)


@contextmanager
def _socket_of(call: Call) -> Iterator[socket.socket]:
    copy = socket.socket(fileno=call.descriptor(call.integer(0)))
    try:
        yield copy
    finally:
        copy.detach()


def _keep_to_loopback(one: socket.socket) -> None:
    """Whatever address it is bound to. Only a privileged process can undo this."""
    if one.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).rstrip(b"\0") != b"lo":
        one.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def _servers_at(host: bytes, port: int) -> set[int]:
    """The inodes of all the machine's sockets that might take this connection."""
    found = set()
    for name in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{name}") as table:
            next(table)
            for row in map(str.split, table):
                if row[3] != _LISTENING:
                    break  # Those come first.
                words, _, its_port = row[1].partition(":")
                parts = [struct.pack("I", int(words[at : at + 8], 16)) for at in range(0, len(words), 8)]
                its_host = b"".join(parts).removeprefix(_MAPPED)
                if int(its_port, 16) == port and (its_host == host or not any(its_host)):
                    found.add(int(row[9]))
    return found
