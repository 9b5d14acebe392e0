"""A run's processes are the warden's descendants. They may act on one another, and they end together."""

import errno
import os
import signal
from contextlib import suppress

from workspace.sandbox.warden import kernel


def status(process: int, field: bytes) -> int:
    try:
        with open(f"/proc/{process}/status", "rb") as file:
            return int(file.read().partition(b"\n%s:" % field)[2].split()[0])
    except (FileNotFoundError, IndexError):
        raise kernel.error(errno.ESRCH) from None


def require_own(target: int) -> None:
    """`target` is as `kill` takes it. Groups lie within a session, and a run shares none with others."""
    if target == 0 or (target > 0 and is_own(target)):
        return
    if target < -1:
        for process in _all():
            with suppress(OSError):
                if os.getpgid(process) == -target and is_own(process):
                    return
        raise kernel.error(errno.ESRCH)
    raise kernel.error(errno.EPERM)


def end_all() -> None:
    """Each orphan becomes our child, so none is left once we have no child."""
    with suppress(ChildProcessError):
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for process in reversed(_all()):
                with suppress(OSError):
                    if is_own(process):
                        _kill_with_group(process)
            os.sched_yield()


def _kill_with_group(process: int) -> None:
    """No fork escapes a signal to its group."""
    group = os.getpgid(process)
    os.kill(process, signal.SIGKILL)
    if group != os.getpgrp():
        os.killpg(group, signal.SIGKILL)


def is_own(process: int) -> bool:
    while process > 1:
        process = status(process, b"PPid")
        if process == os.getpid():
            return True
    return False


def _all() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]
