"""Landlock leaves modes, owners and times alone. A run may change them only where it may write."""

import errno
import os
import struct

from workspace.sandbox.warden import kernel
from workspace.sandbox.warden.calls import Call

_AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = 0x100, 0x1000
_FLAGS_AT = {"fchownat": 4, "utimensat": 3}


def change(call: Call, folders: list[str]) -> int:
    handle, first = _target(call)
    path = within(handle, folders)
    if "chmod" in call.name:
        return kernel.call("fchmodat", kernel.AT_FDCWD, path, call.arguments[first])
    if "chown" in call.name:
        return kernel.call("fchownat", kernel.AT_FDCWD, path, *call.arguments[first : first + 2])
    return kernel.call("utimensat", kernel.AT_FDCWD, path, _times(call, call.arguments[first]))


def within(handle: int, folders: list[str]) -> bytes:
    """A path that leads to this very file, whatever is renamed meanwhile."""
    path = f"/proc/self/fd/{handle}"
    real = os.readlink(path) + "/"
    if not any(real.startswith(f"{folder}/") for folder in folders):
        raise kernel.error(errno.EACCES)
    return path.encode()


def _target(call: Call) -> tuple[int, int]:
    """The file, and the place of the first argument after those that name it."""
    if call.name in ("fchmod", "fchown"):
        return call.descriptor(call.integer(0)), 1
    if not call.name.endswith("at"):
        return call.locate(call.text(0), follow=call.name != "lchown"), 1
    folder, flags = call.integer(0), 0
    if call.name in _FLAGS_AT:
        flags = call.integer(_FLAGS_AT[call.name])
    if not call.arguments[1] or (flags & _AT_EMPTY_PATH and not call.text(1)):
        return call.descriptor(folder), 2
    return call.locate(call.text(1), folder, follow=not flags & _AT_SYMLINK_NOFOLLOW), 2


def _times(call: Call, address: int) -> bytes | int:
    """In seconds and nanoseconds. None given means now."""
    if not address:
        return 0
    if call.name == "utimensat":
        return call.memory(address, 32)
    if call.name == "utime":
        read, written = struct.unpack("2q", call.memory(address, 16))
        return struct.pack("4q", read, 0, written, 0)
    read, read_us, written, written_us = struct.unpack("4q", call.memory(address, 32))
    return struct.pack("4q", read, read_us % 10**6 * 1000, written, written_us % 10**6 * 1000)
