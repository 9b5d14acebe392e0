"""A task's hash-chained entries: the one source of truth."""

from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from blackboard import artifacts, atomic, register
from blackboard.board import Board
from schemas import codec
from schemas.base import Work
from schemas.calls import Call
from schemas.errors import Damaged
from schemas.trail import Entry, Event, Head, kind_of


class Trail:
    """Reads and checks a whole trail, or raises Damaged naming the first bad file."""

    def __init__(self, board: Board, task_id: str) -> None:
        self.task_id = task_id
        self._board = board
        self.folder = board.tasks / task_id / "trail"
        self._head_path = board.tasks / task_id / "head.json"
        # The head first: it is written last, so a reader never finds it ahead of the entries.
        self._head = self._read_head()
        self.entries: list[Entry] = []
        self.hashes: list[str] = []
        for path in sorted(self.folder.glob("[!.]*"), key=lambda path: (len(path.name.split("-")[0]), path)):
            self._read_entry(path)
        self._check_links()

    def append(
        self, actor: str, event: Event, work: Work | None = None, calls: tuple[Call, ...] = ()
    ) -> Entry:
        """The commit point of a step. Only the supervisor calls it."""
        prev = None
        if self.hashes:
            prev = self.hashes[-1]
            # The head may be one entry behind, so its rename is synced only now, when that is cheap.
            atomic.sync_folder(self._head_path.parent)
        seq = len(self.entries) + 1
        entry = Entry(seq, datetime.now(UTC), actor, kind_of(event), prev, self.task_id, event, work, calls)
        data = codec.dumps(entry)
        atomic.create(self.path(entry), data)
        self.entries.append(entry)
        self.hashes.append(sha256(data).hexdigest())
        self.update_head()
        return entry

    def update_head(self) -> None:
        if self.head_lags:
            register.add(self._board, self.path(self.entries[-1]), self.hashes[-1])
            head = Head(len(self.entries), self.hashes[-1])
            atomic.replace(self._head_path, codec.dumps(head), sync="content")
            self._head = head

    @property
    def head_lags(self) -> bool:
        """True between an entry and its head, and after a kill that fell there."""
        return _reached(self._head) < len(self.entries)

    def check_head(self) -> None:
        """A kill leaves the head one entry behind at most. It is read again: a supervisor may be at work."""
        if _reached(self._read_head()) < len(self.entries) - 1:
            raise Damaged(f"{self._head_path}: missing or set back, so the trail may have been cut off")

    def path(self, entry: Entry) -> Path:
        return self.folder / f"{entry.seq:04}-{entry.kind}.json"

    def _read_head(self) -> Head | None:
        try:
            return artifacts.decode(self._head_path, self._head_path.read_bytes(), Head)
        except FileNotFoundError:
            return None

    def _read_entry(self, path: Path) -> None:
        seq = len(self.entries) + 1
        if not path.name.startswith(f"{seq:04}-"):
            raise Damaged(f"{self.folder}/{seq:04}-*.json: the entry is missing; next comes {path.name}")
        data = path.read_bytes()
        entry = artifacts.decode(path, data, Entry)
        if path != self.path(entry) or entry.kind != kind_of(entry.event) or entry.task_id != self.task_id:
            raise Damaged(
                f"{path}: out of place; it holds entry {entry.seq} ({entry.kind}) of {entry.task_id}"
            )
        if (seq == 1) != (entry.kind == "submitted"):
            raise Damaged(f"{path}: a trail has one `submitted` entry, its first")
        self.entries.append(entry)
        self.hashes.append(sha256(data).hexdigest())

    def _check_links(self) -> None:
        if self._head and self._head.seq > len(self.entries):
            missing = f"{self.folder}/{len(self.entries) + 1:04}-*.json"
            raise Damaged(
                f"{missing}: the trail is cut off; head.json says it reached entry {self._head.seq}"
            )
        vouched = {entry.seq - 1: entry.prev for entry in self.entries[1:]}
        if self._head:
            vouched.setdefault(self._head.seq, self._head.sha256)
        broken = [seq for seq, digest in vouched.items() if digest != self.hashes[seq - 1]]
        if broken:
            # An edit to `prev` itself breaks the links on both sides of the edited entry.
            seq = broken[0]
            if seq + 1 in broken:
                seq += 1
            raise Damaged(f"{self.path(self.entries[seq - 1])}: the entry was changed after it was written")


def _reached(head: Head | None) -> int:
    return head.seq if head else 0
