"""`review --pr`: brings a pull request's commits here, and posts the review of them."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from blackboard import artifacts
from pizarra.forge import findings
from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal, ForgeUnavailable, TokenUnusable
from pizarra.forge.hosted import connect, required
from pizarra.forge.payloads import PullRequest
from pizarra.forge.remote import Remote
from pizarra.tasks.projects import inner_folder
from pizarra.tasks.record import TaskRecord
from schemas.config import Config
from schemas.errors import Invalid
from schemas.review import Review

log = logging.getLogger("pizarra")

T = TypeVar("T")

_PAUSES_S = (1, 2, 4)
_LONGEST_WAIT_S = 60


class PullReview:
    """`revisions` is the range to review. The description is left out, so that it cannot steer the review."""

    def __init__(self, config: Config, repo: Path | None, here: Path, number: int) -> None:
        hosted = required(config, repo, inner_folder(repo, here) if repo else "")
        self._forge = connect(hosted.address())
        try:
            self._pull = pull = _patiently(lambda: self._forge.pull(number))
        except ForgeRefusal as refusal:
            if refusal.status != 404:
                raise
            raise Invalid(
                f"{self._forge.address.url} has no pull request {number} that the token can see"
            ) from None
        self.revisions = fetched_range(self._forge, hosted.folder, pull)

    def post(self, task: TaskRecord, review: Review) -> None:
        _patiently(lambda: post_findings(self._forge, self._pull, task, review))


def fetched_range(forge: Forge, folder: Path, pull: PullRequest) -> str:
    remote = Remote(folder, forge)
    # Once it is merged, its target's tip holds it, and the range from there is empty.
    tip = remote.branches().tips.get(pull.base.ref) if pull.state == "open" else None
    base = tip or pull.merge_base or pull.base.sha
    remote.fetch(base)
    remote.fetch(pull.head.sha)
    return f"{base}...{pull.head.sha}"


def post_findings(forge: Forge, pull: PullRequest, task: TaskRecord, review: Review) -> None:
    first = task.state.submitted
    assert first.review
    diff = artifacts.read(task.board, first.review.diff)
    count = findings.post(forge, pull.number, pull.head.sha, review, diff, first.lang)
    log.info("%s: %d new of %d findings posted", pull.html_url, count, len(review.issues))


def _patiently(attempt: Callable[[], T]) -> T:
    for pause_s in _PAUSES_S:
        try:
            return attempt()
        except ForgeUnavailable as error:
            if isinstance(error, TokenUnusable) or error.wait_s > _LONGEST_WAIT_S:
                raise
            time.sleep(max(pause_s, error.wait_s))
    return attempt()
