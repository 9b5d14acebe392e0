"""Replies to a review's line comments. What was changed is read from git; an agent's words are quoted."""

import re

from blackboard.forge_files import ForgeFiles
from pizarra.flow.steps import End, Wait
from pizarra.forge import outgoing
from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import LineNote
from pizarra.forge.wording import say
from pizarra.tasks.record import TaskRecord
from schemas.outcomes import Built
from text import escape
from text.clipping import clip
from workspace.git import repository
from workspace.git.command import git, line

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_QUOTED_CHARS = 1500


def reply_to_review(forge: Forge, number: int, review_id: int, task: TaskRecord) -> None:
    """For a task that has ended or waits. Each comment gets one reply for the end, and one for all waits."""
    review = next((one for one in forge.reviews(number) if one.id == review_id), None)
    if review is None:
        return  # It was deleted.
    notes = list(forge.line_comments(number))
    stage = "waits" if isinstance(task.state.next, Wait) else "ended"
    for note in filter(review.is_author_of, notes):
        own_mark = outgoing.mark(task, 1, f"{stage} {note.id}")
        if note.pull_request_review_id != review_id or outgoing.marked(notes, own_mark):
            continue
        text = outgoing.public(task, _reply(task, note, review.commit_id, forge.line_of(note)))
        try:
            forge.reply(number, note, f"{text}\n\n{own_mark}")
        except ForgeRefusal:
            about = outgoing.public(task, f"> {escape.code(note.path)}: {_quoted(note.body or '')}")
            outgoing.comment_once(forge, number, f"{about}\n\n{text}", own_mark)


def _reply(task: TaskRecord, note: LineNote, reviewed: str | None, row: int | None) -> str:
    state, work = task.state, task.state.delivered
    if isinstance(state.next, Wait):
        return say(task, "note_waits", task.id)
    if state.next == End("cancelled"):
        return say(task, "note_cancelled", task.id)
    if not work:
        plan = task.plan()
        return _with_words(task, say(task, "note_no_change", task.id), plan.answer if plan else None)
    if not ForgeFiles(task.board).pull(task.id):
        return say(task, "note_not_pushed", task.id)

    base, words = state.submitted.base, _builders_words(task, note)
    options = ("--no-ext-diff", "--no-textconv", "--no-renames", "-U3")
    diff = line(
        git(task.repo, "diff-tree", "-p", *options, base, work.commit, "--", f":(literal){note.path}")
    )
    commit = work.commit[:10]
    if not diff:
        fact = say(task, "note_other_files", note.path, commit=commit)
    elif row is None or not _is_same_file(task, note.path, reviewed, base):
        fact = say(task, "note_this_file", note.path, commit=commit)
    elif any(int(first) <= row < int(first) + int(size or 1) for first, size in _HUNK.findall(diff)):
        fact = say(task, "note_here", note.path, commit=commit)
    else:
        fact = say(task, "note_other_lines", note.path, commit=commit)
    return _with_words(task, fact, words)


def _is_same_file(task: TaskRecord, path: str, reviewed: str | None, base: str) -> bool:
    """If not, the comment's line number says nothing about the revision's diff."""
    if not (reviewed and repository.resolve(task.repo, reviewed)):
        return False
    return not git(task.repo, "diff-tree", "-r", reviewed, base, "--", f":(literal){path}")


def _builders_words(task: TaskRecord, note: LineNote) -> str | None:
    """Its last on this comment or, with none, on the whole."""
    about_it = summary = None
    for one in (*task.members(), task):
        for entry in one.trail.entries:
            if isinstance(entry.event, Built):
                summary = entry.event.summary
                for reply in entry.event.replies:
                    if reply.comment == note.id:
                        about_it = reply.text
    return about_it or summary


def _with_words(task: TaskRecord, fact: str, words: str | None) -> str:
    if not words:
        return fact
    return f"{fact} {say(task, 'note_words')}\n\n> {_quoted(words)}"


def _quoted(text: str) -> str:
    return escape.markdown(clip(text, _QUOTED_CHARS))
