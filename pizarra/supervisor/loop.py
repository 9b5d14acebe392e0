"""The supervisor's loop: take in files, collect results, send out work."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from blackboard import room
from blackboard.board import Board
from blackboard.lock import take_board
from blackboard.transport import open_queue
from blackboard.watch import Watch
from pizarra.supervisor import checkouts, processes
from pizarra.supervisor.arrivals import Intake
from pizarra.supervisor.disk import Disk
from pizarra.supervisor.dispatch import Dispatcher
from pizarra.supervisor.forge.service import Forges
from pizarra.supervisor.gate_history import GateLog
from pizarra.supervisor.notify import Notifier
from pizarra.supervisor.open_tasks import Listener, OpenTasks
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas.errors import PizarraError
from workspace.sandbox import isolation

_CHORES_S = 0.5
_INTERRUPTED = 130


@dataclass(frozen=True)
class Options:
    """With `only`, the supervisor takes in and runs just those tasks, and their families."""

    default_repo: Path | None = None
    once: bool = False
    only: frozenset[str] | None = None
    listeners: list[Listener] = field(default_factory=list)
    stopping: Callable[[], bool] = lambda: False
    started: Callable[[], None] = lambda: None


def supervise(board: Board, settings: Settings, options: Options) -> int:
    """0 if all is done, 3 if something waits for a person or was rejected."""
    lock = take_board(board)
    with ExitStack() as stack:
        # Before the lock's release, so that the board is free while the last notifications go out.
        notifier = stack.enter_context(Notifier(board, settings))
        stack.callback(lock.release)
        board.pause_notice.unlink(missing_ok=True)
        config = settings.config
        check_can_start(board, settings)
        checkouts.clear(board)
        queue = open_queue(board, config)
        queue.clear()
        children = [processes.start_agents(board, config)]
        stack.callback(checkouts.clear, board)
        stack.callback(children[0].stop)
        options.started()
        local_url = ""
        if settings.provider.embedded:
            server, local_url = processes.start_local_model(board, config)
            stack.callback(server.stop)
            children.append(server)
        watch = Watch(board.inbox, queue.results_folder)
        stack.callback(watch.close)
        forges = stack.enter_context(
            Forges(board, settings, options.default_repo, options.only, notifier.fault)
        )
        open_tasks = OpenTasks(board, settings, [GateLog(board), notifier, forges, *options.listeners])
        open_tasks.tell_fault = notifier.fault
        dispatcher = Dispatcher(open_tasks, queue, local_url, lambda task: _in_scope(task, options))
        stack.callback(queue.clear)
        intake = Intake(open_tasks, options.default_repo, options.only, watch.renamed, forges)
        disk = Disk(board, notifier.fault)
        try:
            return _loop(open_tasks, dispatcher, intake, forges, disk, watch, children, options)
        except Exception as error:
            notifier.fault(f"The supervisor has stopped: {error}")
            raise


def check_can_start(board: Board, settings: Settings) -> None:
    """A command that will supervise asks first, so that a refusal leaves no task behind."""
    isolation.is_sandboxed(settings.config.sandbox)
    check_credentials(board, settings)


def check_credentials(board: Board, settings: Settings) -> None:
    if not settings.provider.has_credentials():
        raise PizarraError(
            "there is no model to work with. Either set ANTHROPIC_API_KEY, or put "
            f'backend = "local" in {board.config} to use a small embedded model that needs no key'
        )


def _loop(
    open_tasks: OpenTasks,
    dispatcher: Dispatcher,
    intake: Intake,
    forges: Forges,
    disk: Disk,
    watch: Watch,
    children: list[processes.Child],
    options: Options,
) -> int:
    open_tasks.recover()
    chores_at, more = 0.0, False
    while not options.stopping():
        open_tasks.settings.refresh()
        forges.follow_config(open_tasks.tasks.values())
        # Asked before the inbox is read, because a forge's last act may be to put a file there.
        may_post = more or (options.once and forges.are_busy)
        more = False
        try:
            more = intake.take_in()
            dispatcher.collect()
            if time.monotonic() >= chores_at:
                chores_at = time.monotonic() + _CHORES_S
                # An idle board writes nothing, so its disk is left to sleep.
                if open_tasks.ready or open_tasks.halted or intake.troubled or disk.full:
                    disk.look()
                _do_chores(open_tasks, dispatcher, children)
            dispatcher.send_ready()
        except OSError as error:
            if not room.is_lacking(error):
                raise
            disk.note_full()
        if options.once and disk.stays_full:
            return 3
        is_expecting = intake.expecting or (options.once and (may_post or forges.are_busy))
        if options.once and not (more or is_expecting or dispatcher.attempts):
            mine = [task for task in open_tasks.tasks.values() if _in_scope(task, options)]
            is_stuck = dispatcher.pause.lasts(open_tasks.settings.config.model_retries)
            if is_stuck or not any(task.id in open_tasks.ready for task in mine):
                halted = open_tasks.halted.keys() & options.only if options.only else open_tasks.halted
                return 3 if mine or halted or intake.troubled or forges.are_behind else 0
        if more:
            watch.wait(0)
        elif is_expecting or open_tasks.ready:
            watch.wait(dispatcher.poll_s)
        else:
            watch.wait(_CHORES_S)
    return _INTERRUPTED if options.once else 0


def _do_chores(open_tasks: OpenTasks, dispatcher: Dispatcher, children: list[processes.Child]) -> None:
    for child in children:
        child.revive()
    dispatcher.check_pulses()
    open_tasks.ledger.count_late_replies()
    dispatcher.resume_funded()
    open_tasks.retry_halted()


def _in_scope(task: TaskRecord, options: Options) -> bool:
    return options.only is None or task.belongs_to(options.only)
