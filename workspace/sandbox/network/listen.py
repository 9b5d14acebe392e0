"""A script that listens in a sandbox's own network, hands the sockets to the gateway, and ends.

So nothing of ours runs beside the command. It needs only the standard library.

    listen.py SOCKET HOST:PORT...                          inside the sandbox, before its command
    listen.py --enter NETWORK_FD SOCKET_FD HOST:PORT...    outside, for what takes privileges
"""

import os
import socket
import sys
from contextlib import suppress

_NS_GET_USERNS, _SIOCSIFADDR, _IP_FREEBIND = 0xB701, 0x8916, 15


def main(words: list[str]) -> None:
    if words[0] == "--enter":
        _enter(int(words[1]))
        _hand_over(socket.socket(fileno=int(words[2])), words[3:], privileged=True)
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        channel.connect(words[0])
        _hand_over(channel, words[1:], privileged=False)
        socket.send_fds(channel, [b"network"], [os.open("/proc/self/ns/net", os.O_RDONLY)])
        if not channel.recv(1):
            sys.exit("Pizarra's sandbox: the way to the granted places could not be opened")


def _hand_over(channel: socket.socket, addresses: list[str], *, privileged: bool) -> None:
    for number, address in enumerate(addresses):
        host, _, port = address.rpartition(":")
        host = host.strip("[]")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with suppress(OSError), socket.socket(family) as listener:
            if privileged and not host.startswith("127.") and host != "::1":
                _add_address(family, host, number)
                listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)  # An IPv6 address takes a moment.
            listener.bind((host, int(port)))
            listener.listen(1024)
            socket.send_fds(channel, [address.encode()], [listener.fileno()])


def _enter(network: int) -> None:
    """Whoever made a user namespace has every right in it, and none more outside."""
    import ctypes
    import fcntl

    libc = ctypes.CDLL(None)
    libc.setns(fcntl.ioctl(network, _NS_GET_USERNS), 0)  # It fails if that is our own already.
    if libc.setns(network, 0):
        sys.exit(1)


def _add_address(family: socket.AddressFamily, host: str, number: int) -> None:
    import fcntl
    import struct

    packed = socket.inet_pton(family, host)
    if family == socket.AF_INET:
        request = struct.pack("16sH2x4s16x", f"lo:{number}".encode(), family, packed)
    else:
        request = struct.pack("16sIi", packed, 128, socket.if_nametoindex("lo"))
    with socket.socket(family) as control, suppress(FileExistsError):
        fcntl.ioctl(control, _SIOCSIFADDR, request)


if __name__ == "__main__":
    main(sys.argv[1:])
