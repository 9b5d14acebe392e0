"""Holds a record against what the board keeps outside it. A trail alone cannot show that it was cut short."""

import re
from hashlib import sha256
from pathlib import Path

from blackboard import artifacts, curations, register
from blackboard.board import Board
from pizarra.audit.bundle import SUMS
from pizarra.audit.check import check_task
from pizarra.audit.commits import holds_a_copy
from pizarra.flow.steps import End
from pizarra.tasks.projection import Projection
from pizarra.tasks.record import TaskRecord
from schemas.base import Ref
from schemas.curation import Curation, Decision
from schemas.errors import Damaged
from schemas.trail import Concluded, Delivered
from workspace.git import repository
from workspace.git.command import git


class Witnesses:
    """Each is read before the trail that it speaks of, since a supervisor at work writes it after."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._registered = register.by_folder(board)
        # Not refreshed: what matters here is what the trails used to say.
        self._indexed = Projection(board, writes=False).known
        self._is_bundle = (board.root / SUMS).exists()

    def task_ids(self) -> list[str]:
        """The tasks on the board, and those that should be."""
        registered = (folder.name for folder in self._registered if folder.parent == self._board.tasks)
        return sorted({*self._board.task_ids(), *self._indexed, *registered})

    def curation_folders(self) -> list[Path]:
        parent = self._board.root / curations.FOLDER
        registered = (folder for folder in self._registered if folder.parent == parent)
        return sorted({*parent.glob("curation-*"), *registered})

    def check_task(self, task_id: str) -> TaskRecord | None:
        """Raises Damaged, naming the first bad file."""
        mentions = _entries_mentioned(self._board, task_id)
        task = check_task(self._board, task_id)
        folder = self._board.tasks / task_id
        self._check_registered(folder)
        has_ended = task_id in self._indexed and self._indexed[task_id].has_ended
        if has_ended and not (task and isinstance(task.state.next, End)):
            raise Damaged(f"{folder / 'trail'}: the trail is cut off; the index says that the task ended")
        length = len(task.trail.entries) if task else 0
        for path, seq in mentions.items():
            if seq > length:
                raise Damaged(f"{folder / 'trail'}: the trail is cut off; {path} follows entry {seq}")
        if task and not self._is_bundle:
            _check_outbox(task)
            _check_branch(task)
        return task

    def check_curation(self, folder: Path) -> None:
        self._check_registered(folder)
        files = curations.CurationFiles(self._board, folder.name)
        decided = sorted(folder.glob("*.decision.json"))
        curation = files.read("curation", Curation)
        for path in decided:
            decision = artifacts.decode(path, path.read_bytes(), Decision)
            if curation is None or decision.proposal not in curation.proposals:
                raise Damaged(f"{path}: it decides on something that curation.json does not propose")
        files.calls()

    def _check_registered(self, folder: Path) -> None:
        for path, digest in self._registered.get(folder, ()):
            _check_file(path, digest, self._board.register.name)


def _entries_mentioned(board: Board, task_id: str) -> dict[Path, int]:
    """Model calls and notices carry an entry's number. They speak for tasks older than the register."""
    steps = board.artifacts(task_id).glob("calls/[0-9]*-*")
    found = {path: int(path.name.partition("-")[0]) for path in sorted(steps)}
    try:
        notice = board.notice(task_id).read_bytes()
    except FileNotFoundError:
        return found
    if asked := re.search(rb"^seq: (\d{1,9})$", notice.partition(b"\n---\n")[0], re.MULTILINE):
        found[board.notice(task_id)] = int(asked[1])
    return found


def _check_outbox(task: TaskRecord) -> None:
    if task.state.is_inner:
        return
    last = task.trail.entries[-1].event
    posted: dict[str, Ref] = {}
    if isinstance(last, Delivered) and task.change:
        posted = {".md": last.report, ".patch": last.patch or task.change.diff}
    elif isinstance(last, Concluded):
        posted = {Path(ref.path).suffix: ref for ref in (last.report, *last.exports)}
    for suffix, ref in posted.items():
        _check_file(task.board.outbox / f"{task.id}{suffix}", ref.sha256, f"the trail's copy, {ref.path}")


def _check_branch(task: TaskRecord) -> None:
    """A branch may be deleted, rebased or built upon, but while it exists it holds the delivered change."""
    delivered = task.state.delivered
    if not delivered:
        return
    tip = repository.resolve(task.repo, f"refs/heads/{delivered.branch}")
    if tip is None or tip == delivered.commit:
        return
    kept = repository.resolve(task.repo, delivered.commit)
    if kept and not git(task.repo, "rev-list", "-1", kept, f"^{tip}"):
        return
    # A rebase drops the merges of a family, and leaves its steps.
    steps = [one for one in task.members() if one.state.delivered and one.state.submitted.kind == "step"]
    if not (holds_a_copy(task, tip) or (steps and all(holds_a_copy(step, tip) for step in steps))):
        raise Damaged(
            f"{task.repo}: the branch {delivered.branch} no longer holds the delivered commit "
            f"{delivered.commit[:12]}, nor one with the same change; it was amended or reset"
        )


def _check_file(path: Path, digest: str, witness: str) -> None:
    if not path.exists():
        raise Damaged(f"{path}: the file is missing; see {witness}")
    if sha256(path.read_bytes()).hexdigest() != digest:
        raise Damaged(f"{path}: the file was changed; it does not match {witness}")
