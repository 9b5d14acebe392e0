"""The review of a diff: what the panel is given, and the report that comes of it."""

from typing import Literal

from schemas.base import Count, GitId, Message, Positive, Ref
from schemas.replies import Issue, Severity

Gap = Literal["lock_file", "generated", "vendored", "binary", "no_content", "budget", "failed"]
Flag = Literal["unconfirmed", "disputed", "reproduced"]


class Subject(Message, frozen=True):
    """A diff to review, cut into parts. `head` is null if it came as a file.

    `messages` are its author's commit messages. `exact`: it is a patch that git made against the base."""

    diff: Ref
    head: GitId | None
    outline: Ref
    parts: tuple[Ref, ...]
    messages: Ref | None = None
    exact: bool = False


class Stretch(Message, frozen=True):
    """From one line of a file to another, both included."""

    first: Count
    last: Count


class ChangedFile(Message, frozen=True):
    """A file of the diff. `hunks` are the lines shown; `skipped` is the rule that keeps it from review."""

    path: str
    old_path: str
    notes: tuple[str, ...]
    added: Count
    removed: Count
    hunks: tuple[Stretch, ...]
    skipped: Gap | None


class Outline(Message, frozen=True):
    """A diff without its text."""

    files: tuple[ChangedFile, ...]


class Piece(Message, frozen=True):
    """What a part holds of one file. `lines` is null if that is the file's whole change."""

    path: str
    lines: Stretch | None


class DiffPart(Message, frozen=True):
    """As much of a diff as one reviewer is shown at once, with line numbers."""

    pieces: tuple[Piece, ...]
    text: str


# With no default written out, a reply from before `command` existed is stored as the same bytes.
class PanelIssue(Issue, frozen=True, omit_defaults=True):
    """One problem in a change. `command` is one that was run, and that showed the problem."""

    command: str | None = None


class PanelVerdict(Message, frozen=True):
    """The problems in one part of a change."""

    approved: bool
    issues: tuple[PanelIssue, ...]


class Found(Message, frozen=True):
    """One reviewer's verdict on one part."""

    role: str
    verdict: Ref


class Brief(Message, frozen=True):
    """What one job of the panel may see. Only the synthesis is given `found`."""

    diff: Ref
    head: GitId | None
    outline: Ref
    part: Ref
    part_count: Positive
    analysis: Ref | None
    found: tuple[Found, ...]
    incomplete: bool
    messages: Ref | None = None
    exact: bool = False


class Finding(Message, frozen=True):
    """An issue in the report. `unconfirmed`: its place is not in the change. `reproduced`: its reviewer
    ran `command` to show it. `disputed`: the synthesis left out or lowered a critical finding, or left out a
    reproduced one."""

    description: str
    severity: Severity
    file: str | None
    line: int | None
    found_by: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    command: str | None = None


class NotReviewed(Message, frozen=True):
    """What was left out, and why. `role` is null for a rule; `file` is null for a role with no part."""

    file: str | None
    lines: Stretch | None
    reason: Gap
    role: str | None
    detail: str


class Review(Message, frozen=True):
    """The report. `left_out` counts the lesser findings that the synthesis judged to be noise."""

    complete: bool
    not_reviewed: tuple[NotReviewed, ...]
    summary: str
    issues: tuple[Finding, ...]
    reviewed: tuple[str, ...] = ()
    left_out: Count = 0
    notes: tuple[str, ...] = ()
