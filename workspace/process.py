"""Runs a program within limits. It ends when it is no longer wanted, and when this process dies.

`capture` is for a program whose output is data, such as git. `run_bounded` is for a command that cannot be
trusted to end, to stay quiet, or to clean up after itself."""

import os
import selectors
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, CompletedProcess, Popen
from typing import IO, Literal, Protocol

from blackboard.clock import awake
from text.images import Image

MAX_OUTPUT_BYTES = 2_000_000_000
_ERROR_BYTES = 10_000
_HEAD_BYTES, _TAIL_BYTES = 100_000, 900_000
_CHUNK_BYTES = 1 << 16
_LAST_CHUNKS = 32
_LOOK_S = 0.1
# Standard input is a lifeline: when Pizarra dies, in any way, the pipe closes and the whole group is killed.
_LIFELINE = 'exec 3<&0 </dev/null; (read _ <&3; kill -9 0) >/dev/null 2>&1 8>&- & exec 3<&-; exec "$@"'
# A watch's line arrives in place of standard error, because a shell can name only descriptors below 10.
_AWAIT_WATCH = "exec 8>&2 2>&1; read _ <&8 || exit; "
# Each line lists the groups that are running. Its input closes when we die, in any way. Git then gets a
# second to finish, and one more to remove its locks.
_WATCHER = """
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit
sleep 1; kill -TERM $groups; sleep 1; kill -KILL $groups
"""

# The stage at which a run ended, if that was before its command.
Unready = Literal["", "services", "prepare"]

_check_wanted: ContextVar[Callable[[], None]] = ContextVar("check_wanted", default=lambda: None)
_Readers = dict[IO[bytes], Callable[[bytes], None]]


class OverLimit(Exception):
    """The program was stopped; the message names the limit."""


class Watch(Protocol):
    """Measures a command. `look` and `end` say which limit it has passed, if any."""

    # The command starts once it has read a line from this socket, and keeps it as descriptor 8.
    line: int

    def begin(self, pid: int) -> None: ...

    def look(self) -> str: ...

    def end(self) -> str: ...


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if it ran out of time.
    output: str
    seconds: float
    overrun: str = ""  # The limit that it passed. Its code is then that of a killed program.
    # The places, as HOST:PORT, that a run with a list of them was allowed and refused.
    reached: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    # What a run put in $PIZARRA_SHOW, and a line with the cause for each thing there that cannot be shown.
    images: tuple[Image, ...] = ()
    left_out: tuple[str, ...] = ()
    unready: Unready = ""

    @property
    def death(self) -> str:
        """Names the signal that ended it, if one did. A shell, like bubblewrap, reports that as 128 + N."""
        if self.overrun:
            return f"was stopped: {self.overrun}"
        if not self.code:
            return ""
        try:
            ended_by = signal.Signals(-self.code if self.code < 0 else self.code - 128)
        except ValueError:
            return ""
        cause = signal.strsignal(ended_by)
        if ended_by == signal.SIGKILL:
            cause = "sent by another process, or by the system when memory runs out"
        if self.code < 0:
            return f"died of {ended_by.name} ({cause})"
        return f"ended with exit code {self.code}, which stands for {ended_by.name} ({cause})"


@contextmanager
def ending_with(check_wanted: Callable[[], None]) -> Iterator[None]:
    """Within this, a captured program is stopped as soon as `check_wanted` raises."""
    token = _check_wanted.set(check_wanted)
    try:
        yield
    finally:
        _check_wanted.reset(token)


def capture(command: list[str], stdin: bytes, env: dict[str, str], limit_s: float) -> CompletedProcess[bytes]:
    """All of the output, and the end of the errors."""
    output, errors = BytesIO(), bytearray()

    def keep_output(chunk: bytes) -> None:
        output.write(chunk)
        if output.tell() > MAX_OUTPUT_BYTES:
            raise OverLimit(f"it wrote more than {MAX_OUTPUT_BYTES // 10**6:,} MB")

    def keep_errors(chunk: bytes) -> None:
        errors.extend(chunk)
        del errors[:-_ERROR_BYTES]

    # Its own session: a signal to ours must not stop git while it holds a lock in the user's repository.
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, start_new_session=True) as process:
        assert process.stdout and process.stderr
        readers: _Readers = {process.stdout: keep_output, process.stderr: keep_errors}
        try:
            with _watcher.over(process.pid):
                if _follow(process, stdin, readers, limit_s, _check_wanted.get()) is None:
                    raise OverLimit(f"it did not end within {limit_s:g} s")
        except BaseException:
            _stop_gently(process)
            raise
        _read_the_rest(readers)
    return CompletedProcess(command, process.returncode, output.getvalue(), bytes(errors))


def run_utility(*command: str, limit_s: float) -> bytes:
    """The output of one of the system's own programs. Raises OSError if it fails."""
    try:
        done = capture(list(command), b"", _system_env(), limit_s)
    except OverLimit as error:
        raise OSError(f"{command[0]} was stopped: {error}") from None
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace"))
    return done.stdout


def run_bounded(
    command: list[str],
    folder: Path,
    env: dict[str, str],
    limit_s: float,
    check_wanted: Callable[[], None],
    watch: Watch | None = None,
) -> Finished:
    """The start and the end of what it says. Whatever it leaves running in its group is killed."""
    started, output = awake(), _Excerpt()
    script, errors, overrun = _LIFELINE, STDOUT, ""
    if watch:
        script, errors = _AWAIT_WATCH + _LIFELINE, watch.line

    def look() -> None:
        check_wanted()
        if watch and (passed := watch.look()):
            raise OverLimit(passed)

    tied = ["/bin/sh", "-c", script, "sh", *command]
    with Popen(
        tied, cwd=folder, env=env, stdin=PIPE, stdout=PIPE, stderr=errors, start_new_session=True
    ) as process:
        assert process.stdout
        readers: _Readers = {process.stdout: output.add}
        try:
            if watch:
                watch.begin(process.pid)
            code = _follow(process, None, readers, limit_s, look)
        except OverLimit as error:
            overrun = str(error)
        finally:
            _signal_group(process, signal.SIGKILL)
            if watch:
                at_the_end = watch.end()
                overrun = overrun or at_the_end
        _read_the_rest(readers)
    if overrun:
        code = 128 + signal.SIGKILL
    return Finished(code, output.text(), round(awake() - started, 2), overrun)


def _follow(
    process: Popen[bytes],
    stdin: bytes | None,
    readers: _Readers,
    limit_s: float,
    check_wanted: Callable[[], None],
) -> int | None:
    """Feeds and reads a program until it exits. Its exit code, or None if its time runs out.

    Without `stdin`, its input is left open."""
    assert process.stdin
    unsent = memoryview(stdin or b"")
    started = looked = awake()
    with selectors.PollSelector() as pipes, _readable_at_exit(process) as exit_event:
        pipes.register(exit_event, selectors.EVENT_READ)
        for pipe, keep in readers.items():
            os.set_blocking(pipe.fileno(), False)
            pipes.register(pipe, selectors.EVENT_READ, keep)
        if stdin is not None:
            os.set_blocking(process.stdin.fileno(), False)
            pipes.register(process.stdin, selectors.EVENT_WRITE)
        while process.poll() is None:
            if awake() - looked >= _LOOK_S:
                looked = awake()
                check_wanted()
            if awake() - started >= limit_s:
                return None
            for key, _ in pipes.select(_LOOK_S):
                if key.fileobj is process.stdin:
                    unsent = _send(key.fd, unsent)
                    if not unsent:
                        pipes.unregister(process.stdin)
                        process.stdin.close()
                elif key.fd == exit_event:
                    process.wait()
                elif chunk := os.read(key.fd, _CHUNK_BYTES):
                    key.data(chunk)
                else:
                    pipes.unregister(key.fileobj)
    return process.returncode


@contextmanager
def _readable_at_exit(process: Popen[bytes]) -> Iterator[int]:
    """The output's own end says nothing: a child may keep it open, or close it early."""
    try:
        descriptor = os.pidfd_open(process.pid)
    except (AttributeError, OSError):  # Only Linux has it.
        descriptor = _pipe_closed_at_exit(process)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _pipe_closed_at_exit(process: Popen[bytes]) -> int:
    reader, writer = os.pipe()

    def wait() -> None:
        process.wait()
        os.close(writer)

    threading.Thread(target=wait, daemon=True).start()
    return reader


def _send(pipe: int, data: memoryview) -> memoryview:
    """What is left to send."""
    try:
        return data[os.write(pipe, data[:_CHUNK_BYTES]) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return data[:0]


def _read_the_rest(readers: _Readers) -> None:
    for pipe, keep in readers.items():
        with suppress(BlockingIOError):
            # Bounded, because a process that left the group may hold the pipe and write for ever.
            for _ in range(_LAST_CHUNKS):
                chunk = os.read(pipe.fileno(), _CHUNK_BYTES)
                if not chunk:
                    break
                keep(chunk)


def _stop_gently(process: Popen[bytes]) -> None:
    _signal_group(process, signal.SIGTERM)  # On this one git removes its locks.
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
    _signal_group(process, signal.SIGKILL)


def _signal_group(process: Popen[bytes], number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _system_env() -> dict[str, str]:
    return {"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"}


class _Excerpt:
    """Keeps the start and the end of a stream."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if len(self._kept) > _HEAD_BYTES + 4 * _TAIL_BYTES:
            self._trim()

    def text(self) -> str:
        self._trim()
        gap = b""
        if self._dropped:
            # The ellipses let the redaction find a value that the gap cuts in two.
            gap = f"...\n[{self._dropped:,} bytes left out]\n...".encode()
        return (self._kept[:_HEAD_BYTES] + gap + self._kept[_HEAD_BYTES:]).decode(errors="replace")

    def _trim(self) -> None:
        extra = len(self._kept) - _HEAD_BYTES - _TAIL_BYTES
        if extra > 0:
            del self._kept[_HEAD_BYTES : _HEAD_BYTES + extra]
            self._dropped += extra


class _Watcher:
    """One shell for all captured programs, since starting one costs as much as most git calls."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._shell: Popen[bytes] | None = None

    @contextmanager
    def over(self, group: int) -> Iterator[None]:
        self._tell(self._groups.add, group)
        try:
            yield
        finally:
            self._tell(self._groups.discard, group)

    def leave_to_parent(self) -> None:
        """After a fork. The parent's shell must not wait for this process too."""
        if self._shell and self._shell.stdin:
            self._shell.stdin.close()
        self._lock, self._groups, self._shell = threading.Lock(), set(), None

    def _tell(self, change: Callable[[int], None], group: int) -> None:
        with self._lock:
            change(group)
            if not self._shell or self._shell.poll() is not None:
                self._shell = Popen(
                    ["/bin/sh", "-c", _WATCHER],
                    bufsize=0,
                    stdin=PIPE,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    cwd="/",
                    env=_system_env(),
                    start_new_session=True,
                )
            assert self._shell.stdin
            groups = " ".join(f"-{one}" for one in self._groups)
            with suppress(BrokenPipeError):  # It was killed just now; the next call starts another.
                self._shell.stdin.write(f"{groups}\n".encode())


_watcher = _Watcher()
os.register_at_fork(after_in_child=_watcher.leave_to_parent)
