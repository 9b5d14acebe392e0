"""Stops a run that takes more memory, processes or disk than it may.

The kernel's limits for a process do not serve: they count address space and threads, of which Go, Node and
the JVM take plenty, and they let many processes each take their fill. So a run is measured from outside."""

import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from workspace.process import Finished, run_bounded
from workspace.sandbox.site import Launch, RunSite
from workspace.sandbox.usage import memory
from workspace.sandbox.usage.disk import Files
from workspace.sandbox.usage.pace import Pace
from workspace.sandbox.usage.processes import Processes

_MB = 10**6
# Ours, not the command's: two lifelines, and two of the sandbox.
_OWN_PROCESSES = 4
_MOUNTING_S = 10
# Descriptor 8 is the line to the watch. When it closes, all that is in the sandbox is killed from inside:
# bubblewrap's own tie to its parent does not hold if that is killed while the sandbox starts.
_REPORT_IN = (
    "{ echo >&8 && read _ <&8; } 2>/dev/null || exit; "
    '( (read _ <&8; kill -9 -1) >/dev/null 2>&1 & ); exec "$@" 8>&-'
)
_HANG_UP = 'exec "$@" 8>&-'


def once_mounted(shell: list[str]) -> list[str]:
    """The command waits inside until the watch has got hold of the mounts.

    Only for a sandbox with its own namespace of processes, since it ends by killing all that it can see."""
    return ["/bin/sh", "-c", _REPORT_IN, "sh", *shell]


def run(launch: Launch, site: RunSite, limit_s: float, check: Callable[[], None]) -> Finished:
    """If the run passes a limit, its output ends by naming the setting."""
    words, has_mounts = launch.words, _REPORT_IN in launch.words
    if not has_mounts:
        words = ["/bin/sh", "-c", _HANG_UP, "sh", *words]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        watch = _Watch(site, ours, theirs, has_mounts, launch.settle)
        env = launch.env | site.variables | watch.processes.variables
        try:
            done = run_bounded(words, site.checkout, env, limit_s, check, watch)
        finally:
            watch.files.release()
    if done.overrun:
        return replace(done, output=f"{done.output}\n[The command {done.death}.]\n")
    return done


class _Watch:
    def __init__(
        self,
        site: RunSite,
        ours: socket.socket,
        theirs: socket.socket,
        has_mounts: bool,
        settle: Callable[[], None],
    ) -> None:
        self._settle = settle
        self._limits, self._ours, self._theirs, self._has_mounts = site.limits, ours, theirs, has_mounts
        self._memory_mb = site.limits.memory_mb or memory.of_machine() // 2 // _MB
        folders = [site.folder]
        # All of a repository's tasks share this home. Only `setup` has it to itself.
        if site.home and site.installs and not site.home.is_relative_to(site.folder):
            folders.append(site.home)
        self.files = Files(folders, site.limits.disk_mb * _MB)
        self.processes = Processes()
        self._quick_pace, self._exact_pace = Pace(10), Pace(10)
        self.line = theirs.fileno()

    def begin(self, pid: int) -> None:
        self._theirs.close()
        self.processes.adopt(pid, self._limits.processes)
        self._ours.settimeout(_MOUNTING_S)
        with suppress(OSError):  # It could not start, and its output says why.
            self._ours.sendall(b"\n")
            if self._has_mounts:
                with suppress(TimeoutError):
                    self._ours.recv(1)
                self.files.hold_mounts(self.processes.find())
                self._ours.sendall(b"\n")

    def look(self) -> str:
        most = self._limits.processes
        if self.processes.are_more_than(most + _OWN_PROCESSES):
            return f"it had more than {most} processes at once (test_processes)"
        self.files.look(self.processes.known)
        return self._too_much_disk() or self._too_much_memory()

    def end(self) -> str:
        self._settle()
        self.processes.end()
        self.files.look_at_the_end()
        return self._too_much_disk() or self._over_memory(memory.Held())

    def _too_much_disk(self) -> str:
        if self.files.total > self._limits.disk_mb * _MB:
            return f"it wrote more than {self._limits.disk_mb} MB of files (test_disk_mb)"
        return ""

    def _too_much_memory(self) -> str:
        members, limit, files = self.processes.known, self._memory_mb * _MB, self.files.in_memory
        if not self._quick_pace.is_due:
            return ""
        with self._quick_pace.measuring():
            held = memory.at_most(members)
        if held.along_with(files) <= limit or not self._exact_pace.is_due:
            return ""
        with self._exact_pace.measuring():
            held = memory.exactly(members)
        if held.along_with(files) > limit:
            held = memory.steadily(members)
        return self._over_memory(held)

    def _over_memory(self, held: memory.Held) -> str:
        limit, files = self._memory_mb * _MB, self.files.in_memory
        if held.along_with(files) <= limit:
            return ""
        said = f"it used more than {self._memory_mb} MB of memory (test_memory_mb)"
        if files > limit / 10:
            said += f", with {files // _MB} MB of files that are kept there and count for test_disk_mb too"
        return said
