"""Finds the processes of one run, whatever became of their parents and sessions, and ends them."""

import os
import resource
import secrets
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from blackboard.clock import awake

IS_LINUX = sys.platform == "linux"
# Linux keeps RLIMIT_LOCKS and does not enforce it, so it serves as a mark that every descendant inherits.
_RLIMIT_LOCKS = 10
_MARK_VARIABLE = "PIZARRA_RUN"
# The kernel counts threads too, and all of the user's, so its cap has to stand well above ours.
_ROOM_FOR_THREADS = 8000
_ENDING_S = 30
_SEARCHES_IN_DOUBT = 20
# For so long, no process id can have come round again.
_IDS_STAY_S = 0.5


class Processes:
    """`variables` must be given to the first process, which must start nothing before `adopt`."""

    def __init__(self) -> None:
        self._mark = 2**40 + secrets.randbits(40)
        self._first = 0
        self._seen = set(psutil.pids())
        self._elders, self._began = frozenset(self._seen), awake()
        self._missed_one = False
        self._members: dict[int, psutil.Process] = {}
        self.variables: dict[str, str] = {}
        if not IS_LINUX:
            self.variables[_MARK_VARIABLE] = str(self._mark)

    def adopt(self, first: int, most: int) -> None:
        self._first = first
        if not IS_LINUX:
            return
        with suppress(OSError, ValueError):
            _, hard = _prlimit(first, _RLIMIT_LOCKS)
            _prlimit(first, _RLIMIT_LOCKS, (self._mark, hard))
        # These two hold even if a run is too fast for our looks, or starves them.
        with suppress(OSError, ValueError):
            threads_now = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
            cap = threads_now + 2 * most + _ROOM_FOR_THREADS
            soft, _ = _prlimit(first, resource.RLIMIT_NPROC)
            if soft == resource.RLIM_INFINITY or cap < soft:
                _prlimit(first, resource.RLIMIT_NPROC, (cap, cap))
        with suppress(OSError):
            Path(f"/proc/{first}/oom_score_adj").write_text("500")

    def find(self, enough: float = float("inf")) -> list[psutil.Process]:
        """It stops at `enough`, because a fork loop makes them faster than they can be looked at."""
        found: dict[int, psutil.Process] = {}
        present = self._candidates()
        seen = self._seen.intersection([*present, *self._elders])
        self._missed_one = False
        for pid in present:
            if len(found) >= enough:
                if pid in self._members:
                    found[pid] = self._members[pid]
                continue
            try:
                if process := self._as_member(pid, found):
                    found[pid] = process
            except (psutil.NoSuchProcess, ProcessLookupError):
                self._missed_one = True
            except (psutil.Error, OSError):
                pass  # It is another user's.
            seen.add(pid)
        self._seen, self._members = seen, found
        return list(found.values())

    def are_more_than(self, most: int) -> bool:
        """A dead orphan is not the run's to collect, and in some containers nothing ever does."""
        if len(self.find(enough=most + 1)) <= most:
            return False
        count = 0
        for process in self.find(enough=2 * most + 100):
            with suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE or process.ppid() in self._members:
                    count += 1
        return count > most

    @property
    def known(self) -> list[psutil.Process]:
        """As of the last search."""
        return list(self._members.values())

    def end(self) -> None:
        """Goes on until a search finds none that was not killed already, since they may fork meanwhile."""
        killed: set[psutil.Process] = set()
        deadline, doubts = awake() + _ENDING_S, 0
        while awake() < deadline:
            self._kill_marked()
            left = set(self.find()) - killed
            if not left:
                # One that ended before we saw whose it was may have left a child.
                if not self._missed_one or doubts == _SEARCHES_IN_DOUBT:
                    return
                doubts += 1
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
            killed |= left

    def _kill_marked(self) -> None:
        """The quick way, youngest first. No fork slips past a signal to a group, and a group cannot hold
        a stranger, because the run began in a session of its own."""
        if not IS_LINUX:
            return
        for pid in reversed(self._candidates()):
            with suppress(OSError):
                if self._has_mark(pid):
                    os.killpg(os.getpgid(pid), signal.SIGKILL)

    def _candidates(self) -> list[int]:
        """A short run does not pay for all the processes that the machine had before it."""
        if awake() - self._began > _IDS_STAY_S:
            self._elders = frozenset()
        return [pid for pid in psutil.pids() if pid not in self._elders]

    def _as_member(self, pid: int, found: dict[int, psutil.Process]) -> psutil.Process | None:
        if pid in self._members and self._members[pid].is_running():
            return self._members[pid]
        if self._has_mark(pid):
            return psutil.Process(pid)
        if pid in self._seen:
            return None
        process = psutil.Process(pid)
        if os.getsid(pid) == self._first or process.ppid() in found:
            return process
        if self.variables and process.environ().get(_MARK_VARIABLE) == str(self._mark):
            return process
        return None

    def _has_mark(self, pid: int) -> bool:
        if not IS_LINUX:
            return False
        try:
            return _prlimit(pid, _RLIMIT_LOCKS)[0] == self._mark
        except OSError:
            return False


def _prlimit(pid: int, kind: int, *limits: tuple[int, int]) -> tuple[int, int]:
    if sys.platform != "linux":
        raise OSError("only Linux has prlimit")
    return resource.prlimit(pid, kind, *limits)
