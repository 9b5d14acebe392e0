"""What reviewers found in a task's work or in a diff under review, the worst first."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from pizarra.flow.state import BuildState, ReviewState
from pizarra.tasks.record import TaskRecord
from schemas.replies import Issue, Verdict
from schemas.review import Finding, Review
from schemas.trail import Concluded

F = TypeVar("F", Issue, Finding)
_SEVERITIES = ("critical", "warning", "info")


def worst_first(issues: Sequence[F]) -> list[F]:
    return sorted(issues, key=lambda issue: _SEVERITIES.index(issue.severity))


def tally(issues: Sequence[Issue | Finding]) -> str:
    counts = Counter[str](issue.severity for issue in issues)
    return ", ".join(f"{counts[severity]} {severity}" for severity in _SEVERITIES if counts[severity])


def standing_findings(task: TaskRecord) -> list[Issue]:
    """Those of the last verdict, if it is about the work as it stands."""
    if isinstance(task.state, BuildState) and task.state.verdict:
        return worst_first(task.read(task.state.verdict.verdict, Verdict).issues)
    return []


def panel_report(task: TaskRecord) -> Review | None:
    """None unless the task is a review that has ended."""
    last = task.trail.entries[-1].event
    if not (isinstance(task.state, ReviewState) and isinstance(last, Concluded)):
        return None
    return next((task.read(ref, Review) for ref in last.exports if ref.path.endswith(".json")), None)
