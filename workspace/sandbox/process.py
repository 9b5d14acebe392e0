"""Runs a command that cannot be trusted to end, to stay quiet, or to clean up after itself."""

import os
import select
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from blackboard.clock import awake

_HEAD_BYTES, _TAIL_BYTES = 100_000, 900_000
# Standard input is a lifeline: when Pizarra dies, in any way, the pipe closes and the whole group is killed.
_LIFELINE = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec 3<&-; exec "$@"'


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if it ran out of time.
    output: str
    seconds: float

    @property
    def death(self) -> str:
        """Names the signal that ended it, if one did. A shell, like bubblewrap, reports that as 128 + N."""
        code = self.code or 0
        try:
            ended_by = signal.Signals(-code if code < 0 else code - 128)
        except ValueError:
            return ""
        cause = signal.strsignal(ended_by)
        if ended_by == signal.SIGKILL:
            cause = "sent by another process, or by the system when memory runs out"
        if code < 0:
            return f"died of {ended_by.name} ({cause})"
        return f"ended with exit code {code}, which stands for {ended_by.name} ({cause})"


def run_bounded(
    command: list[str], folder: Path, env: dict[str, str], limit_s: float, check_wanted: Callable[[], None]
) -> Finished:
    started = awake()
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
        os.set_blocking(pipe, False)
        ended = _closes_at_exit(process)
        events = select.poll()
        for descriptor in (pipe, ended):
            events.register(descriptor, select.POLLIN)
        try:
            while (code := process.returncode) is None and awake() - started < limit_s:
                check_wanted()
                if pipe in dict(events.poll(100)) and not output.read(pipe):
                    events.unregister(pipe)
        finally:
            os.close(ended)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        # Bounded, because a process that left the group may hold the pipe and write for ever.
        for _ in range(32):
            if not output.read(pipe):
                break
    return Finished(code, output.text(), round(awake() - started, 2))


def _closes_at_exit(process: subprocess.Popen[bytes]) -> int:
    """A pipe to wait on. The output's own end says nothing: a child may keep it open, or close it early."""
    reader, writer = os.pipe()

    def wait() -> None:
        process.wait()
        os.close(writer)

    threading.Thread(target=wait, daemon=True).start()
    return reader


class _Output:
    """Keeps the start and the end of a stream."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def read(self, pipe: int) -> int:
        """The number of bytes that were there to read."""
        try:
            chunk = os.read(pipe, 1 << 16)
        except BlockingIOError:
            return 0
        self._kept += chunk
        if len(self._kept) > _HEAD_BYTES + 4 * _TAIL_BYTES:
            self._trim()
        return len(chunk)

    def text(self) -> str:
        self._trim()
        # The ellipses let the redaction find a value that the gap cuts in two.
        gap = f"...\n[{self._dropped:,} bytes left out]\n...".encode() if self._dropped else b""
        return (self._kept[:_HEAD_BYTES] + gap + self._kept[_HEAD_BYTES:]).decode(errors="replace")

    def _trim(self) -> None:
        if (extra := len(self._kept) - _HEAD_BYTES - _TAIL_BYTES) > 0:
            del self._kept[_HEAD_BYTES : _HEAD_BYTES + extra]
            self._dropped += extra
