"""Starts Pizarra's processes by forking one that has imported everything, which saves seconds a start.

They are real processes with their own environment, folder and streams. Only the imports and `first_uses` are
shared.
"""

import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from setproctitle import setproctitle

_MAX_ORDER_BYTES = 2**20
_LEFT_OUT = ("__main__", ".embedded.server", ".embedded.convert", ".broker")
# No forked process needs these large ones, and all that is loaded makes each fork slower.
_LEFT_OUT += (".claude_code.server", ".cli.mcp", ".pytest_plugin")


class Forked:
    """As much of `subprocess.Popen` as the tests and the supervisor use. `streams` are three descriptors."""

    def __init__(self, address, module, arguments, cwd, env, streams, session=False):
        order = {"module": module, "arguments": arguments, "cwd": str(cwd), "env": env, "session": session}
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(address)
        socket.send_fds(self._socket, [b"!"], streams)
        self._socket.sendall(json.dumps(order).encode())
        self._socket.shutdown(socket.SHUT_WR)
        self.pid, self.returncode = self._number(), None

    def _number(self):
        return int.from_bytes(self._socket.recv(4, socket.MSG_WAITALL), signed=True)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._socket], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("pizarra", timeout)
            self.returncode = self._number()
            self._socket.close()
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def serve(address):
    """Until standard input closes."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen(64)
        _preload(address)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print("ready", flush=True)
        while 0 not in select.select([0, listener], [], [])[0]:
            with listener.accept()[0] as connection:
                if os.fork() == 0:
                    listener.close()
                    _attend(connection)


def _preload(address):
    # The first call finds the room for a title, which it cannot do once the environment is replaced.
    setproctitle("pizarra's preloaded tests")
    gc.disable()
    for root in ("schemas", "text", "blackboard", "workspace", "agents", "pizarra"):
        for found in pkgutil.walk_packages(import_module(root).__path__, f"{root}."):
            if not found.name.endswith(_LEFT_OUT):
                import_module(found.name)
    import_module("pizarra.supervisor.processes").Child._start = lambda child: _start_child(address, child)
    import_module("tests.support.first_uses").make()
    gc.freeze()
    gc.enable()


def _start_child(address, child):
    lifeline, held = os.pipe()
    with (child._output or Path(os.devnull)).open("wb") as output:
        streams = [lifeline, output.fileno(), output.fileno() if child._output else 2]
        env = os.environ | child._env
        process = Forked(address, child._module, child._arguments, child._board.root, env, streams, True)
    os.close(lifeline)
    process.stdin = os.fdopen(held, "wb")
    return process


def _attend(connection):
    """Forks the process, and reports its id and then its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(connection, 1, 3)[1]
    order = json.loads(b"".join(iter(partial(connection.recv, _MAX_ORDER_BYTES), b"")))
    if (pid := os.fork()) == 0:
        connection.close()
        _become(streams, **order)
    for stream in streams:
        os.close(stream)
    with suppress(OSError):
        connection.sendall(pid.to_bytes(4))
        connection.sendall(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]).to_bytes(4, signed=True))
    os._exit(0)


def _become(streams, module, arguments, cwd, env, session):
    code = 0
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        if session:
            os.setsid()
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        time.tzset()
        tempfile.tempdir = None
        sys.argv = [module, *arguments]
        setproctitle(" ".join(["python -m", *sys.argv]))
        if "FAULT" in env:
            import_module("tests.support.injected.sitecustomize")
        sys.modules.pop(module, None)
        runpy.run_module(module, run_name="__main__")
    except SystemExit as stop:
        code = stop.code or 0
    except BaseException:
        traceback.print_exc()
        code = 1
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)


if __name__ == "__main__":
    serve(sys.argv[1])
