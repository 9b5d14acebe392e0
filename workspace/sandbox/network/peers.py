"""Who is at the other end of a loopback connection. A port is open to every user of the machine."""

import os
import socket
import sys
from pathlib import Path

_MAPPED = bytes(10) + b"\xff\xff"


def is_this_user(peer: tuple[str, int], own: tuple[str, int]) -> bool:
    """True also where the system does not say."""
    if sys.platform != "linux":
        return True
    # A table is read in pieces, so a row can be missed while others come and go.
    for name, prefix in [("tcp", b""), ("tcp6", _MAPPED)] * 3:
        table, ends = Path("/proc/net", name), [_as_listed(peer, prefix), _as_listed(own, prefix)]
        if not table.exists():
            continue
        with table.open() as rows:
            for row in map(str.split, rows):
                # A socket that was closed has no inode, and is listed as root's.
                if row[1:3] == ends and row[9] != "0":
                    return int(row[7]) == os.geteuid()
    return False


def _as_listed(end: tuple[str, int], prefix: bytes) -> str:
    words = memoryview(prefix + socket.inet_aton(end[0])).cast("I")
    return "".join(f"{word:08X}" for word in words) + f":{end[1]:04X}"
