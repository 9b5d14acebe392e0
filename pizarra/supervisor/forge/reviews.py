"""`review_pulls`: a review of each pull request's head, posted when it ends."""

import logging
import re
from functools import cache
from hashlib import sha256

from msgspec.structs import replace

from blackboard.board import Board
from blackboard.forge_files import ForgeFiles
from blackboard.inbox import is_arriving
from pizarra.flow.state import ReviewState
from pizarra.flow.steps import End
from pizarra.forge import label_trust, outgoing
from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.hosted import REVIEWS_PULLS, Hosted
from pizarra.forge.payloads import PullRequest
from pizarra.forge.pull_review import fetched_range, post_findings
from pizarra.forge.wording import say
from pizarra.inbox.post import post_task
from pizarra.supervisor.forge import commands
from pizarra.tasks.projection import entry_count
from pizarra.tasks.record import TaskRecord
from schemas.errors import Invalid
from schemas.forge import SeenPull, SeenPulls
from schemas.inbox import Task
from schemas.review import Review
from schemas.trail import Concluded
from text import escape
from text.messages import message

log = logging.getLogger("pizarra")

# How many of the pull requests that are open at the first look are reviewed unasked.
_BACKLOG = 5
# An outsider can push without end, so one labelling pays for only so many reviews.
_REVIEWS_PER_LABEL = 3


class PullReviews:
    def __init__(self, board: Board, hosted: Hosted, forge: Forge) -> None:
        self._board, self._hosted, self._forge = board, hosted, forge
        self._files = ForgeFiles(board)
        self._label = hosted.settings.watch_label or "pizarra"
        self._is_writer = cache(lambda account: label_trust.is_writer(forge, account))

    def look(self, tasks: list[TaskRecord]) -> None:
        """`tasks` are those that the forge has yet to hear the end of."""
        pulls = sorted(self._forge.open_pulls(), key=lambda pull: pull.number)
        heads = {pull.number: pull.head.sha for pull in pulls}
        for task in tasks:
            number, head = subject_of(task)
            if number and heads.get(number) != head and not isinstance(task.state.next, End):
                commands.cancel(task, f"a push to #{number}, or its closing")
        known = self._files.seen_pulls(self._forge.address.url) or SeenPulls({}, is_on=False)
        if not known.is_on:
            known = self._first_look(pulls, known.pulls)
        seen, refusals = dict(known.pulls), []
        for pull in pulls:
            before = seen.get(pull.number, SeenPull())
            try:
                seen[pull.number] = self._consider(pull, before)
            except ForgeRefusal as refusal:
                refusals.append(refusal)  # The other pull requests need not wait for this one.
                continue
            if seen[pull.number] != before:
                self._files.keep_seen_pulls(self._forge.address.url, SeenPulls(seen))
        if refusals:
            raise refusals[0]

    def _first_look(self, pulls: list[PullRequest], known: dict[int, SeenPull]) -> SeenPulls:
        fresh = [pull for pull in pulls if known.get(pull.number, SeenPull()).reviewed != pull.head.sha]
        due = [pull for pull in fresh if not pull.draft and self._is_writer(pull.user)]
        older = due[:-_BACKLOG]
        if older:
            log.warning(
                "review_pulls: %d pull requests are unreviewed, and only the newest %d are reviewed now. "
                "The others (%s) wait for a push or for the label %s",
                *(len(due), _BACKLOG, ", ".join(f"#{pull.number}" for pull in older), self._label),
            )
        seen = SeenPulls(dict(known))
        for pull in older:
            seen.pulls[pull.number] = replace(known.get(pull.number, SeenPull()), waiting=pull.head.sha)
        self._files.keep_seen_pulls(self._forge.address.url, seen)
        return seen

    def _consider(self, pull: PullRequest, seen: SeenPull) -> SeenPull:
        head = pull.head.sha
        is_labelled = any(label.name.casefold() == self._label.casefold() for label in pull.labels or ())
        if pull.draft or seen.reviewed == head or (seen.waiting == head and not is_labelled):
            return seen
        if not self._is_writer(pull.user):
            if not is_labelled:
                log.info(
                    "%s is an outsider's, so its review waits for the label %s", pull.html_url, self._label
                )
                return replace(seen, waiting=head)
            events = label_trust.since_label(self._forge, pull.number, self._label)
            if events and events[0].id != seen.labelling:
                seen = replace(seen, labelling=events[0].id, paid_until=seen.count + _REVIEWS_PER_LABEL)
            if seen.count >= (seen.paid_until or _REVIEWS_PER_LABEL):
                if seen.waiting != head:
                    text = message("forge.label_spent", "en", label=escape.code(self._label))
                    self._say(pull, text, f"spent {seen.count}")
                return replace(seen, waiting=head)
        self._start(pull, seen.count)
        return replace(seen, reviewed=head, waiting="", count=seen.count + 1)

    def _start(self, pull: PullRequest, count: int) -> None:
        """The id is the same after a kill, and another for a head that comes back."""
        url, folder = self._forge.address.url, self._hosted.folder
        digest = sha256(f"{url} {pull.head.sha} {count}".encode()).hexdigest()[:8]
        task_id = f"review-pr-{pull.number}-{digest}"
        if is_arriving(self._board, task_id) or entry_count(self._board, task_id):
            return
        revisions = fetched_range(self._forge, folder, pull)
        try:
            post_task(self._board, Task(id=task_id, repo=str(folder), review=revisions, by=REVIEWS_PULLS))
        except Invalid as error:
            log.warning("%s cannot be reviewed: %s", pull.html_url, error)
            cause = escape.code(str(error).replace(str(folder), "."))
            self._say(pull, message("forge.not_reviewed", "en", cause=cause), digest)

    def _say(self, pull: PullRequest, text: str, about: str) -> None:
        outgoing.comment_once(self._forge, pull.number, text, outgoing.named_mark(about))


def subject_of(task: TaskRecord) -> tuple[int | None, str | None]:
    """The pull request and the head, if `review_pulls` started this task."""
    found = re.match(r"review-pr-(\d+)-", task.id)
    if found and isinstance(task.state, ReviewState) and task.state.submitted.by == REVIEWS_PULLS:
        return int(found[1]), task.state.subject.head
    return None, None


def post(forge: Forge, task: TaskRecord) -> None:
    """Nothing, unless it is a finished review of what is still the pull request's head."""
    (number, head), end = subject_of(task), task.trail.entries[-1].event
    if not (number and isinstance(end, Concluded)):
        return
    pull = forge.pull(number)
    if pull.head.sha != head:
        return
    review = task.read(next(ref for ref in end.exports if ref.path.endswith(".json")), Review)
    post_findings(forge, pull, task, review)
    if not review.complete:
        causes = "; ".join(dict.fromkeys(gap.detail or gap.reason for gap in review.not_reviewed))
        text = say(task, "review_gaps", cause=causes[:1000], command=f"pizarra review --pr {number} --post")
        log.warning("%s: %s", pull.html_url, text)
        outgoing.comment_once(forge, number, outgoing.public(task, text), outgoing.mark(task, 1))
