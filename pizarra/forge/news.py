"""Tells the forge where a task stands: its question, its pull request, or how else it ended."""

import logging
import re
import shlex

from blackboard import atomic
from blackboard.forge_files import ForgeFiles
from pizarra.flow.steps import End, Wait
from pizarra.forge import outgoing, pulls
from pizarra.forge.address import Address
from pizarra.forge.client import Forge
from pizarra.forge.errors import PushHeld, PushRefused
from pizarra.forge.lineage import last_delivery, thread_of
from pizarra.forge.wording import how_to_reply, say
from pizarra.reports import notices
from pizarra.tasks.members import kept_steps, patch_of
from pizarra.tasks.record import TaskRecord
from schemas.config import RepoConfig
from schemas.trail import Delivered
from text import escape

log = logging.getLogger("pizarra")


def has_news(task: TaskRecord, settings: RepoConfig, address: Address) -> bool:
    step = task.state.next
    if isinstance(step, End) and task.state.works_for:
        return False  # The task that it works for speaks for both.
    if patch_of(task):
        return False  # Its report, too, tells of work that is not committed.
    if step == End("done") and settings.pull_request and last_delivery(task):
        return True
    return isinstance(step, Wait | End) and thread_of(task, address) is not None


def tell(forge: Forge, settings: RepoConfig, task: TaskRecord) -> None:
    """For a task that `has_news`."""
    step, thread = task.state.next, thread_of(task, forge.address)
    if isinstance(step, Wait) and thread:
        notice = outgoing.public(task, notices.body(task, step, commands=False))
        text = f"{notice}\n\n{how_to_reply(task, step)}"
        outgoing.comment_once(forge, thread, text, outgoing.mark(task, step.seq))
    if not isinstance(step, End):
        return
    maker = last_delivery(task) if step.state == "done" else None
    if maker and maker.state.delivered and settings.pull_request:
        if not ForgeFiles(task.board).pull(task.id):
            _publish(forge, settings, task, maker.state.delivered, thread)
    elif thread:
        outgoing.comment_once(
            forge, thread, _ending(task, maker), outgoing.mark(task, len(task.trail.entries))
        )


def _publish(
    forge: Forge, settings: RepoConfig, task: TaskRecord, work: Delivered, thread: int | None
) -> None:
    files = ForgeFiles(task.board)
    try:
        pull = pulls.publish(forge, settings, task, work)
    except PushHeld as held:
        if thread:
            text = outgoing.public(task, f"{say(task, 'held', branch=work.branch)} {escape.markdown(held)}.")
            outgoing.comment_once(forge, thread, text, outgoing.mark(task, 1, "held"))
        raise
    except PushRefused as refusal:
        _explain(forge, task, work, thread, str(refusal))
        raise
    for relative in task.lineage():
        files.refusal(relative.id).unlink(missing_ok=True)
    if pull:
        for task_id in (*task.delivered_parts, task.id):
            files.keep_pull(task_id, pull)
        log.info("%s is in the pull request %s", task.id, pull.url)


def _explain(forge: Forge, task: TaskRecord, work: Delivered, thread: int | None, said: str) -> None:
    """On the board and in the thread, once for each attempt that a person asked for."""
    files = ForgeFiles(task.board)
    remedy = say(task, "allow_push")
    if re.search(r"without `?workflows?`? (scope|permission)", said):
        remedy = say(task, "allow_workflows")
    text = f"{say(task, 'push_refused', branch=work.branch)}\n\n{escape.block(said)}\n\n{remedy}"
    again = say(task, "retry_here", f"touch {shlex.quote(str(files.due(task.id)))}")
    atomic.replace(files.refusal(task.id), f"# {task.id}\n\n{text} {again}\n".encode())
    if thread:
        own_mark = outgoing.mark(task, 1, f"refused {files.due(task.id).read_text()}")
        outgoing.comment_once(forge, thread, outgoing.public(task, f"{text} {say(task, 'retry')}"), own_mark)


def _ending(task: TaskRecord, maker: TaskRecord | None) -> str:
    kept = kept_steps(task)
    if kept and not any(map(patch_of, task.members())):
        branches = ", ".join(f"pizarra/{step}" for step in kept)
        return f"{say(task, 'cancelled', task_id=task.id)} {say(task, 'steps_kept', branches)}"
    if task.state.next == End("cancelled"):
        return say(task, "cancelled", task_id=task.id)
    report = outgoing.public(task, notices.for_forge(task))
    if maker and maker.state.delivered:
        return f"{report}\n\n{say(task, 'kept_local', branch=maker.state.delivered.branch)}"
    return report
