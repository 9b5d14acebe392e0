"""Puts faults into Pizarra's processes from outside, when this folder is on their PYTHONPATH."""

import errno
import os
import re
import signal
import sys
from pathlib import Path

SUPERVISOR = int(os.environ.setdefault("FAULT_SUPERVISOR", str(os.getpid())))
FOLDER = os.environ.get("FAULT_FOLDER", "")
# Temporary names, hashes, attempt numbers and try numbers differ from one run to the next.
VOLATILE = re.compile(r"[0-9a-f]{8,}|index-\w+|tmp\w{8}|(?<=/\d\d)-\d+(?=\.)")


def point(event, arguments):
    """What is about to be written, if anything."""
    if event in ("os.link", "os.rename"):
        return f"{event} {arguments[1]}"
    if (
        event in ("os.remove", "os.rmdir")
        and os.path.lexists(arguments[0])
        and ".tmp" not in str(arguments[0])
    ):
        return f"{event} {arguments[0]}"
    if event == "sqlite3.connect" and "projection.db?mode=rwc" in str(arguments[0]):
        has_ended = any(Path(os.environ["PIZARRA_BOARD"]).glob("tasks/*/trail/*-delivered.json"))
        return "index ended" if has_ended else "index open"
    if event == "subprocess.Popen":
        writes = {
            "init",
            "pack-objects",
            "write-tree",
            "mktree",
            "hash-object",
            "unpack-objects",
            "update-ref",
        }
        return " ".join(writes.intersection(map(str, arguments[1]))) or None
    return None


def kill_at_each_new_point(event, arguments):
    label = point(event, arguments)
    if label and "__pycache__" not in label:
        name = VOLATILE.sub("X", label.replace(os.environ["PIZARRA_BOARD"], "")).replace("/", "|")[-200:]
        try:
            os.mkdir(f"{FOLDER}/{name}")  # noqa: PTH102
        except FileExistsError:
            return
        try:
            os.kill(SUPERVISOR, signal.SIGKILL)
        finally:
            os.kill(os.getpid(), signal.SIGKILL)


def fill_the_disk(event, arguments):
    """While a file `full` exists, nothing can be created under the path that it holds."""
    if event == "open" and arguments[2] & os.O_CREAT:
        try:
            under = os.readlink(f"{FOLDER}/full")  # noqa: PTH115
        except FileNotFoundError:
            return
        if str(arguments[0]).startswith(under):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))


match os.environ.get("FAULT"):
    case "kill":
        sys.addaudithook(kill_at_each_new_point)
    case "full":
        sys.addaudithook(fill_the_disk)
    case "no file events":
        from watchdog.observers.api import BaseObserver

        BaseObserver.start = lambda self: None
