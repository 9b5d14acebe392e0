"""Adds a review's trail up to its report."""

from collections.abc import Iterator

from agents.review import findings
from pizarra.flow import review
from pizarra.flow.state import ReviewState
from pizarra.tasks.record import TaskRecord
from schemas.base import Lang, Work
from schemas.outcomes import Analyzed, Failed, Inspected, Synthesized
from schemas.replies import Analysis, Synthesis
from schemas.review import DiffPart, Gap, NotReviewed, Outline, PanelVerdict, Review
from schemas.roles import ROLE_OF
from text.messages import message


def empty(lang: Lang) -> Review:
    return Review(complete=True, not_reviewed=(), summary=message("review.empty", lang), issues=())


def assemble(task: TaskRecord, state: ReviewState) -> Review:
    subject, lang = state.subject, state.submitted.lang
    outline = task.read(subject.outline, Outline)
    if not outline.files:
        return empty(lang)
    places = findings.Places(outline)
    verdicts = ((found.role, task.read(found.verdict, PanelVerdict).issues) for found in review.found(state))
    issues, left_out = findings.gather(places, verdicts), 0
    summary = "" if subject.parts else message("review.all_skipped", lang)
    if isinstance(analyzed := state.panel.get(Work("analyze")), Analyzed):
        summary = task.read(analyzed.analysis, Analysis).summary
    if isinstance(synthesized := state.panel.get(Work("synthesize")), Synthesized):
        synthesis = task.read(synthesized.synthesis, Synthesis)
        issues, left_out = findings.reconcile(places, issues, synthesized.shown, synthesis.issues)
        summary = synthesis.summary.strip() or summary
    failed = list(_failed(task, state))
    gaps = list(failed)
    reviewed = []
    missed = {gap.file for gap in failed}
    for file in outline.files:
        if file.skipped:
            why = message(f"gap.{file.skipped}", lang)
            gaps.append(NotReviewed(file.path, None, file.skipped, None, why))
        elif file.path not in missed:
            reviewed.append(file.path)
    notes = []
    if any(isinstance(end, Inspected) and not end.at_head for end in state.panel.values()):
        notes.append(message("review.off_head", lang))
    if subject.parts and not state.models.has_reviewer:
        notes.append(message("review.small_model", lang))
    return Review(
        complete=not failed and all(gap.reason != "no_content" for gap in gaps),
        not_reviewed=tuple(dict.fromkeys(gaps)),
        summary=summary,
        issues=tuple(issues),
        reviewed=tuple(dict.fromkeys(reviewed)),
        left_out=left_out,
        notes=tuple(notes),
    )


def _failed(task: TaskRecord, state: ReviewState) -> Iterator[NotReviewed]:
    for work in (*review.inspections(state), Work("analyze"), Work("synthesize")):
        if not isinstance(end := state.panel.get(work), Failed):
            continue
        reason: Gap = "budget" if end.reason == "budget" else "failed"
        if not work.part:
            yield NotReviewed(None, None, reason, ROLE_OF[work.job], end.detail)
            continue
        for piece in task.read(state.subject.parts[work.part - 1], DiffPart).pieces:
            yield NotReviewed(piece.path, piece.lines, reason, ROLE_OF[work.job], end.detail)
