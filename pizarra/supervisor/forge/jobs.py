"""The jobs of one repository's forge. Each may be killed anywhere, and done again."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from blackboard.inbox import is_arriving
from pizarra.flow.steps import End
from pizarra.forge import news, outgoing
from pizarra.forge.address import Address
from pizarra.forge.client import Forge
from pizarra.forge.errors import PushRefused
from pizarra.forge.hosted import Hosted, connect, hosting_of
from pizarra.forge.issue_tasks import has_unread_images, issue_key
from pizarra.forge.issues import read_issue
from pizarra.forge.lineage import issue_of, pull_of
from pizarra.forge.wording import say
from pizarra.supervisor.forge import closed, commands, reviews
from pizarra.supervisor.forge.following import PullFollower
from pizarra.supervisor.forge.labelled import LabelledIssues
from pizarra.tasks.projection import entry_count
from pizarra.tasks.record import TaskRecord
from pizarra.tasks.settings import Settings
from schemas.errors import Invalid, PizarraError
from schemas.forge import CommentCommand, Threads

# The first look reaches back far enough for any clock; later ones, for a comment that showed late.
_FIRST_LOOK, _OVERLAP = timedelta(days=1), timedelta(minutes=5)
_INBOX_LIMIT_S = 10


class ForgeJobs:
    """The supervisor's thread adds to `wanted_issues`, and takes from `read_issues`: None, or why not."""

    def __init__(
        self,
        board: Board,
        settings: Settings,
        folder: Path,
        only: frozenset[str] | None,
        check_running: Callable[[], None],
    ) -> None:
        self.wanted_issues: set[int | str] = set()
        self.read_issues: dict[int | str, Invalid | None] = {}
        self._board = board
        self._files = ForgeFiles(board)
        self._settings = settings
        self._folder = folder
        self._only = only
        self._check_running = check_running
        self._told: dict[str, int] = {}
        self._followers: dict[tuple[Address, int], PullFollower] = {}
        self._at_rest: set[tuple[Address, int, int]] = set()
        self._known_address: Address | None = None
        self._connected: Forge | None = None

    def begin_round(self, hosted: Hosted) -> None:
        """Follows the config and `origin`, which may have changed."""
        self._hosted, self._known_address = hosted, None

    def read_issue(self, given: int | str) -> None:
        try:
            self._address.issue_number(given)
            self._files.keep_issue(issue_key(self._folder, given), read_issue(self._forge, given))
            self.read_issues[given] = None
        except Invalid as error:
            self.read_issues[given] = error
        self.wanted_issues.discard(given)

    def send_news(self, task_id: str) -> None:
        if not (stamp := entry_count(self._board, task_id)):
            self._files.due(task_id).unlink(missing_ok=True)  # The task was deleted.
        if self._told.get(task_id, 0) == stamp:
            return
        if task := self._task_if_ours(task_id):
            self._link(task)
            closed.keep_work(task)
            if task_id not in self._told:
                self._say_unread_images(task)
            if reviews.subject_of(task)[0]:
                if isinstance(task.state.next, End):
                    reviews.post(self._forge, task)
            elif news.has_news(task, self._hosted.settings, self._address):
                try:
                    self._tell(task)
                except PushRefused:
                    self._files.due(task_id).unlink(missing_ok=True)
                    raise
                self._link(task)
            if isinstance(task.state.next, End):
                self._files.due(task_id).unlink(missing_ok=True)
                self._told.pop(task_id, None)
                return
        self._told[task_id] = stamp

    def _say_unread_images(self, task: TaskRecord) -> None:
        number = None if task.state.submitted.parent else issue_of(task, self._address)
        if number and has_unread_images(task.request.task):
            text = say(task, "images_told", "/pizarra tell", task_id=task.id)
            outgoing.comment_once(self._forge, number, text, outgoing.mark(task, 1, "images"))

    def _tell(self, task: TaskRecord) -> None:
        is_to_push = self._hosted.settings.pull_request and not self._files.pull(task.id)
        if not (is_to_push and closed.holds_back(self._forge, task)):
            news.tell(self._forge, self._hosted.settings, task)

    def take_labelled_issues(self) -> None:
        if not (label := self._hosted.settings.watch_label):
            return
        known, labelled = self._threads.tasks, LabelledIssues(self._board, self._hosted, self._forge)
        for issue in sorted(self._forge.labelled_issues(label), key=lambda issue: issue.number):
            if not known.get(issue.number):
                self._add_to_thread(issue.number)  # Its comments may hold the approval.
                if labelled.take(issue):
                    self._add_to_thread(issue.number, self._address.task_id(issue.number))

    def stop_closed_issues(self) -> None:
        for task in self._due_tasks():
            if issue_of(task, self._address):
                closed.cancel_if_closed(self._forge, task)

    def review_pulls(self) -> None:
        if self._hosted.settings.review_pulls:
            reviews.PullReviews(self._board, self._hosted, self._forge).look(self._due_tasks())
        elif self._files.has_seen_pulls() and (seen := self._files.seen_pulls(self._address.url)):
            # What gathers from now on is a backlog, if it is turned on again.
            self._files.keep_seen_pulls(self._address.url, replace(seen, is_on=False))

    def read_comments(self) -> None:
        threads = self._threads
        if not threads.tasks or not threads.read_until:
            return
        since = threads.read_until - _OVERLAP
        comments = sorted(self._forge.comments_since(since), key=lambda one: one.id)
        found = {one.id: command for one in comments if (command := commands.command_in(one, one.number))}
        fresh = [command for command in found.values() if command.id not in threads.heard]
        reviewed = [one for one in self._commands_in_reviews(since) if one.id not in threads.heard_reviews]
        self._keep_threads(
            replace(
                threads,
                read_until=max([threads.read_until, *(one.updated_at for one in comments)]),
                heard=(*threads.heard, *(command.id for command in fresh)),
                heard_reviews=(*threads.heard_reviews, *(command.id for command in reviewed)),
                pending=(*threads.pending, *fresh, *reviewed),
            )
        )

    def _commands_in_reviews(self, since: datetime) -> Iterator[CommentCommand]:
        """No forge lists a repository's reviews, so each of our open pull requests is asked."""
        if not self._hosted.settings.pull_request or not self._files.pull_ids():
            return
        known = self._threads.tasks
        for pull in self._forge.open_pulls():
            if pull.number in known:
                yield from commands.in_reviews(self._forge, pull.number, since)

    def followed_pulls(self) -> list[int]:
        """With them may be issues, which `follow` tells apart once."""
        settings = self._hosted.settings
        if not settings.pull_request or settings.follow_pulls is False:
            return []
        threads = self._threads.tasks
        return [
            number
            for number, ids in threads.items()
            if (self._address, number, len(ids)) not in self._at_rest
        ]

    def follow(self, number: int, is_poll_due: bool) -> None:
        # In this order: a revision that leaves the inbox is due by then, and so is linked.
        may_start = not commands.are_in_inbox(self._board)
        for task_id in self._files.due_ids():
            if task_id not in self._told and (task := self._task_if_ours(task_id)):
                self._link(task)
        threads, key = self._threads, (self._address, number)
        ids = threads.tasks[number]
        may_start &= all(command.number != number for command in threads.pending)
        if key not in self._followers:
            for opened in filter(None, map(self._files.pull, ids)):
                if opened.number == number and self._files.followed(opened.url).closed_with != len(ids):
                    self._followers[key] = PullFollower(self._board, self._forge, opened)
                    break
        if follower := self._followers.get(key):
            follower.follow(ids, is_poll_due, may_start, self._settings.config)
        if not follower or follower.has_stopped(ids):
            self._followers.pop(key, None)
            self._at_rest.add((*key, len(ids)))

    def pending_commands(self) -> tuple[CommentCommand, ...]:
        return self._threads.pending

    def obey(self, command: CommentCommand) -> None:
        self._await_inbox()
        for task in self._due_tasks():
            self._link(task)
        ids = self._threads.tasks.get(command.number, ())
        if any(is_arriving(self._board, one) for one in {*ids, self._address.task_id(command.number)}):
            return
        tasks = [TaskRecord.load(self._board, one) for one in ids if entry_count(self._board, one)]
        # An id may have gone to another task since it was listed.
        tasks = [task for task in tasks if command.number in self._threads_of(task)]
        if not tasks and command.number in self._threads.tasks:
            labelled = LabelledIssues(self._board, self._hosted, self._forge)
            if labelled.waits(command.number) and labelled.obey(command):
                self._add_to_thread(command.number, self._address.task_id(command.number))
        # With no task of ours, it may be meant for another board.
        if not tasks or commands.obey(self._forge, command, tasks):
            threads = self._threads
            self._keep_threads(
                replace(threads, pending=tuple(one for one in threads.pending if one != command))
            )
            for task in tasks:
                if self._files.refusal(task.id).exists() and self._files.due(task.id).exists():
                    self.send_news(task.id)  # The command was `retry`.

    def _await_inbox(self) -> None:
        """Until the trails show what earlier commands did, which tells whether this one was applied too."""
        deadline = time.monotonic() + _INBOX_LIMIT_S
        while commands.are_in_inbox(self._board):
            self._check_running()
            if time.monotonic() > deadline:
                raise PizarraError("it waits for the answers that are still in the inbox")
            time.sleep(0.05)

    def _due_tasks(self) -> list[TaskRecord]:
        return list(filter(None, map(self._task_if_ours, self._files.due_ids())))

    def _task_if_ours(self, task_id: str) -> TaskRecord | None:
        try:
            task = TaskRecord.load(self._board, task_id)
        except PizarraError:
            return None  # The supervisor reports a damaged task.
        hosted = hosting_of(self._settings.config, task)
        names = {task.id, task.state.submitted.parent, task.state.head}
        in_scope = self._only is None or not self._only.isdisjoint(names)
        return task if in_scope and hosted and hosted.folder == self._folder else None

    def _link(self, task: TaskRecord) -> None:
        for number in self._threads_of(task):
            self._add_to_thread(number, task.id)

    def _threads_of(self, task: TaskRecord) -> list[int]:
        pull = pull_of(task)
        return list(filter(None, (issue_of(task, self._address), pull.number if pull else None)))

    def _add_to_thread(self, number: int, *task_ids: str) -> None:
        threads = self._threads
        ids = tuple(dict.fromkeys((*threads.tasks.get(number, ()), *task_ids)))
        start = threads.read_until or datetime.now(UTC) - _FIRST_LOOK
        self._keep_threads(replace(threads, tasks=threads.tasks | {number: ids}, read_until=start))

    @property
    def _threads(self) -> Threads:
        return self._files.threads(f"{self._folder} {self._address.url}")

    def _keep_threads(self, threads: Threads) -> None:
        if threads != self._threads:
            self._files.keep_threads(f"{self._folder} {self._address.url}", threads)

    @property
    def _address(self) -> Address:
        if not self._known_address:
            self._known_address = self._hosted.address()
        return self._known_address

    @property
    def _forge(self) -> Forge:
        """Made when first needed, so that a round with nothing to do takes no token and no library."""
        if not self._connected or self._connected.address != self._address:
            self._connected = connect(self._address)
        return self._connected
