"""The live table. The supervisor only hands entries over; reading and drawing happen on another thread."""

import copy
import sys
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Self

from msgspec.structs import replace
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.text import Text

from blackboard.board import Board
from pizarra.flow.steps import End
from pizarra.tasks.amount import Amount
from pizarra.tasks.listing import Listing, Reader
from pizarra.tasks.paused import pause_cause
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.summary import Summary, load_summary, summarise, with_members
from pizarra.ui.terminal.screen import line
from pizarra.ui.terminal.tables import task_table
from pizarra.ui.terminal.task_view import step_line
from schemas.errors import PizarraError
from schemas.trail import Entry

_FRAME_S, _TICK_S, _IDLE_S = 0.2, 1.0, 20.0
_ENDED_SHOWN = 5
_ID_CELLS = 30
_LOADED_PER_FRAME = 25


class LiveTable:
    """A listener. `only` names the open tasks that it starts with; by default, all of them."""

    def __init__(self, board: Board, console: Console, only: frozenset[str] | None = None) -> None:
        self._board = board
        self._console = console
        self._only = only
        self._heard: deque[TaskRecord] = deque()
        self._unread: list[str] = []
        self._tasks: dict[str, Summary] = {}
        self._reader: Reader | None = None
        self._open_reviews: dict[str, Summary] = {}
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve, name="live table", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join()

    def __call__(self, task: TaskRecord, entry: Entry) -> None:
        if not self._thread.is_alive():
            return
        # A copy, because the supervisor goes on changing the task. Entries and states are frozen.
        frozen = copy.copy(task)
        frozen.trail = copy.copy(task.trail)
        frozen.trail.entries = task.trail.entries[: entry.seq]
        self._heard.append(frozen)
        self._wake.set()

    def _serve(self) -> None:
        if self._only is None:
            self._reader = Reader(self._board, writes=False)
            self._unread = self._reader.projection.refresh().open_ids()
            self._find_open_reviews()
        else:
            self._unread = list(self._only)
        # A terminal that has gone away must not trouble the tasks.
        with suppress(OSError):
            live = Live(
                console=self._console,
                auto_refresh=False,
                transient=self._only is not None,
                redirect_stderr=sys.stderr.isatty(),
            )
            with live:
                while True:
                    closing = self._closing.is_set()
                    self._wake.clear()
                    self._draw(live, closing)
                    if closing:
                        return
                    self._closing.wait(_FRAME_S)
                    if not self._unread:
                        self._wake.wait(_TICK_S if self._is_ticking() else _IDLE_S)

    def _draw(self, live: Live, closing: bool) -> None:
        heard = [self._heard.popleft() for _ in range(len(self._heard))]
        for task in {task.id: task for task in heard}.values():
            with suppress(PizarraError, OSError):  # The supervisor reports a damaged task itself.
                # What the trail lists: a call in flight would show at its worst case, and then fall.
                spent = Amount.of(task.listed_calls().values())
                spent += Amount(sum((part.cost_usd for part in task.ended_parts), Decimal(0)))
                self._tasks[task.id] = replace(summarise(task), cost=spent)
        for _ in range(min(len(self._unread), _LOADED_PER_FRAME)):
            task_id = self._unread.pop()
            if task_id not in self._tasks and (summary := load_summary(self._board, task_id)):
                self._tasks[task_id] = summary
        is_dismissed = any(self._board.dismissal(task_id).exists() for task_id in self._open_reviews)
        if is_dismissed or any(isinstance(task.state.next, End) for task in heard):
            self._find_open_reviews()
        live.update(self._view(closing))
        if heard:
            cells = min(max(map(len, self._tasks), default=1), _ID_CELLS)
            self._console.print(Group(*(step_line(task.trail.entries[-1], task, cells) for task in heard)))
        live.refresh()

    def _find_open_reviews(self) -> None:
        if not self._reader:
            return
        self._reader.projection.refresh(quick=True)
        listing = Listing(self._reader, {})  # With no cards, git is not asked about any branch.
        self._open_reviews = {task.id: task for task in listing.summaries(listing.open_reviews())}

    def _is_ticking(self) -> bool:
        """Whether a time on the screen counts seconds."""
        now = datetime.now(UTC)
        return any(_is_open(t) and (now - t.updated_at).total_seconds() < 62 for t in self._tasks.values())

    def _view(self, closing: bool) -> RenderableType:
        tasks = sorted(self._tasks.values(), key=lambda task: task.submitted_at)
        ended = sorted((task for task in tasks if not _is_open(task)), key=lambda task: task.updated_at)
        ended.sort(key=lambda task: task.head is None)  # A family's members give way first.
        for task in ended[:-_ENDED_SHOWN]:
            del self._tasks[task.id]
        capped = sum(task.is_capped for task in tasks)
        # A parent's own trail says nothing while its members move.
        tasks = [with_members(task, lambda one: self._tasks.get(one.id, one)) for task in tasks]
        # A member has a row while it moves or asks, but only its family is counted.
        members = {task.id for task in tasks if task.head in self._tasks}
        tasks = [task for task in tasks if not (task.is_capped or (task.id in members and task.awaits))]
        waiting = [task for task in tasks if task.needs_you] + list(self._open_reviews.values())
        ended = [task for task in ended if task.id not in self._open_reviews]
        running = [task for task in tasks if task.state == "running" and not task.needs_you]
        room = max(self._console.height - 8, 2)
        # However many wait, half of the room is kept for those at work.
        shown = waiting[: max(room - len(running), room // 2)]
        shown = [*shown, *running, *reversed(ended[-_ENDED_SHOWN:])][:room]
        hidden = (
            len(waiting) + len(running) + len(self._unread) - sum(_is_open(t) or t.needs_you for t in shown)
        )
        needing = sum(task.id not in members for task in waiting)
        at_work = sum(task.id not in members for task in running)
        counts = [f"{needing} {'needs' if needing == 1 else 'need'} you", f"{at_work} at work"]
        if capped:
            counts.append(f"{capped:,} at the daily cap")
        if hidden:
            counts.append(f"{hidden:,} not shown")
        parts: list[RenderableType] = [Text(), Rule(Text(" · ".join(counts)), style="quiet", align="left")]
        if shown:
            parts.append(task_table(shown, self._console.width, with_members=False))
        if cause := pause_cause(self._board):
            parts.append(line(f"The board is paused: {cause}; see {self._board.pause_notice}", "bad"))
        if self._only is None and waiting:
            parts.append(line('Next: pizarra show ID · pizarra answer ID "…" · pizarra web', "quiet"))
        elif self._only is None and not running and not closing:
            parts.append(line('Drop a task in the inbox, or run pizarra submit "…". Ctrl-C stops.', "quiet"))
        return Group(*parts)


def _is_open(task: Summary) -> bool:
    return task.state in ("waiting", "running")
