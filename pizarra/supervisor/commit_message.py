"""The words of a delivered commit, above Pizarra's own trailers."""

import re
import unicodedata

from pizarra.tasks.assurance import Assurance
from schemas.plan import Plan
from text.escape import one_line
from text.references import set_apart
from text.secrets import without_tokens

MAX_SUBJECT_CHARS, MAX_BODY_CHARS = 100, 2000
# Pizarra's trailers come last, so git takes no line above them for one. But forges and audits read a line
# that speaks for someone wherever it stands: for Pizarra, for a review system, or for a person.
_SPEAKS_FOR_ANOTHER = re.compile(
    r"\W*((pizarra-[\w-]+|change-id|[\w-]+-by)\s*:|[\w-]+\s*:[^<]*<[^\s@]+@\S+>$)", re.IGNORECASE
)
# Git reads no trailer after this.
_DIVIDER = re.compile(r"\s*(# )?---")


def commit_message(title: str, plan: Plan, accepted: bool, assurance: Assurance) -> str:
    """The planner's message or, failing that, the task's title and the plan's steps."""
    paragraphs = _paragraphs(plan.commit_message or "", title)
    if not paragraphs:
        paragraphs = [title, "\n".join(f"- {one_line(step)}" for step in plan.subtasks if step != title)]
    if accepted:
        paragraphs.append("Accepted by a person after an escalation, as it was.")
    # A later test can notice this work, and a commit's words stay for good.
    if set(assurance.flaws) - {"unnoticed"}:
        paragraphs.append(_warning(assurance))
    return set_apart(without_tokens("\n\n".join(filter(None, paragraphs)))) + "\n"


def _warning(assurance: Assurance) -> str:
    rows = [f"Before you merge: {', '.join(assurance.remarks())}."]
    for work in assurance.earlier:
        if work.flaws:
            rows.append(f"- It builds on {work.task_id}: {', '.join(work.warnings())}.")
    return "\n".join(rows)


def _paragraphs(written: str, title: str) -> list[str]:
    """`title` stands in for a subject that cannot be kept, since a line of the body is no subject."""
    rows = [_printable(row[:MAX_BODY_CHARS]) for row in written.splitlines()]
    subject, *rest = "\n".join(rows).strip().split("\n")
    body = _shortened("\n".join(filter(_may_stay, rest)), MAX_BODY_CHARS).strip("\n")
    if not (_may_stay(subject) and re.search(r"\w", subject)):
        if not body:
            return []
        subject = title
    return [_shortened(subject, MAX_SUBJECT_CHARS), *re.split(r"\n{2,}", body)]


def _may_stay(row: str) -> bool:
    return not (_SPEAKS_FOR_ANOTHER.match(row) or _DIVIDER.match(row))


def _printable(row: str) -> str:
    plain = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", row).expandtabs(4)
    return "".join(char for char in plain if unicodedata.category(char) not in ("Cc", "Cf", "Cs")).rstrip()


def _shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    cut = text[: limit - 1]
    return (cut.rpartition(" ")[0] or cut).rstrip() + "…"
