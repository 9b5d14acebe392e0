"""A run gets shared memory and semaphores of its own, and none of the machine's."""

import errno
import os
from contextlib import suppress

from workspace.sandbox.warden import kernel
from workspace.sandbox.warden.calls import PROCEED, Call

_SHM = "/dev/shm/"
_IPC_CREAT, _IPC_EXCL = 0o1000, 0o2000
# These take a place in the machine's table, where the others take an id.
_BY_INDEX = {"shmctl": (1, (13, 15)), "semctl": (2, (18, 20))}


def link_or_unlink(call: Call, folder: str) -> int:
    """What is in /dev/shm is kept in `folder`. The rest is up to Landlock."""
    first = 1 if call.name.endswith("at") else 0
    try:
        own = moved(call.text(first), folder)
    except OSError:
        return PROCEED
    if not own:
        return PROCEED
    if call.name.startswith("unlink"):
        os.unlink(own)
    elif new := moved(call.text(2 * first + 1), folder):
        os.link(own, new)
    else:
        raise kernel.error(errno.EXDEV)
    return 0


def moved(path: str, folder: str) -> str:
    name = path.removeprefix(_SHM)
    if not path.startswith(_SHM) or "/" in name or name in ("", ".", ".."):
        return ""
    return f"{folder}/{name}"


class SystemV:
    """The older kind, which PostgreSQL needs. The kernel sees no key of the run's, so none can clash."""

    def __init__(self) -> None:
        self._own: set[tuple[str, int]] = set()
        self._by_key: dict[tuple[str, int], int] = {}

    def handle(self, call: Call) -> int:
        kind = call.name[:3]
        if call.name.endswith("get"):
            return self._get(call, kind)
        if (kind, call.integer(0)) not in self._own:
            raise kernel.error(errno.EINVAL)
        if call.name in _BY_INDEX:
            place, refused = _BY_INDEX[call.name]
            command = call.integer(place) & 0xFF
            if command in refused:
                raise kernel.error(errno.EINVAL)
            if command == 0:  # It is removed, and its key is free again.
                gone = (kind, call.integer(0))
                self._by_key = {key: one for key, one in self._by_key.items() if (key[0], one) != gone}
        return PROCEED

    def remove_all(self) -> None:
        for kind, number in self._own:
            with suppress(OSError):
                kernel.call(f"{kind}ctl", number, 0, 0)

    def _get(self, call: Call, kind: str) -> int:
        key, flags = call.integer(0), call.integer(2)
        if key and (kind, key) in self._by_key:
            if flags & _IPC_CREAT and flags & _IPC_EXCL:
                raise kernel.error(errno.EEXIST)
            return self._by_key[kind, key]
        if key and not flags & _IPC_CREAT:
            raise kernel.error(errno.ENOENT)
        number = kernel.call(call.name, 0, call.arguments[1], flags)
        self._own.add((kind, number))
        self._by_key[kind, key] = number
        return number
