"""Ties a process to the one that starts it: how it is started, shows that it lives, and ends with it."""

import mmap
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

_BEAT_BYTES = 8


class SharedBeat:
    """A heartbeat in memory that two processes share. It has a file, so that it can outlast an exec."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._memory = mmap.mmap(descriptor, _BEAT_BYTES)

    @classmethod
    def new(cls) -> "SharedBeat":
        if hasattr(os, "memfd_create"):  # On no disk, so that a slow or a full one holds up no beat.
            descriptor = os.memfd_create("heartbeat")
            os.ftruncate(descriptor, _BEAT_BYTES)
            return cls(descriptor)
        with tempfile.TemporaryFile(buffering=0) as file:
            file.write(bytes(_BEAT_BYTES))
            return cls(os.dup(file.fileno()))

    def beat(self) -> None:
        self._memory[:] = time.monotonic_ns().to_bytes(_BEAT_BYTES)

    def clear(self) -> None:
        self._memory[:] = bytes(_BEAT_BYTES)

    def last(self) -> int:
        """0 until the first beat."""
        return int.from_bytes(self._memory[:])


def module_command(module: str) -> list[str]:
    """The command that runs one of our modules. Its arguments follow."""
    # -P and our own root first: a user's `agents` or `schemas` package must not be imported for ours.
    root = str(Path(__file__).parents[1])
    start = f"import sys, runpy; sys.path.insert(0, {root!r}); runpy.run_module({module!r}, None, '__main__')"
    return [sys.executable, "-P", "-c", start]


def exit_with(lifeline: int) -> None:
    """Ends this process when the pipe's other end closes, which the death of its holder does."""

    def wait() -> None:
        while os.read(lifeline, 1):
            pass
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
