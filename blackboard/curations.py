"""The Curator's work: a folder `curations/ID/` for each run, with its calls, proposals and decisions."""

import secrets
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from blackboard import artifacts, atomic, register
from blackboard.board import Board
from blackboard.calls import CallFiles
from schemas import codec
from schemas.base import Message, Ref
from schemas.calls import Call
from schemas.curation import Curation, Decision

FOLDER = "curations"


class CurationFiles(CallFiles):
    """One run's folder. Its calls are kept as a step's are."""

    def __init__(self, board: Board, curation_id: str) -> None:
        self.id = curation_id
        super().__init__(board, board.root / FOLDER / curation_id)

    def write(self, name: str, message: Message, *, sync: atomic.Sync = True) -> None:
        # Always synced: the register must not name a file that a power cut can take.
        super().write(name, message)
        register.add(self.board, self.path(name), sha256(codec.dumps(message)).hexdigest())

    def save(self, curation: Curation) -> None:
        self.write("curation", curation)

    def decide(self, decision: Decision) -> None:
        self.write(f"{decision.proposal.key}.decision", decision)

    def _references(self, names: list[str]) -> tuple[Ref, ...]:
        # A Ref can name only a task's artifact.
        return ()


def new_curation(board: Board, at: datetime) -> CurationFiles:
    return CurationFiles(board, f"curation-{at:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")


def lock_path(board: Board) -> Path:
    atomic.make_folder(board.root / FOLDER)
    return board.root / FOLDER / ".lock"


def curations(board: Board) -> list[Curation]:
    """Oldest first."""
    return sorted(_read_all(board, "curation.json", Curation), key=lambda curation: curation.at)


def decisions(board: Board) -> list[Decision]:
    """Oldest first."""
    return sorted(_read_all(board, "*.decision.json", Decision), key=lambda decision: decision.at)


def curation_calls(board: Board) -> list[Call]:
    """Every model call of the Curator's. A call's id starts with its curation's."""
    folders = sorted((board.root / FOLDER).glob("curation-*"))
    return [call for folder in folders for call in CurationFiles(board, folder.name).calls()]


def curations_stamp(board: Board) -> tuple[str, int]:
    """Changes when the newest curation gains a file."""
    newest = max((board.root / FOLDER).glob("curation-*"), default=None)
    return (newest.name, len(list(newest.glob("*.json")))) if newest else ("", 0)


def _read_all(board: Board, pattern: str, kind: type[codec.M]) -> list[codec.M]:
    paths = (board.root / FOLDER).glob(f"curation-*/{pattern}")
    return [artifacts.decode(path, path.read_bytes(), kind) for path in paths]
