"""Runs a trial's failing tests again, with one thing changed, to see what their failure depends on."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import psutil

from pizarra.setup.trial import Trial, Trials
from workspace.process import Finished
from workspace.runners.suite import Suite
from workspace.runners.table import try_to_narrow
from workspace.sandbox.checkout import Sandbox

_MAX_NARROWED, _MAX_DECOYS = 200, 100
_COUNTERS = "pizarra-network-counters"


def sandbox_of(trials: Trials, trial: Trial) -> Sandbox:
    policy = msgspec.structs.replace(trials.sandbox.policy, setup=trial.setup, lend=trial.lend)
    return replace(trials.sandbox, policy=policy)


@dataclass(frozen=True)
class Connections:
    """What a run tried. `refused` are the places that the sandbox kept from it."""

    refused: tuple[str, ...]
    failed: int
    made: int


@dataclass
class Probes:
    """No run here has more rights than the trial had."""

    trials: Trials
    trial: Trial
    failures: Sequence[str]

    @cached_property
    def sandbox(self) -> Sandbox:
        return sandbox_of(self.trials, self.trial)

    @cached_property
    def tree(self) -> str:
        return self.trials.project.draft.tree()

    @cached_property
    def command(self) -> str:
        """For the failing tests alone, if the runner can do that and they still fail."""
        if 0 < len(self.failures) <= _MAX_NARROWED:
            narrowed = try_to_narrow(self.trial.test, list(self.failures), self.trials.project.scripts)
            if narrowed and set(Suite(self.sandbox).run(self.tree, narrowed).results.failed) == {
                *self.failures
            }:
                return narrowed
        return self.trial.test

    @property
    def runs_only_failures(self) -> bool:
        return self.command != self.trial.test or not self.trial.run.results.passed

    def connections(self) -> Connections | None:
        """None unless the run has a network of its own, whose counters then tell of it alone.

        Each port on which the user has a server gets a decoy, which notes the caller and hangs up."""
        if not self.sandbox.has_mounts or self.sandbox.policy.network is True:
            return None
        watched = replace(self.sandbox, decoys=_listening_ports())
        done = self._run(watched, f"({self.command}\n); echo {_COUNTERS}; cat /proc/net/snmp")
        counts = _counters(done.output.rpartition(_COUNTERS)[2])
        if "AttemptFails" not in counts:
            return None
        failed = sum(counts.get(name, 0) for name in ("AttemptFails", "OutNoRoutes", "NoPorts"))
        return Connections(done.refused, failed, counts.get("PassiveOpens", 0))

    def lost_lines(self, preparation: str) -> set[str]:
        """What the failing tests say in every run, but not after this shell command."""
        return self._usual_lines - self._lines(preparation)

    def unreadable(self, paths: Sequence[str]) -> list[str]:
        script = []
        for number, path in enumerate(map(shlex.quote, paths)):
            script.append(f"(ls {path} && exec < {path}) >/dev/null 2>&1 || echo unreadable-{number}")
        output = self._run(self.sandbox, "\n".join(script)).output
        return [paths[int(number)] for number in re.findall(r"unreadable-(\d+)", output)]

    @cached_property
    def _usual_lines(self) -> set[str]:
        return self._lines(":") & self._lines(":")

    def _lines(self, preparation: str) -> set[str]:
        # A made-up variable could switch on tests that the user keeps away from a granted server.
        offline = replace(self.sandbox, policy=msgspec.structs.replace(self.sandbox.policy, network=False))
        same_order_of_sets = "export PYTHONHASHSEED=0"
        output = self._run(offline, f"{same_order_of_sets}\n{preparation}\n{self.command}").output
        lines = set()
        for row in output.splitlines():
            # Rules and padding vary in width with the times that they hold.
            lines.add(
                re.sub(r"(\W)\1+", r"\1", re.sub(r"\b(0x)?[\da-f.]*\d[\da-f.]*\w?s?\b", "0", row)).strip()
            )
        return lines

    def _run(self, sandbox: Sandbox, command: str) -> Finished:
        with sandbox.checkout(self.tree, users_command=False) as checkout:
            return checkout.run(command)


def _listening_ports() -> tuple[int, ...]:
    """From the system's table. Nothing is connected to."""
    ports = set()
    with suppress(psutil.Error, OSError):
        for one in psutil.net_connections("tcp"):
            if one.status == psutil.CONN_LISTEN and one.laddr:
                ports.add(one.laddr.port)
    return tuple(sorted(ports)[:_MAX_DECOYS])


def _counters(text: str) -> dict[str, int]:
    """Each protocol has a row of names and then a row of numbers."""
    rows = [row.split() for row in text.splitlines() if row.startswith(("Ip:", "Tcp:", "Udp:"))]
    counts = {}
    for names, values in zip(rows[::2], rows[1::2], strict=False):
        for name, value in zip(names, values, strict=False):
            if value.isdigit():
                counts[name] = int(value)
    return counts
