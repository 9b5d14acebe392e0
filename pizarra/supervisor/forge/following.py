"""Follows one of Pizarra's own pull requests until it is merged or closed. It may be killed anywhere."""

import logging
from datetime import UTC, datetime
from hashlib import sha256

from msgspec.structs import replace

from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from pizarra.flow.released import predates_following
from pizarra.flow.steps import End, Wait
from pizarra.forge import feedback, outgoing
from pizarra.forge.client import CommitCheck, Forge
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.lineage import last_delivery
from pizarra.forge.next_move import (
    AnswerReview,
    MendChecks,
    MergeTarget,
    PullMove,
    ReportChecks,
    ReportLimit,
    Standing,
    events_in,
    next_move,
)
from pizarra.forge.payloads import ForgeReview, PullRequest
from pizarra.forge.remote import Remote
from pizarra.forge.replies import reply_to_review
from pizarra.forge.wording import say
from pizarra.inbox.post import post_answer
from pizarra.supervisor.forge import commands
from pizarra.tasks.projection import entry_count
from pizarra.tasks.record import TaskRecord
from schemas.config import Config
from schemas.errors import Invalid
from schemas.following import Followed, Round
from schemas.forge import OpenedPull
from schemas.inbox import Answer, PullFeedback
from text.messages import message
from workspace.git.command import git, line
from workspace.git.trial_merge import Trial, merged_trees

log = logging.getLogger("pizarra")

# After this many polls with no news, only one in this many asks for more than the pull request itself.
_QUIET_POLLS = 4
_FIRST_LOOK = "first look"


class PullFollower:
    """All that it must not forget is in its file on the board. What it holds here only saves requests."""

    def __init__(self, board: Board, forge: Forge, opened: OpenedPull) -> None:
        self._board, self._files = board, ForgeFiles(board)
        self._forge, self._opened, self._number = forge, opened, opened.number
        self._followed = self._files.followed(opened.url)
        self._last_pull: PullRequest | None = None
        self._last_standing: Standing | None = None
        self._quiet = 0
        self._known: set[str] = set()
        self._conflicts: dict[Trial, bool] = {}
        self._replied_to_wait: str | None = None

    def follow(self, ids: tuple[str, ...], is_poll_due: bool, may_start: bool, config: Config) -> None:
        """`ids` are the pull request's tasks, oldest first."""
        self._adopt_commanded(ids)
        if self._tend_last_round():
            is_poll_due, self._quiet = True, 0
        if not is_poll_due or self.has_stopped(ids):
            return
        pull = self._forge.pull(self._number)
        if pull.state != "open":
            self._stop(pull, ids)
            return
        if pull != self._last_pull:
            self._last_pull, self._quiet = pull, 0
        # One at a time, so that each starts from the one before.
        if not may_start or self._open_round or any(self._files.due(one).exists() for one in ids):
            return
        self._quiet += 1
        if self._quiet < _QUIET_POLLS or self._quiet % _QUIET_POLLS == 0:
            try:
                self._look(pull, self._pushed(ids), config)
            except Exception:
                self._quiet = 0  # Or the next try would pass for a success.
                raise

    def has_stopped(self, ids: tuple[str, ...]) -> bool:
        """A new task, as from `/pizarra revise` on one that was reopened, starts it again."""
        return self._followed.closed_with == len(ids)

    @property
    def _open_round(self) -> Round | None:
        return next((one for one in self._followed.rounds if not one.is_settled), None)

    def _keep(self, followed: Followed) -> None:
        self._files.keep_followed(self._opened.url, followed)
        self._followed = followed

    def _pushed(self, ids: tuple[str, ...]) -> list[TaskRecord]:
        """The tasks whose work the pull request holds."""
        tasks = []
        for task_id in ids:
            opened = self._files.pull(task_id)
            if opened and opened.url == self._opened.url and entry_count(self._board, task_id):
                tasks.append(TaskRecord.load(self._board, task_id))
        return tasks

    def _adopt_commanded(self, ids: tuple[str, ...]) -> None:
        """A `/pizarra revise` in a review's summary starts its own revision. Its comments get replies too."""
        for task_id in ids:
            if self._open_round:
                return
            if task_id in self._known or not entry_count(self._board, task_id):
                continue
            task = TaskRecord.load(self._board, task_id)
            asked = task.request.feedback
            is_new = all(one.task_id != task_id for one in self._followed.rounds)
            if is_new and asked and asked.review and not task.state.works_for:
                rounds = (*self._followed.rounds, Round(task_id, asked.review))
                self._keep(replace(self._followed, rounds=rounds))
            self._known.add(task_id)

    def _tend_last_round(self) -> bool:
        """Sees it into the inbox, and replies for it. True if that has settled it."""
        # The inbox first: a file goes from there to its task's trail, or to `rejected/`.
        if not (last := self._open_round) or commands.are_in_inbox(self._board):
            return False
        posting = self._followed.posting
        if entry_count(self._board, last.task_id):
            if posting:
                self._keep(replace(self._followed, posting=None))
            task = TaskRecord.load(self._board, last.task_id)
            # Its end is on the forge, and its work pushed, once it is no longer due.
            has_ended = isinstance(task.state.next, End) and not self._files.due(task.id).exists()
            begins_to_wait = isinstance(task.state.next, Wait) and self._replied_to_wait != task.id
            if last.review and (has_ended or begins_to_wait):
                reply_to_review(self._forge, self._number, last.review, task)
                self._replied_to_wait = task.id
            if not has_ended:
                return False
        elif posting and entry_count(self._board, posting.task_id) and self._posted(posting):
            return False
        rounds = (*self._followed.rounds[:-1], replace(last, is_settled=True))
        self._keep(replace(self._followed, rounds=rounds, posting=None))
        return True

    def _posted(self, answer: Answer) -> bool:
        if not any(self._board.rejected.glob(f"{answer.id}.revise-*")):
            try:
                post_answer(self._board, answer)
                return True
            except Invalid as error:
                log.error("%s cannot be started: %s", answer.id, error)
        task = TaskRecord.load(self._board, answer.task_id)
        self._say(task, say(task, "not_started", str(answer.id)), f"not started {answer.id}")
        return False

    def _stop(self, pull: PullRequest, ids: tuple[str, ...]) -> None:
        if pull.merged:
            for task in self._pushed(ids):
                for one in (task, *filter(None, map(task.beside, task.delivered_parts))):
                    if one.state.delivered:
                        self._files.mark_merged(one.id, one.state.delivered.commit)
        last = self._open_round
        if not last:
            self._keep(replace(self._followed, closed_with=len(ids)))
        elif not last.review and entry_count(self._board, last.task_id):
            commands.cancel(TaskRecord.load(self._board, last.task_id), f"the closing of {self._opened.url}")

    def _look(self, pull: PullRequest, pushed: list[TaskRecord], config: Config) -> None:
        whole = [task for task in pushed if not task.state.works_for and last_delivery(task)]
        if not whole:
            return  # They were deleted.
        task, remote = whole[-1], Remote(whole[-1].repo, self._forge)
        # From git, because a forge's own record of both ends lags behind a push.
        branches = remote.branches()
        own = branches if remote.home is remote else remote.home.branches()
        head, target = own.tips.get(pull.head.ref), branches.tips.get(pull.base.ref)
        if not (head and target):
            return
        trial = Trial(target, head)
        if trial not in self._conflicts:
            remote.home.fetch(head)
            remote.fetch(target)
            self._conflicts = {trial: merged_trees(task.repo, [trial])[trial] is None}
        standing, refusal = Standing(head, self._reviews(), self._conflicts[trial]), None
        try:
            standing = self._with_checks(standing, task, target)
        except ForgeRefusal as error:
            refusal = error  # A token that may not read checks still answers reviews.
        if predates_following(whole[0].state) and _FIRST_LOOK not in self._followed.handled:
            # An upgrade must not spend money on what people have long dealt with, or given up.
            handled = (*self._followed.handled, _FIRST_LOOK, *events_in(standing))
            self._keep(replace(self._followed, handled=handled))
        if standing != self._last_standing:
            self._last_standing, self._quiet = standing, 0
        while not self._open_round:
            if not (move := next_move(standing, self._followed, config, datetime.now(UTC))):
                break
            followed = replace(self._followed, handled=(*self._followed.handled, *move.events))
            if answer := self._make(move, task, pull, trial, config.max_corrections):
                assert answer.id and answer.feedback
                remote.home.keep(pull.head.ref, head)
                if isinstance(move, MergeTarget):
                    remote.keep(pull.base.ref, target)
                review = answer.feedback.review
                followed = replace(
                    followed, rounds=(*followed.rounds, Round(answer.id, review)), posting=answer
                )
            self._keep(followed)
        self._tend_last_round()
        if refusal:
            raise refusal

    def _reviews(self) -> tuple[ForgeReview, ...]:
        """One that holds a command is answered as that command."""
        return tuple(
            review
            for review in self._forge.reviews(self._number)
            if review.submitted_at
            and (review.verdict != "changes" or not commands.command_in(review, self._number))
        )

    def _with_checks(self, standing: Standing, task: TaskRecord, target: str) -> Standing:
        checks = self._forge.checks(standing.head)
        on_target: list[CommitCheck] = []
        if failed := {check.name for check in checks if check.result == "failed"}:
            on_target = self._forge.checks(target)
            # A check may not have run on the target's latest commit, as when it is only for some paths.
            if missing := failed - {check.name for check in on_target}:
                fork = line(git(task.repo, "merge-base", target, standing.head, ok=1))
                if fork and fork != target:
                    on_target += [check for check in self._forge.checks(fork) if check.name in missing]
        return Standing(standing.head, standing.reviews, standing.conflicts, tuple(checks), tuple(on_target))

    def _make(
        self, move: PullMove, task: TaskRecord, pull: PullRequest, trial: Trial, limit: int
    ) -> Answer | None:
        """Says what is only to be said. For the rest, it gives the revision to post."""
        forge, number, lang, head = self._forge, self._number, task.state.submitted.lang, trial.tip
        match move:
            case ReportChecks():
                for event, check in zip(move.events, move.checks, strict=True):
                    self._say(task, say(task, "fails_on_target", check.name, target=pull.base.ref), event)
                return None
            case ReportLimit():
                self._say(task, say(task, "follow_limit", f"max_corrections = {limit}"), "limit")
                return None
            case AnswerReview(review=review):
                if not (review.user and forge.may_write(review.user.login)):
                    log.warning(
                        "review %s of %s is ignored: its author may not write", review.id, pull.html_url
                    )
                    return None
                text = message("forge.follow_review", lang)
                name, by = f"review-{review.id}", f"{review.user.login} (review {review.id} on #{number})"
                said = feedback.of_review(forge, number, review)
                base, found = head, PullFeedback("review", said, review=review.id)
            case MendChecks():
                digest = sha256("\n".join(move.events).encode(errors="replace")).hexdigest()
                text = message("forge.follow_checks", lang)
                name, by = f"checks-{digest[:8]}", f"the checks of {head[:10]} on #{number}"
                base, found = head, PullFeedback("checks", feedback.of_checks(forge, head, move.checks))
            case _:
                text = message("forge.follow_conflict", lang, target=pull.base.ref, branch=pull.head.ref)
                name, by = f"merge-{head[:8]}", f"the conflict of {head[:10]} on #{number}"
                base, found = trial.onto, PullFeedback("conflict", head=head)
        task_id = f"{task.lineage()[-1].id[:48]}-{name}"
        return Answer("revise", task.id, text=text, by=by, id=task_id, base=base, feedback=found)

    def _say(self, task: TaskRecord, text: str, about: str) -> None:
        own_mark = outgoing.mark(task.lineage()[-1], 1, about)
        outgoing.comment_once(self._forge, self._number, outgoing.public(task, text), own_mark)
