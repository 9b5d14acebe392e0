"""Opens for a run what no Landlock rule can name: its own part of /proc, and its own terminals.

Whatever is not served here proceeds, and Landlock decides."""

import errno
import os
import stat

from workspace.sandbox.warden import kernel, processes, shared_memory
from workspace.sandbox.warden.calls import PROCEED, Call
from workspace.sandbox.warden.orders import Orders

_LINKS = {"/etc/mtab": "/proc/self/mounts", "/proc/mounts": "/proc/self/mounts"}


def open_file(call: Call, orders: Orders) -> int:
    first = 1 if call.name == "openat" else 0
    folder, flags = call.integer(0) if first else kernel.AT_FDCWD, call.integer(first + 1)
    try:
        path = call.text(first)
        if folder != kernel.AT_FDCWD and not path.startswith("/"):
            path = os.readlink(f"/proc/{call.thread}/fd/{folder}") + f"/{path}"
    except OSError:
        return PROCEED
    only_reads = flags & (os.O_ACCMODE | os.O_PATH) == os.O_RDONLY
    if path in orders["blanks"] or (only_reads and _is_a_hidden_setting(path, orders)):
        return call.give(os.open(os.devnull, os.O_RDONLY), flags)
    if own := shared_memory.moved(path, orders["shared_memory"]):
        return call.give(os.open(own, flags | os.O_NOFOLLOW, 0o600), flags)
    path = _LINKS.get(path, path)
    if path.startswith("/proc/") and only_reads:
        return _in_proc(call, path.replace("/proc/net/", "/proc/self/net/"), flags)
    return PROCEED


def open_terminal(call: Call) -> int:
    """The other end of one that the caller holds. A rule for /dev/pts would open the user's too."""
    flags = call.integer(2)
    other_end = kernel.call("ioctl", call.descriptor(call.integer(0)), call.integer(1), flags | os.O_NOCTTY)
    return call.give(other_end, flags)


def _is_a_hidden_setting(path: str, orders: Orders) -> bool:
    """git and uv stop at a file of theirs in /etc that they may not read, so it reads as empty."""
    if not path.startswith("/etc/"):
        return False
    real = os.path.realpath(path)
    if any(f"{real}/".startswith(f"{granted}/") for granted in orders["readable"] + orders["writable"]):
        return False
    if not real.startswith("/etc/") or not os.path.isfile(real):
        return False
    return bool(os.stat(real).st_mode & stat.S_IROTH)


def _in_proc(call: Call, path: str, flags: int) -> int:
    """All but other processes, whose command lines may hold passwords."""
    handle = f"/proc/self/fd/{call.locate(path)}"
    parts = os.readlink(handle).split("/")
    if len(parts) < 3 or parts[:2] != ["", "proc"]:
        return PROCEED
    if parts[2].isdigit() and not processes.is_own(int(parts[2])):
        raise kernel.error(errno.ENOENT)
    return call.give(os.open(handle, flags & os.O_DIRECTORY), flags)
