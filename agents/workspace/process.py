"""Runs a command that cannot be trusted to end, to stay quiet, or to clean up after itself."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_HEAD_BYTES, _TAIL_BYTES = 100_000, 900_000
# Standard input is a lifeline: when Pizarra dies, in any way, the pipe closes and the whole group is killed.
_LIFELINE = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&-; exec "$@"'


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if it ran out of time.
    output: str
    seconds: float


def run_bounded(
    command: list[str], folder: Path, env: dict[str, str], limit_s: float, check_wanted: Callable[[], None]
) -> Finished:
    started = time.monotonic()
    output = _Output()
    with subprocess.Popen(
        ["/bin/sh", "-c", _LIFELINE, "sh", *command],
        cwd=folder,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdout
        pipe = process.stdout.fileno()
        try:
            while (code := process.poll()) is None and time.monotonic() - started < limit_s:
                check_wanted()
                if output.read(pipe, 0.1) == 0:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.1)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        # Bounded, because a process that left the group may hold the pipe and write for ever.
        for _ in range(32):
            if not output.read(pipe, 0):
                break
    return Finished(code, output.text(), round(time.monotonic() - started, 2))


class _Output:
    """Keeps the start and the end of a stream."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def read(self, pipe: int, wait_s: float) -> int | None:
        """The number of bytes read: 0 at the end of the stream, None if it was silent."""
        poll = select.poll()
        poll.register(pipe, select.POLLIN)
        if not poll.poll(wait_s * 1000):
            return None
        chunk = os.read(pipe, 1 << 20)
        self._kept += chunk
        if len(self._kept) > _HEAD_BYTES + 4 * _TAIL_BYTES:
            self._trim()
        return len(chunk)

    def text(self) -> str:
        self._trim()
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:_HEAD_BYTES] + gap + self._kept[_HEAD_BYTES:]).decode(errors="replace")

    def _trim(self) -> None:
        if (extra := len(self._kept) - _HEAD_BYTES - _TAIL_BYTES) > 0:
            del self._kept[_HEAD_BYTES : _HEAD_BYTES + extra]
            self._dropped += extra
