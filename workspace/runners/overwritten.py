"""A command that starts a runner twice has it write the same report twice. This keeps the earlier ones.

It looks far more often than a runner can start. What it misses, the log's totals still show."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

_PAUSE_S = 0.005
_MAX_BYTES = 100_000_000


@contextmanager
def kept(report: Path) -> Iterator[list[Path]]:
    """Afterwards, the list has a copy of each version but the last, in a folder that no run can write."""
    copies: list[Path] = []
    versions: list[bytes] = []
    done = Event()
    watcher = Thread(target=_watch, args=(report, versions, done), daemon=True)
    watcher.start()
    try:
        yield copies
    finally:
        done.set()
        watcher.join()
    for number, content in enumerate(versions[:-1]):
        copies.append(report.parent.with_name(f"report-{number}.xml"))
        copies[-1].write_bytes(content)


def _watch(report: Path, versions: list[bytes], done: Event) -> None:
    seen, is_last_look = None, False
    while not is_last_look:
        is_last_look = done.wait(_PAUSE_S)
        # The code under test may put a link to a secret there, or a pipe.
        with suppress(OSError), open(report, "rb", opener=_open_no_link) as file:
            found = os.fstat(file.fileno())
            state = (found.st_ino, found.st_ctime_ns, found.st_size)
            if state == seen or not stat.S_ISREG(found.st_mode):
                continue
            seen = state
            if found.st_size + sum(map(len, versions)) > _MAX_BYTES:
                return
            content = file.read(found.st_size)
            if versions and content.startswith(versions[-1]):
                versions.pop()  # It was still being written.
            versions.append(content)


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
