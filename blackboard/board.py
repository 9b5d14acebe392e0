"""Where everything lives on a board."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from blackboard import atomic
from blackboard.home import expanded
from schemas.errors import PizarraError

FORMAT = 1
REVISION_SUFFIX = r"-r\d+"
_FOLDERS = ("inbox", "rejected", "needs-you", "outbox", "tasks", "queues", "work")
_USERS_OWN = ("config.toml", "memory.md", "board.json", "lost+found")


class Board:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.inbox = root / "inbox"
        self.taken = self.inbox / ".taken"
        self.rejected = root / "rejected"
        self.needs_you = root / "needs-you"
        self.outbox = root / "outbox"
        self.tasks = root / "tasks"
        self.queues = root / "queues"
        self.work = root / "work"
        self.index = root / "index"
        self.projection = self.index / "projection.db"
        self.register = root / "register.txt"
        self.new_repos = root / "repos"
        self.config = root / "config.toml"
        self.caps = root / "caps.json"
        self.memory = root / "memory.md"
        self.pause_notice = self.needs_you / "_paused.md"
        self.supervisor_lock = self.queues / "supervisor.lock"
        # Held from counting the day's money until a grant or an intent has taken some of it.
        self.money_lock = self.queues / "money.lock"

    def notice(self, task_id: str) -> Path:
        return self.needs_you / f"{task_id}.md"

    def fault(self, task_id: str) -> Path:
        return self.index / "faults" / f"{task_id}.json"

    def dismissal(self, task_id: str) -> Path:
        return self.tasks / task_id / "dismissed.txt"

    def artifacts(self, task_id: str) -> Path:
        return self.tasks / task_id / "artifacts"

    def repo_now(self, recorded: Path) -> Path:
        """A repository in `repos/` goes with its board, when that is renamed, moved or copied."""
        own = self.new_repos / recorded.name
        if recorded.parent.name != self.new_repos.name or not own.is_dir():
            return recorded
        was_on_a_board = not recorded.exists() or (recorded.parents[1] / "board.json").exists()
        return own if was_on_a_board else recorded

    def task_ids(self) -> list[str]:
        return sorted(path.name for path in self.tasks.iterdir() if not path.name.startswith("."))

    def find(self, prefix: str) -> str:
        """The id of the one task that starts with `prefix`."""
        if re.fullmatch(r"[\w-]{1,80}", prefix) and (self.tasks / prefix).is_dir():
            return prefix
        ids = [task_id for task_id in self.task_ids() if prefix and task_id.startswith(prefix)]
        if not ids:
            raise PizarraError(f'no task starts with "{prefix}"; `pizarra status --all` lists them')
        # A prefix that named a task goes on naming it once it has revisions.
        first = min(ids, key=len)
        if all(re.fullmatch(f"{re.escape(first)}({REVISION_SUFFIX})?", task_id) for task_id in ids):
            return first
        raise PizarraError(f'"{prefix}" matches {len(ids)} tasks: {", ".join(ids[:8])}')


def open_board(given: str | Path | None) -> Board:
    """The board that the user means, created if it is new."""
    root = expanded(given or os.environ.get("PIZARRA_BOARD") or "~/.pizarra").resolve()
    marker = root / "board.json"
    if not marker.exists():
        _initialise(root, marker)
    _check_format(marker)
    for name in _FOLDERS:
        atomic.make_folder(root / name)
    return Board(root)


def _initialise(root: Path, marker: Path) -> None:
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    names = sorted(path.name for path in root.iterdir() if not path.name.startswith("."))
    foreign = [name for name in names if name not in _FOLDERS + _USERS_OWN]
    if foreign and not marker.exists():
        raise PizarraError(f'{root} is not a board and holds "{foreign[0]}"; give --board an empty folder')
    root.chmod(0o700)
    with suppress(FileExistsError):
        atomic.create(marker, json.dumps({"format": FORMAT}).encode() + b"\n")


def _check_format(marker: Path) -> None:
    try:
        newer = json.loads(marker.read_bytes())["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise PizarraError(f'{marker} is damaged; it should hold {{"format": {FORMAT}}}') from None
    if newer:
        raise PizarraError(f"{marker}: this board has a newer format than {FORMAT}; upgrade Pizarra")
