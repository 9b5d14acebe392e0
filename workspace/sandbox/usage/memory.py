"""The memory that a run's processes hold: not what they reserve, nor the files that they map."""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from workspace.sandbox.usage import processes

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SETTLING_S = 0.02


class Held(NamedTuple):
    """In bytes. `shared` may be the pages of files that are kept in memory."""

    private: int = 0
    shared: int = 0

    def along_with(self, files: int) -> int:
        return self.private + max(self.shared, files)


@cache
def of_machine() -> int:
    total = psutil.virtual_memory().total
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            total = min(total, int(Path(path).read_text()))
    return total


def at_most(members: list[psutil.Process]) -> Held:
    """Quick, but a page that forked workers share is counted for each."""
    return _sum([_resident(process) for process in members])


def exactly(members: list[psutil.Process]) -> Held:
    """Each page once. It takes time in proportion to the pages."""
    return _sum([_share(process) for process in members])


def steadily(members: list[psutil.Process]) -> Held:
    """The lesser of two readings: for a moment before its `exec`, a child shows all of its parent's pages."""
    earlier = [_share(process) for process in members]
    time.sleep(_SETTLING_S)
    later = [_share(process) for process in members]
    return _sum([min(pair, key=sum) for pair in zip(earlier, later, strict=True)])


def _sum(parts: list[Held]) -> Held:
    return Held(sum(part.private for part in parts), sum(part.shared for part in parts))


def _resident(process: psutil.Process) -> Held:
    with suppress(psutil.Error, OSError):
        if not processes.IS_LINUX:
            return Held(process.memory_info().rss)
        sizes = _sizes(process.pid, "status")
        return Held(sizes.get(b"RssAnon:", 0) + sizes.get(b"VmSwap:", 0), sizes.get(b"RssShmem:", 0))
    return Held()


def _share(process: psutil.Process) -> Held:
    with suppress(psutil.Error, OSError, KeyError):
        if not processes.IS_LINUX:
            return Held(process.memory_full_info().uss)
        sizes = _sizes(process.pid, "smaps_rollup")
        return Held(sizes[b"Pss_Anon:"] + sizes[b"SwapPss:"], sizes[b"Pss_Shmem:"])
    return _resident(process)


def _sizes(pid: int, table: str) -> dict[bytes, int]:
    """psutil does not tell a process's own pages from those of the files that it maps."""
    sizes = {}
    for row in Path(f"/proc/{pid}/{table}").read_bytes().splitlines():
        words = row.split()
        if len(words) == 3 and words[2] == b"kB" and words[1].isdigit():
            sizes[words[0]] = int(words[1]) * 1024
    return sizes
