"""Runs a program whose output is data, within limits. It ends with its step, and with this process."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BytesIO

from blackboard.clock import awake

MAX_OUTPUT_BYTES = 2_000_000_000
_ERROR_BYTES = 10_000
_CHUNK_BYTES = 1 << 16
_LOOK_S = 0.1
# Each line lists the groups that are running. Its input closes when we die, in any way. Git then gets a
# second to finish, and one more to remove its locks.
_WATCHER = """
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit
sleep 1; kill -TERM $groups; sleep 1; kill -KILL $groups
"""

_check_wanted: ContextVar[Callable[[], None]] = ContextVar("check_wanted", default=lambda: None)


class OverLimit(Exception):
    """The program was stopped; the message names the limit."""


@contextmanager
def ending_with(check_wanted: Callable[[], None]) -> Iterator[None]:
    """Within this, a program is stopped as soon as `check_wanted` raises."""
    token = _check_wanted.set(check_wanted)
    try:
        yield
    finally:
        _check_wanted.reset(token)


def capture(
    command: list[str], stdin: bytes, env: dict[str, str], limit_s: float
) -> subprocess.CompletedProcess[bytes]:
    """All of the output, and the end of the errors."""
    pipe = subprocess.PIPE
    # Its own session: a signal to ours must not stop git while it holds a lock in the user's repository.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
    ) as process:
        try:
            with _watcher.over(process.pid):
                output, errors = _exchange(process, stdin, limit_s)
        except BaseException:
            _stop(process)
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


class _Watcher:
    """One shell for all of this process's programs, since starting one costs as much as most git calls."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None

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
                nowhere = subprocess.DEVNULL
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCHER],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=nowhere,
                    stderr=nowhere,
                    cwd="/",
                    env=_system_env(),
                    start_new_session=True,
                )
            assert self._shell.stdin
            with suppress(BrokenPipeError):  # It was killed just now; the next call starts another.
                self._shell.stdin.write("".join([*(f"-{one} " for one in self._groups), "\n"]).encode())


_watcher = _Watcher()
os.register_at_fork(after_in_child=_watcher.leave_to_parent)


def run_utility(*command: str, limit_s: float) -> bytes:
    """The output of one of the system's own programs. Raises OSError if it fails."""
    try:
        done = capture(list(command), b"", _system_env(), limit_s)
    except OverLimit as error:
        raise OSError(f"{command[0]} was stopped: {error}") from None
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace"))
    return done.stdout


def _system_env() -> dict[str, str]:
    return {"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"}


def _exchange(process: subprocess.Popen[bytes], stdin: bytes, limit_s: float) -> tuple[bytes, bytes]:
    assert process.stdin and process.stdout and process.stderr
    unsent, output, errors = memoryview(stdin), BytesIO(), b""
    started = looked = awake()
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.PollSelector() as pipes:
        pipes.register(process.stdin, selectors.EVENT_WRITE)
        pipes.register(process.stdout, selectors.EVENT_READ)
        pipes.register(process.stderr, selectors.EVENT_READ)
        while pipes.get_map() or process.poll() is None:
            if awake() - looked > _LOOK_S:
                looked = awake()
                _check_wanted.get()()
                if looked - started > limit_s:
                    raise OverLimit(f"it did not end within {limit_s:g} s")
            if output.tell() > MAX_OUTPUT_BYTES:
                raise OverLimit(f"it wrote more than {MAX_OUTPUT_BYTES // 10**6:,} MB")
            if not pipes.get_map():
                time.sleep(0.0002)  # It has closed its output, so it is about to exit.
                continue
            for key, _ in pipes.select(_LOOK_S):
                if key.fileobj is process.stdin:
                    if not (unsent := _send(key.fd, unsent)):
                        pipes.unregister(process.stdin)
                        process.stdin.close()
                elif not (chunk := os.read(key.fd, _CHUNK_BYTES)):
                    pipes.unregister(key.fileobj)
                elif key.fileobj is process.stdout:
                    output.write(chunk)
                else:
                    errors = (errors + chunk)[-_ERROR_BYTES:]
    return output.getvalue(), errors


def _send(pipe: int, data: memoryview) -> memoryview:
    """What is left to send."""
    try:
        return data[os.write(pipe, data[:_CHUNK_BYTES]) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return data[:0]


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)  # On this one git removes its locks.
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        os.killpg(process.pid, signal.SIGKILL)
