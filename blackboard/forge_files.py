"""The board's `forge/` folder. Unlike the index it cannot be rebuilt from the trails."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from blackboard import artifacts, atomic
from blackboard.board import Board
from schemas import codec
from schemas.errors import PizarraError
from schemas.following import Followed
from schemas.forge import EditedIssue, IssueText, OpenedPull, SeenPulls, Threads


class ForgeFiles:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._root = board.root / "forge"

    def due_ids(self) -> list[str]:
        return sorted(path.name for path in self._root.glob("due/[!.]*"))

    def due(self, task_id: str) -> Path:
        """There from a task's start until the forge has been told of its end."""
        return self._root / "due" / task_id

    def mark_due(self, task_id: str) -> None:
        if not self.due(task_id).exists():
            atomic.replace(self.due(task_id), b"")

    def retry(self, task_id: str, asked_by: int) -> None:
        """`asked_by` is a comment's id. It tells this attempt from the last, so that each gets an answer."""
        atomic.replace(self.due(task_id), str(asked_by).encode())

    def refusal(self, task_id: str) -> Path:
        """Says why the task's push was given up."""
        return self._board.needs_you / f"_forge-refused-{task_id}.md"

    def forget_delivery(self, task_id: str) -> None:
        (self._root / "pulls" / f"{task_id}.json").unlink(missing_ok=True)
        self.refusal(task_id).unlink(missing_ok=True)

    def pull(self, task_id: str) -> OpenedPull | None:
        return _load(self._root / "pulls" / f"{task_id}.json", OpenedPull)

    def pull_ids(self) -> set[str]:
        return {path.stem for path in self._root.glob("pulls/*.json")}

    def pull_url(self, task_id: str) -> str | None:
        """For a view, which a damaged file must not stop."""
        with suppress(PizarraError):
            if pull := self.pull(task_id):
                return pull.url
        return None

    def keep_pull(self, task_id: str, pull: OpenedPull) -> None:
        atomic.replace(self._root / "pulls" / f"{task_id}.json", codec.dumps(pull))

    def followed(self, url: str) -> Followed:
        return _load(self._keyed("followed", url), Followed) or Followed()

    def keep_followed(self, url: str, followed: Followed) -> None:
        atomic.replace(self._keyed("followed", url), codec.dumps(followed))

    def merged(self) -> set[tuple[str, str]]:
        """The id and the commit of each task whose pull request was seen merged."""
        return {(path.stem, path.suffix[1:]) for path in self._root.glob("merged/[!.]*")}

    def mark_merged(self, task_id: str, commit: str) -> None:
        atomic.replace(self._root / "merged" / f"{task_id}.{commit}", b"")

    def issue(self, key: str) -> IssueText | None:
        return _load(self._keyed("issues", key), IssueText)

    def keep_issue(self, key: str, issue: IssueText) -> None:
        atomic.replace(self._keyed("issues", key), codec.dumps(issue))

    def edited(self, key: str) -> EditedIssue | None:
        return _load(self._keyed("edited", key), EditedIssue)

    def keep_edited(self, key: str, issue: EditedIssue) -> None:
        atomic.replace(self._keyed("edited", key), codec.dumps(issue))

    def has_seen_pulls(self) -> bool:
        return (self._root / "reviewed").exists()

    def seen_pulls(self, key: str) -> SeenPulls | None:
        return _load(self._keyed("reviewed", key), SeenPulls)

    def keep_seen_pulls(self, key: str, seen: SeenPulls) -> None:
        if seen != self.seen_pulls(key):
            atomic.replace(self._keyed("reviewed", key), codec.dumps(seen))

    def threads(self, key: str) -> Threads:
        return _load(self._keyed("threads", key), Threads) or Threads()

    def keep_threads(self, key: str, threads: Threads) -> None:
        atomic.replace(self._keyed("threads", key), codec.dumps(threads))

    def lock(self, folder: Path) -> Path:
        return self._board.queues / f"forge-{_digest(str(folder))}.lock"

    def notice(self, folder: Path) -> Path:
        """Says why the forge of the repository in `folder` cannot be worked with."""
        return self._board.needs_you / f"_forge-{_digest(str(folder))[:6]}.md"

    def notices(self) -> list[Path]:
        return sorted(self._board.needs_you.glob("_forge-*.md"))

    def clear_notices(self) -> None:
        """Those of failures that are tried again. A refusal stays."""
        for notice in self._board.needs_you.glob("_forge-??????.md"):
            notice.unlink(missing_ok=True)

    def _keyed(self, kind: str, key: str) -> Path:
        return self._root / kind / f"{_digest(key)}.json"


def _digest(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()[:16]


def _load(path: Path, kind: type[codec.M]) -> codec.M | None:
    try:
        return artifacts.decode(path, path.read_bytes(), kind)
    except FileNotFoundError:
        return None
