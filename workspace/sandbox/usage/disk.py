"""The room that a run's files take: in its folders, in the sandbox's memory, and behind open descriptors."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil

from blackboard.clock import awake
from workspace.sandbox.usage import processes
from workspace.sandbox.usage.pace import Pace

# Even an empty file uses up an inode.
_LEAST_BYTES = 4096
# A file of this size is followed by itself; smaller ones are only summed, by the next walk.
_LARGE_BYTES = 256_000
_ENTRIES_IN_A_LOOK, _ENTRIES_WHEN_PRESSED, _ENTRIES_AT_THE_END = 1000, 30_000, 300
# Unless it is pressed, it rests between walks so as to look at no more than these, on average.
_ENTRIES_IN_A_SECOND = 2000

_Identity = tuple[int, int]


class _Large(NamedTuple):
    """`not_ours` is what it held before the run wrote to it."""

    path: str
    not_ours: int = 0


class Files:
    """What has changed in `folders` from now on is the run's, so nothing else may write there.

    A walk of a large checkout is slow. It goes a little way at each look, and hurries only when the file
    system has grown enough for the run to be over `limit`. That growth may be anyone's, so it decides
    nothing."""

    def __init__(self, folders: list[Path], limit: int) -> None:
        self._folders, self._limit = folders, limit
        stamp = folders[0] / "started"
        stamp.touch()
        self._started_ns = stamp.stat().st_ctime_ns
        stamp.unlink()
        self._mounts: dict[int, int] = {}
        self._large: dict[_Identity, _Large] = {}
        # What an earlier walk found may be gone, so it may only hurry the next one.
        self._small = self._small_earlier = 0
        self._in_large = self._large_in_memory = 0
        self._deleted = self._deleted_in_memory = 0
        self._walk: Iterator[None] | None = None
        self._next_walk = awake() + 1
        self._level = self._fullness()
        self._growth = 0
        self._pace = Pace(30)
        self._memory_devices = set(_in_memory("self"))

    @property
    def in_memory(self) -> int:
        return self._in_mounts() + self._deleted_in_memory + self._large_in_memory

    @property
    def total(self) -> int:
        return self._in_mounts() + self._small + self._in_large + self._deleted

    def hold_mounts(self, members: list[psutil.Process]) -> None:
        """The sandbox's own file systems, which also take what is written to its overlays.

        While we hold them they outlast it, so that they can be measured after its end."""
        for process in members:
            with suppress(OSError):
                for device, path in _in_memory(str(process.pid)).items():
                    if device not in self._memory_devices and device not in self._mounts:
                        self._mounts[device] = os.open(f"/proc/{process.pid}/root{path}", os.O_RDONLY)

    def release(self) -> None:
        while self._mounts:
            os.close(self._mounts.popitem()[1])
        self._walk = None

    def look(self, members: list[psutil.Process]) -> None:
        is_pressed = self._is_pressed()
        if not self._walk:
            self._small = 0
        if is_pressed:
            self._walk_on(_ENTRIES_WHEN_PRESSED)
        elif self._walk or awake() >= self._next_walk:
            self._walk_on(_ENTRIES_IN_A_LOOK)
        if is_pressed or self._pace.is_due:
            with self._pace.measuring():
                self._look_at_open_files(members)
                self._measure_large_files()

    def look_at_the_end(self) -> None:
        self._deleted = self._deleted_in_memory = 0
        entries = None if self._is_pressed() else _ENTRIES_AT_THE_END
        self._walk, self._small = None, 0
        self._walk_on(entries)
        self._measure_large_files()

    def _is_pressed(self) -> bool:
        level = self._fullness()
        # Only rises count, so that what others delete hides as little as it can.
        self._growth += max(level - self._level, 0)
        self._level = level
        room = self._limit - self.total - max(self._small_earlier - self._small, 0)
        return self._growth > room / 2

    def _fullness(self) -> int:
        try:
            system = os.statvfs(self._folders[0])
        except OSError:
            return 0
        return _used_bytes(system) + _used_inodes(system) * _LEAST_BYTES

    def _in_mounts(self) -> int:
        total = 0
        for mount in self._mounts.values():
            system = os.fstatvfs(mount)
            total += max(_used_bytes(system), _used_inodes(system) * _LEAST_BYTES)
        return total

    def _walk_on(self, entries: int | None) -> None:
        self._walk = self._walk or self._walking()
        for _ in islice(self._walk, entries):
            pass

    def _walking(self) -> Iterator[None]:
        growth, entries = self._growth, 0
        linked: set[_Identity] = set()
        for path, found in self._entries():
            entries += 1
            if found.st_ctime_ns > self._started_ns:
                identity = (found.st_dev, found.st_ino)
                if _size(found) >= _LARGE_BYTES:
                    self._large[identity] = _Large(path)
                elif identity not in linked:
                    self._small += _size(found)
                    if found.st_nlink > 1 and stat.S_ISREG(found.st_mode):
                        linked.add(identity)
            if self._small > self._limit:
                break
            yield
        self._small_earlier, self._walk = self._small, None
        self._growth -= growth
        self._next_walk = awake() + 1 + entries / _ENTRIES_IN_A_SECOND

    def _entries(self) -> Iterator[tuple[str, os.stat_result]]:
        """Folders that were written in come first. No link is followed."""
        waiting = deque(map(str, self._folders))
        while waiting:
            with suppress(OSError), os.scandir(waiting.popleft()) as entries:
                for entry in entries:
                    try:
                        found = entry.stat(follow_symlinks=False)
                    except OSError:
                        continue
                    if stat.S_ISDIR(found.st_mode):
                        if found.st_ctime_ns > self._started_ns:
                            waiting.appendleft(entry.path)
                        else:
                            waiting.append(entry.path)
                    yield entry.path, found

    def _measure_large_files(self) -> None:
        self._in_large = self._large_in_memory = 0
        for identity, file in list(self._large.items()):
            try:
                found = os.lstat(file.path)
            except OSError:
                found = None
            if not found or (found.st_dev, found.st_ino) != identity:
                del self._large[identity]
                continue
            size = max(_size(found) - file.not_ours, 0)
            self._in_large += size
            if found.st_dev in self._memory_devices:
                self._large_in_memory += size

    def _look_at_open_files(self, members: list[psutil.Process]) -> None:
        """Finds the files that no walk can: deleted ones, and those outside the run's folders."""
        deleted: dict[_Identity, int] = {}
        in_memory = 0
        for process in members:
            for link, found in _open_files(process):
                identity = (found.st_dev, found.st_ino)
                if found.st_dev in self._mounts or identity in deleted:
                    continue
                if found.st_ctime_ns <= self._started_ns:
                    continue
                with suppress(OSError, psutil.Error):
                    if found.st_nlink == 0 and self._is_ours(link, found):
                        deleted[identity] = _size(found)
                        if found.st_dev in self._memory_devices or link.readlink().name.startswith("memfd:"):
                            in_memory += _size(found)
                    elif _size(found) >= _LARGE_BYTES and identity not in self._large and _writes(link):
                        # It may be an old file that the run only adds to.
                        not_ours = max(_size(found) - _written_by(process), 0)
                        self._large[identity] = _Large(str(link.readlink()), not_ours)
        self._deleted, self._deleted_in_memory = sum(deleted.values()), in_memory

    def _is_ours(self, link: Path, found: os.stat_result) -> bool:
        """A file that it only reads may have been replaced by someone else."""
        return _writes(link) or found.st_mtime_ns > self._started_ns


def _size(found: os.stat_result) -> int:
    return max(found.st_blocks * 512, _LEAST_BYTES)


def _used_bytes(system: os.statvfs_result) -> int:
    return (system.f_blocks - system.f_bfree) * system.f_frsize


def _used_inodes(system: os.statvfs_result) -> int:
    return system.f_files - system.f_ffree


def _open_files(process: psutil.Process) -> Iterator[tuple[Path, os.stat_result]]:
    """psutil's own list leaves out deleted files."""
    if not processes.IS_LINUX:
        return
    with suppress(OSError):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            try:
                found = link.stat()
            except OSError:
                continue
            if stat.S_ISREG(found.st_mode):
                yield link, found


def _writes(link: Path) -> bool:
    return bool(link.lstat().st_mode & stat.S_IWUSR)


def _written_by(process: psutil.Process) -> int:
    counters = process.io_counters()
    return max(counters.write_chars, counters.write_bytes)


def _in_memory(pid: str) -> dict[int, str]:
    """The device and the place of each tmpfs that a process sees."""
    mounts: dict[int, str] = {}
    if processes.IS_LINUX:
        for row in Path(f"/proc/{pid}/mountinfo").read_bytes().splitlines():
            if b" - tmpfs " in row:
                _, _, numbers, _, place, *_ = row.split()
                place = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), place)
                major, minor = map(int, numbers.split(b":"))
                mounts.setdefault(os.makedev(major, minor), os.fsdecode(place))
    return mounts
