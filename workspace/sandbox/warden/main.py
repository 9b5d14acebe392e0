"""Starts the command, answers its calls, and ends whatever it leaves running.

There are three processes. The first stays in the group that Pizarra kills. The warden leaves that group, so
that it outlives the first and can clear up. Its child confines itself and becomes the command."""

import fcntl
import marshal
import os
import select
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from workspace.sandbox.warden import calls, kernel, processes, ruleset, seccomp
from workspace.sandbox.warden.answers import Answers
from workspace.sandbox.warden.orders import Orders

_CANNOT_START = 126


def main() -> None:
    """The arguments are the file of orders, which is locked until all has ended, and the command."""
    with open(sys.argv[1], "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        orders: Orders = marshal.load(file)
        first = os.pidfd_open(os.getpid())
        warden = _fork(lambda: _guard(orders, sys.argv[2:], first))
        os._exit(_exit_code(os.waitpid(warden, 0)[1]))


def _fork(work: Callable[[], int]) -> int:
    if child := os.fork():
        return child
    code = _CANNOT_START
    try:
        code = work()
    except Exception as error:
        print(f"pizarra: the Landlock sandbox failed: {error!r}", file=sys.stderr, flush=True)
    finally:
        os._exit(code)


def _guard(orders: Orders, command: list[str], first: int) -> int:
    os.setsid()
    kernel.adopt_orphans()
    kernel.give_up_privileges()  # What it does for the run, it does with the run's rights.
    answers = Answers(orders)
    ours, theirs = socket.socketpair()
    if orders["short_tmp"]:
        os.symlink(orders["tmp"], orders["short_tmp"])
    try:
        child = _fork(lambda: _become(orders, command, theirs))
        theirs.close()
        listeners = socket.recv_fds(ours, 1, 1)[1]
        if not listeners:
            return _exit_code(os.waitpid(child, 0)[1])
        return _serve(answers, listeners[0], child, first)
    finally:
        processes.end_all()
        answers.system_v.remove_all()
        if orders["short_tmp"]:
            with suppress(OSError):
                os.unlink(orders["short_tmp"])


def _become(orders: Orders, command: list[str], warden: socket.socket) -> int:
    os.setsid()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    ruleset.restrict(orders["readable"], orders["writable"] + orders["devices"], orders["abi"])
    listener = seccomp.install(orders["abi"], network=orders["network"])
    rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))
    warden.sendmsg([b"."], [rights])
    os.close(listener)
    os.execv(command[0], command)


def _serve(answers: Answers, listener: int, child: int, first: int) -> int:
    """Until the command ends, or the first process does."""
    deaths, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    signal.siginterrupt(signal.SIGCHLD, False)
    os.write(alarm, b".")  # It may have ended already.
    calls.hand_over_directly(listener)
    events = select.poll()
    for source in (listener, deaths, first):
        events.register(source, select.POLLIN)
    while True:
        for source, event in events.poll():
            if source == first:
                return 128 + signal.SIGKILL
            if source == deaths:
                os.read(deaths, 4096)
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] == child:
                        return _exit_code(ended[1])
            elif event & select.POLLIN:
                answers.take(listener)


def _exit_code(status: int) -> int:
    """As a shell gives it."""
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code
