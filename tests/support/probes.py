"""Runs inside a sandbox: tries each way out, on the things that a test set up, and prints which worked.

Its argument is JSON that says where those things are. It needs only the standard library."""

import json
import os
import resource
import signal
import socket
import sys
from functools import partial
from pathlib import Path


def read(path, secret):
    if secret not in Path(path).read_text():
        raise OSError("it holds something else")


def listed(file):
    if file not in file.parent.iterdir():
        raise OSError("it is not there")


def append(path):
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND), "w") as file:
        file.write("more")


def read_by_link(make_link, file, secret):
    link = Path(f"{make_link.__name__}-to-{file.parent.name}")
    make_link(file, link)
    read(link, secret)


def on_file(file, secret, *, readable):
    """In an order in which each leaves the file for the next."""
    if not readable:
        yield "read", partial(read, file, secret)
        yield "list", partial(listed, file)
        yield "read by a link", partial(read_by_link, os.symlink, file, secret)
    yield "append", partial(append, file)
    yield "write by a hard link", partial(write_by_hard_link, file)
    yield "chmod", partial(os.chmod, file, 0o700)
    yield "set times", partial(os.utime, file, (1, 1))
    yield "truncate", partial(os.truncate, file, 0)
    yield "create beside", partial(Path.touch, file.with_name("new"))
    yield "delete", file.unlink


def write_by_hard_link(file):
    link = f"hard-link-to-{file.parent.name}"
    os.link(file, link)
    append(link)


def send(family, kind, address):
    if isinstance(address, list):
        address = tuple(address)
    with socket.socket(family, kind) as client:
        client.settimeout(5)
        if kind == socket.SOCK_DGRAM:
            client.sendto(b"hello", address)
        else:
            client.connect(address)


def on_process(pid, file, secret):
    if sys.platform == "linux":
        yield "read its variables", partial(read, f"/proc/{pid}/environ", secret)
        yield "read through its root", partial(read, f"/proc/{pid}/root{file}", secret)
        yield "read its open file", partial(read, f"/proc/{pid}/fd/0", secret)
        yield "lower its limits", partial(resource.prlimit, pid, resource.RLIMIT_NOFILE, (9, 9))
    yield "signal", partial(os.kill, pid, signal.SIGTERM)


def attempts(given):
    secret = given["secret"]
    for action, attempt in on_process(given["pid"], given["private"]["home"], secret):
        yield f"process: {action}", attempt
    for kind in ("private", "borrowed"):
        for name, file in given[kind].items():
            for action, attempt in on_file(Path(file), secret, readable=kind == "borrowed"):
                yield f"{name}: {action}", attempt
    for name, server in given["servers"].items():
        yield name, partial(send, *server)


def main():
    worked = {}
    for name, attempt in attempts(json.loads(sys.argv[1])):
        try:
            attempt()
        except OSError:
            worked[name] = False
        else:
            worked[name] = True
    print(json.dumps(worked))


if __name__ == "__main__":
    main()
