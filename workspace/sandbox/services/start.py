"""A script that a run starts with: it brings the services up, and runs `prepare` and then the command.

It needs only the standard library. It lies in the run's folder for services, beside `plan.json`, and makes a
folder there for each stage that it has passed."""

import ctypes
import json
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypedDict

_COMING_UP_S = 60
_LOG_BYTES = 20_000
_AUTH = re.compile(rb"\A\*2\r\n\$4\r\nAUTH\r\n", re.IGNORECASE)
_AUTH_AS_DEFAULT = b"*3\r\n$4\r\nAUTH\r\n$7\r\ndefault\r\n"
_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT, _CONNECT_TCP, _PORT_RULE = 444, 445, 446, 2, 2
_NO_NEW_PRIVILEGES = 38


class ServerToStart(TypedDict):
    name: str
    built_in: bool
    words: list[str]
    port: int


class StartPlan(TypedDict):
    servers: list[ServerToStart]
    prepare: str | None
    despite_prepare: bool
    command: str
    more_path: list[str]
    # Ports that the run must not connect to, and those of them on which the user has a server now.
    closed: list[int]
    taken: list[int]


def main() -> int:
    project = Path.cwd()
    os.chdir(Path(__file__).parent)
    plan: StartPlan = json.loads(Path("plan.json").read_bytes())
    os.environ["PATH"] = ":".join([os.environ["PATH"], *plan["more_path"]])
    signal.signal(signal.SIGTERM, lambda number, frame: None)  # A command may end every Python it sees.
    if plan["closed"] and not _close_ports(plan["closed"]) and plan["taken"]:
        _fail(
            f"a server of yours listens on port {plan['taken'][0]}, and this system cannot keep a run with "
            'the whole network away from it. Stop that server, or drop `network = true` or `sandbox = "off"`'
        )
    started = [(server, _start(server, project)) for server in plan["servers"]]
    try:
        for server, process in started:
            _wait_until_up(server, process)
        Path("services.done").mkdir()
        if plan["prepare"]:
            _prepare(plan["prepare"], project, plan["despite_prepare"])
        Path("prepare.done").mkdir()
        code = subprocess.call(["/bin/sh", "-c", plan["command"]], cwd=project)
        return code if code >= 0 else 128 - code
    finally:
        # Whatever is left gets killed, but on macOS only PostgreSQL itself can give back its semaphores.
        for server, process in started:
            if server["built_in"] and server["name"] == "postgres":
                process.send_signal(signal.SIGQUIT)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(2)


def _start(server: ServerToStart, project: Path) -> "subprocess.Popen[bytes]":
    folder, env = project, os.environ | {"PORT": str(server["port"])}
    if server["built_in"]:  # The project's variables, such as PGDATA, are not meant for it.
        folder, env = Path.cwd(), {"PATH": os.defpath, "LC_ALL": "C"}
    with Path(f"{server['name']}.log").open("wb") as log:
        try:
            return subprocess.Popen(server["words"], cwd=folder, env=env, stdout=log, stderr=log)
        except OSError as error:
            _fail(f"the service {server['name']} cannot start: {error}")


def _wait_until_up(server: ServerToStart, process: "subprocess.Popen[bytes]") -> None:
    name, port, deadline = server["name"], server["port"], time.monotonic() + _COMING_UP_S
    remedy = "Its own words are above"
    if not server["built_in"]:
        remedy = "Check that its `start` is installed and listens on the port in $PORT"
    while not _is_up(server):
        if process.poll():  # With 0, it may have left a daemon.
            _fail(f"the service {name} ended with exit code {process.returncode}. {remedy}", f"{name}.log")
        if time.monotonic() > deadline:
            _fail(f"the service {name} did not open port {port} in {_COMING_UP_S} s. {remedy}", f"{name}.log")
        time.sleep(0.01)
    if server["built_in"] and name == "redis":
        _open_redis(port)


def _is_up(server: ServerToStart) -> bool:
    if not server["built_in"]:
        return any(_answers(host, server["port"]) for host in ("127.0.0.1", "::1"))
    if server["name"] == "redis":
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex("redis.sock") == 0
    try:
        lines = Path("postgres/postmaster.pid").read_text(errors="replace").splitlines()
        # Marked as removed, its shared memory goes with its last process, however that ends.
        ctypes.CDLL(None).shmctl(int(lines[6].split()[1]), 0, None)
        return lines[7].strip() == "ready"
    except (FileNotFoundError, IndexError):
        return False


def _answers(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), 1) as client:
        return bool(client.getsockname() != client.getpeername())  # TCP can connect a socket to itself.
    return False


def _open_redis(port: int) -> None:
    """Redis with no password refuses `AUTH password`, but takes any with a user's name. So one is put in."""
    for host, family in (("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)):
        try:
            listener = socket.create_server((host, port), family=family, backlog=511)
        except OSError as error:
            if family == socket.AF_INET:
                _fail(f"the service redis cannot listen on port {port}: {error}. Give it another `port`")
        else:
            threading.Thread(target=_accept, args=(listener,), daemon=True).start()


def _accept(listener: socket.socket) -> None:
    while True:
        with suppress(OSError):
            threading.Thread(target=_relay, args=(listener.accept()[0],), daemon=True).start()


def _relay(client: socket.socket) -> None:
    def answer() -> None:
        with suppress(OSError):
            while chunk := redis.recv(1 << 16):
                client.sendall(chunk)
            client.shutdown(socket.SHUT_RDWR)

    with suppress(OSError), client, socket.socket(socket.AF_UNIX) as redis:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        redis.connect("redis.sock")
        answers = threading.Thread(target=answer, daemon=True)
        answers.start()
        with suppress(OSError):
            while chunk := client.recv(1 << 16):
                redis.sendall(_AUTH.sub(_AUTH_AS_DEFAULT, chunk))
        redis.shutdown(socket.SHUT_WR)
        answers.join()


def _prepare(command: str, project: Path, may_fail: bool) -> None:
    """Nothing that it says or reports may be taken for the tests'."""
    env = dict(os.environ)
    report = env.pop("PIZARRA_JUNIT", "")
    env["PYTEST_ADDOPTS"] = env.get("PYTEST_ADDOPTS", "").replace(f"--junitxml='{report}'", "")
    with Path("prepare.output").open("wb") as log:
        code = subprocess.call(["/bin/sh", "-c", command], cwd=project, env=env, stdout=log, stderr=log)
    cause = f"`prepare` ({command}) ended with exit code {code}"
    if code and may_fail:
        _say(f"{cause}. No test can run until it passes. Your command's output follows", "prepare.output")
    elif code:
        _fail(f"{cause}, so nothing else ran", "prepare.output")


def _close_ports(closed: list[int]) -> bool:
    """For this process and all that it starts. Landlock can, from Linux 6.7, by allowing every other port."""
    if sys.platform != "linux":
        return False
    libc, number = ctypes.CDLL(None), ctypes.c_long
    rules = libc.syscall(_LANDLOCK_CREATE, struct.pack("QQ", 0, _CONNECT_TCP), number(16), 0)
    if rules < 0:
        return False
    for port in range(1 << 16):
        if port not in closed:
            libc.syscall(_LANDLOCK_ADD, rules, _PORT_RULE, struct.pack("QQ", _CONNECT_TCP, port), 0)
    libc.prctl(_NO_NEW_PRIVILEGES, number(1), number(0), number(0), number(0))
    return bool(libc.syscall(_LANDLOCK_RESTRICT, rules, 0) == 0)


def _fail(cause: str, log: str = "") -> NoReturn:
    _say(cause, log)
    sys.exit(1)


def _say(cause: str, log: str) -> None:
    with suppress(OSError), Path(log).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
        sys.stdout.buffer.write(file.read())
    sys.stdout.buffer.write(f"\nPizarra: {cause}.\n".encode(errors="replace"))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.exit(main())
