"""A system call that waits for the warden's answer.

Another thread of the caller can change what an argument points to. So the warden copies it, and makes the
call itself. It lets the caller `PROCEED` only on the strength of plain numbers, or when Landlock has the
last word."""

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import suppress

from workspace.sandbox.warden import kernel, processes

PROCEED = -1
_RECEIVE, _SEND, _IS_WAITING, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_SET_FLAGS = 0x40082104
_PAGE = _PATH_MAX = 4096
_NAMES = {number: name for name, number in kernel.NUMBERS.items()}


def hand_over_directly(listener: int) -> None:
    """The caller and the warden take turns on one processor, which is much quicker. From Linux 6.6."""
    with suppress(OSError):
        kernel.call("ioctl", listener, _SET_FLAGS, 1)


class Call:
    def __init__(self, listener: int) -> None:
        """Raises OSError if the caller has gone in the meantime."""
        notice = fcntl.ioctl(listener, _RECEIVE, bytes(80))
        ticket, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
        self._listener = listener
        self._ticket: int = ticket
        self._held: list[int] = []
        self.thread: int = thread
        self.name = _NAMES[number]
        self.arguments: list[int] = arguments

    def integer(self, index: int) -> int:
        return ctypes.c_int(self.arguments[index]).value

    def memory(self, address: int, size: int) -> bytes:
        copy = ctypes.create_string_buffer(size)
        here, there = struct.pack("PN", ctypes.addressof(copy), size), struct.pack("PN", address, size)
        if kernel.call("process_vm_readv", self.thread, here, 1, there, 1) != size:
            raise kernel.error(errno.EFAULT)
        return copy.raw

    def text(self, index: int) -> str:
        address, found = self.arguments[index], b""
        while b"\0" not in found:
            if len(found) >= _PATH_MAX:
                raise kernel.error(errno.ENAMETOOLONG)
            start = address + len(found)
            found += self.memory(start, _PAGE - start % _PAGE)  # The next page may not be mapped.
        return os.fsdecode(found.partition(b"\0")[0])

    def descriptor(self, number: int) -> int:
        """Our copy of one of the caller's, until the answer."""
        process = self.hold(os.pidfd_open(processes.status(self.thread, b"Tgid")))
        copy = self.hold(kernel.call("pidfd_getfd", process, number))
        # Until it is answered, the caller's id cannot have passed to another process.
        kernel.call("ioctl", self._listener, _IS_WAITING, struct.pack("Q", self._ticket))
        return copy

    def locate(self, path: str, folder: int = kernel.AT_FDCWD, *, follow: bool = True) -> int:
        """A handle on what the caller means by `path`, until the answer."""
        if path.startswith(("/proc/", "/dev/fd/")):
            process = f"/proc/{processes.status(self.thread, b'Tgid')}/"
            thread = f"{process}task/{self.thread}/"
            aliases = {"/proc/self/": process, "/proc/thread-self/": thread, "/dev/fd/": f"{process}fd/"}
            for alias, meant in aliases.items():
                if path.startswith(alias):
                    path = meant + path.removeprefix(alias)
        start = None
        if folder == kernel.AT_FDCWD:
            start = self.hold(os.open(f"/proc/{self.thread}/cwd", os.O_PATH))
        elif not path.startswith("/"):
            start = self.descriptor(folder)
        return self.hold(os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW), dir_fd=start))

    def hold(self, descriptor: int) -> int:
        self._held.append(descriptor)
        return descriptor

    def give(self, descriptor: int, flags: int) -> int:
        """The number under which the caller now has it."""
        request = struct.pack("QIIII", self._ticket, 0, self.hold(descriptor), 0, flags & os.O_CLOEXEC)
        return kernel.call("ioctl", self._listener, _ADD_DESCRIPTOR, request)

    def answer(self, result: int, error: int = 0) -> None:
        while self._held:  # First, or a socket that the caller closes would linger.
            os.close(self._held.pop())
        response = struct.pack("QqiI", self._ticket, max(result, 0), -error, result == PROCEED)
        with suppress(OSError):  # It was killed.
            fcntl.ioctl(self._listener, _SEND, response)
