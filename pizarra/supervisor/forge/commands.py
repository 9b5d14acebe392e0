"""Turns a comment that starts with `/pizarra` into an answer in the inbox."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from pizarra.flow.released import predates_following
from pizarra.flow.steps import End, Wait
from pizarra.forge import feedback, outgoing
from pizarra.forge.client import Forge
from pizarra.forge.lineage import last_delivery, thread_of
from pizarra.forge.payloads import Account, ForgeReview, ThreadComment, Writing
from pizarra.forge.remote import Remote
from pizarra.forge.typed import typed_command
from pizarra.forge.wording import say
from pizarra.inbox.follow_ups import subject_of
from pizarra.inbox.post import post_answer
from pizarra.inbox.task_file import read_amount
from pizarra.tasks.record import TaskRecord
from schemas.errors import Invalid
from schemas.forge import CommentCommand
from schemas.inbox import Answer, PullFeedback
from schemas.trail import FromInbox
from text import escape
from text.secrets import without_tokens

log = logging.getLogger("pizarra")

_NAMES = ("answer", "approve", "accept", "cancel", "revise", "tell")
_COMMAND = re.compile(r"/pizarra\s*(\w*)[:,]?\s*(.*)", re.DOTALL | re.IGNORECASE)
_BUDGET = re.compile(r"(?:--budget[ =]+(\S+))?(.*)", re.DOTALL | re.IGNORECASE)
_POSTED = re.compile(rf".+\.({'|'.join(_NAMES)})-[0-9a-f]{{8}}\.json")
_MAX_CHARS = 65_536


def command_in(comment: ThreadComment | Writing, number: int) -> CommentCommand | None:
    if not (comment.user and number and (text := typed_command((comment.body or "")[: 4 * _MAX_CHARS]))):
        return None
    return CommentCommand(comment.id, number, comment.user.login, without_tokens(text[: _MAX_CHARS + 1]))


def in_reviews(forge: Forge, number: int, since: datetime) -> Iterator[CommentCommand]:
    for review in forge.reviews(number):
        # Gitea dates a review from its first pending comment, and updates it when it is sent.
        at = review.updated_at or review.submitted_at
        if at and at >= since and review.state != "PENDING" and (command := command_in(review, number)):
            yield replace(command, reviewed_at=at)


def are_in_inbox(board: Board) -> bool:
    # The inbox first: a file goes from there to `.taken`, and then gets its entry.
    return any(_POSTED.fullmatch(path.name) for path in (*board.inbox.glob("*"), *board.taken.glob("*/*")))


def cancel(task: TaskRecord, by: str) -> None:
    """Once, however often it is asked before the inbox is read."""
    name = f"{task.id}.cancel-*"
    if not (any(task.board.inbox.glob(name)) or any(task.board.taken.glob(f"*/{name}"))):
        with suppress(Invalid):  # It has ended, or is being delivered.
            post_answer(task.board, Answer("cancel", task.id, by=by))
            log.info("%s is cancelled by %s", task.id, by)


def obey(forge: Forge, command: CommentCommand, tasks: list[TaskRecord]) -> bool:
    """`tasks` are those of its issue or pull request, oldest first. False if its turn has not come."""
    by = command.by
    for task in tasks:
        if any(isinstance(entry.event, FromInbox) and entry.event.by == by for entry in task.trail.entries):
            return True
        began = task.trail.entries[0].at
        if command.reviewed_at and command.reviewed_at < began and predates_following(task.state):
            return True  # It got silence then, and a person asked again.
    if not forge.may_write(command.author):
        log.warning("a command by %s is ignored: they may not write to %s", by, forge.address.url)
        return True
    try:
        if re.match(r"/pizarra\s+retry\b", command.text, re.IGNORECASE):
            _retry(command, tasks)
            return True
        parsed, named = _parsed(command, tasks)
        if not (answer := _addressed(forge, command, parsed, named or tasks)):
            return False
        if answer.command == "revise" and command.reviewed_at:
            answer = _with_line_comments(forge, command, answer)
        post_answer(tasks[0].board, replace(answer, by=by))
    except Invalid as error:
        text = outgoing.public(tasks[-1], f"{say(tasks[-1], 'refused')} {escape.markdown(error)}")
        outgoing.comment_once(forge, command.number, text, outgoing.mark(tasks[0], 1, f"re {command.id}"))
    return True


def _with_line_comments(forge: Forge, command: CommentCommand, answer: Answer) -> Answer:
    """This is how a token's own user asks for changes, which no forge lets a pull request's author do."""
    review = ForgeReview(command.id, user=Account(command.author))
    if text := feedback.of_review(forge, command.number, review):
        return replace(answer, feedback=PullFeedback("review", text, review=command.id))
    return answer


def _retry(command: CommentCommand, tasks: list[TaskRecord]) -> None:
    """The task has ended, so this is no answer to it. The latest work holds any that was refused before."""
    files = ForgeFiles(tasks[0].board)
    refused = [task for task in tasks if files.refusal(task.id).exists()]
    if not refused:
        raise Invalid(say(tasks[-1], "no_refusal"))
    files.retry(refused[-1].id, command.id)


def _parsed(command: CommentCommand, tasks: list[TaskRecord]) -> tuple[Answer, list[TaskRecord]]:
    """With it comes the member of a family whose id is its first word, if any."""
    task = tasks[-1]
    found = _COMMAND.fullmatch(command.text)
    if len(command.text) > _MAX_CHARS:
        raise Invalid(say(task, "too_long", f"{_MAX_CHARS:,}"))
    if command.text.startswith(">"):
        raise Invalid(say(task, "quoted"))
    if not found or found[1].lower() not in _NAMES:
        raise Invalid(say(task, "unknown", ", ".join((*_NAMES, "retry"))))
    name, rest = found[1].lower(), found[2]
    named = [one for one in tasks if one.state.head and rest.split()[:1] == [one.id] and name != "revise"]
    if named:
        rest = rest.removeprefix(named[0].id).lstrip()
    words = _BUDGET.fullmatch(rest)
    assert words
    budget = read_amount(words[1]) if words[1] else None
    return Answer(name, task.id, text=words[2].strip(), budget_usd=budget), named  # type: ignore[arg-type]


def _addressed(
    forge: Forge, command: CommentCommand, answer: Answer, tasks: list[TaskRecord]
) -> Answer | None:
    still_open = [task for task in tasks if not isinstance(task.state.next, End)]
    waiting = [(task, step) for task in still_open if isinstance(step := task.state.next, Wait)]
    if answer.command == "revise":
        if waiting:
            raise Invalid(say(tasks[-1], "still_waits", waiting[-1][0].id))
        # One after another, so that each starts from the one before.
        files = ForgeFiles(tasks[0].board)
        if any(files.due(task.id).exists() for task in tasks):
            return None
        return _revision(forge, answer, tasks)
    if answer.command in ("cancel", "tell") or not waiting:
        # Unless it names a member, it is for the whole family.
        last = (still_open or tasks)[-1]
        if last.state.head and len(tasks) > 1:
            return replace(answer, task_id=last.state.head)
        return replace(answer, task_id=last.id)
    # A "yes" must never approve what its writer had not been shown.
    shown = []
    for task, step in waiting:
        asked_in = thread_of(task, forge.address) or command.number
        question = outgoing.marked(forge.comments(asked_in), outgoing.mark(task, step.seq))
        if question and _is_after(command, question):
            shown.append((task, step))
    # The parent's question names no task, so a command that names none is for it.
    shown = [(task, step) for task, step in shown if not task.state.head] or shown
    if len(shown) > 1 and shown[-1][0].state.head:
        raise Invalid(say(tasks[-1], "which_step", ", ".join(task.id for task, _ in shown)))
    if shown:
        return replace(answer, task_id=shown[-1][0].id, seq=shown[-1][1].seq)
    raise Invalid(say(tasks[-1], "early"))


def _is_after(command: CommentCommand, question: Writing) -> bool:
    """Comments are numbered in order. Reviews have numbers of their own."""
    if command.reviewed_at and question.created_at:
        return question.created_at <= command.reviewed_at
    return question.id < command.id


def _revision(forge: Forge, answer: Answer, tasks: list[TaskRecord]) -> Answer:
    """Of the latest work, as it stands on the forge: people commit there too."""
    files = ForgeFiles(tasks[0].board)
    whole = [task for task in tasks if not task.state.works_for and last_delivery(task)]
    for task in reversed(whole):
        if opened := files.pull(task.id):
            pull, remote = forge.pull(opened.number), Remote(task.repo, forge)
            branch = pull.base.ref
            if not pull.merged:
                branch, remote = opened.branch, remote.home
            if tip := remote.branches().tips.get(branch):
                remote.keep(branch, tip)
            return replace(answer, task_id=_last_word(task, tasks), base=tip)
    return replace(answer, task_id=_last_word((whole or tasks)[-1], tasks))


def _last_word(work: TaskRecord, tasks: list[TaskRecord]) -> str:
    """A question about the work that has just been answered, so that the follow-up knows it; or the work."""
    return tasks[-1].id if subject_of(tasks[-1]).id == work.id else work.id
