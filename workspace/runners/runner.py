"""What Pizarra asks of a test runner. Each runner overrides the parts that it has."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

# For a shell command: the folder from which a run's reports are read.
REPORTS_FOLDER = '"${PIZARRA_JUNIT%/*}"'

# "unloaded" stands for a file or a package that failed before any of its tests could run.
CaseState = Literal["passed", "failed", "skipped", "unloaded"]
# After a test's name, it stands for one of its subtests that was skipped and has no name of its own.
SUBTEST = " (subtest)"


class Case(NamedTuple):
    """`file` is set where a report gives it apart from the name."""

    name: str
    state: CaseState
    file: str = ""


@dataclass
class Report:
    """A file that a runner wrote. `log` is output that went into it in place of the terminal.

    `more_failures` are those beyond one for each failed test, as when several of its subtests fail."""

    cases: list[Case] = field(default_factory=list)
    more_failures: int = 0
    unnamed_failure: bool = False
    log: str = ""


@dataclass
class Totals:
    """A runner's own counts. `ran` leaves out skipped tests, and is None if it printed no count."""

    ran: int | None = None
    failed: int = 0
    skipped: int = 0

    def add(self, other: "Totals") -> None:
        if other.ran is not None:
            self.ran = (self.ran or 0) + other.ran
        self.failed += other.failed
        self.skipped += other.skipped


@dataclass
class Log:
    """What a command printed, without colours and blank lines, and what the runners read in it.

    `listed` are the cases of the runners that name passed tests too."""

    text: str
    project: Path
    totals: Totals = field(default_factory=Totals)
    listed: list[Case] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    unnamed_failure: bool = False


class Runner:
    """A command may hide its runner in a script, or start several, so every runner sees every log."""

    # A glob for the names of the reports that `read_report` reads.
    report_name = ""
    # Globs for the reports that it leaves in the project unasked.
    own_reports: tuple[str, ...] = ()
    # Its log may spell them in another way than its report does.
    logs_only_failures = False

    # The rest are patterns for lines of the log. The group of this one is like `3 passed, 1 failed`.
    summary_lines: tuple[str, ...] = ()
    # The group is a count of skipped tests that the summary does not give.
    skip_lines: tuple[str, ...] = ()
    # Failures that belong to no test, so that no known failure excuses them.
    error_lines: tuple[str, ...] = ()
    low_coverage_lines: tuple[str, ...] = ()
    cannot_start_lines: tuple[str, ...] = ()

    def ask_for_names(self, command: str, scripts: dict[str, str]) -> str | None:
        """`command`, made to name each test, if it starts this runner and that cannot change its result."""
        return None

    def narrow(self, words: list[str], targets: list[str]) -> list[str] | None:
        """The command for these files or tests only, if it starts this runner and that is safe."""
        return None

    def stop_early(self, words: list[str]) -> list[str] | None:
        """The command, made to end at its first failure, if it starts this runner."""
        return None

    def tidy(self, text: str) -> str:
        """The log, without what another runner would mistake for its own."""
        return text

    def read_report(self, path: Path, project: Path) -> Report:
        return Report()

    def read_totals(self, text: str) -> Totals:
        totals = Totals()
        for pattern in self.summary_lines:
            for summary in find(pattern, text):
                passed = add_up(r"(\d+) x?pass(?:ed|ing)?\b", summary)
                failed = add_up(r"(\d+) (?:fail(?:ed|ing)?|errors?)\b", summary)
                skipped = add_up(r"(\d+) (?:skipped|todo|ignored)\b", summary)
                totals.add(Totals(passed + failed, failed, skipped))
        for pattern in self.skip_lines:
            totals.skipped += add_up(pattern, text)
        return totals

    def read_cases(self, log: Log) -> list[Case]:
        """The tests that the log names. Its totals are already read."""
        return []

    def settings(self, manifest: str, text: str, command: str) -> object:
        """The part of a manifest of this name that says how tests run, or None. Its parser may raise."""
        return None


def find(pattern: str, text: str) -> list[Any]:
    return re.findall(pattern, text, re.MULTILINE)


def add_up(pattern: str, text: str) -> int:
    return sum(map(int, find(pattern, text)))


def program_names(words: list[str]) -> list[str]:
    return [word.rpartition("/")[2] for word in words]


def relative(path: str, project: Path) -> str:
    """A runner gives a file's path where it ran, which differs from one checkout to the next."""
    parts = path.split("/")
    for start in range(1, len(parts)):
        tail = "/".join(parts[start:])
        if tail and os.path.isfile(project / tail):  # noqa: PTH113
            return tail
    return path
