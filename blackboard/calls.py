"""The files of a step's model calls. They are the record of what was said, and of what was spent."""

from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Literal

from blackboard import artifacts, atomic
from blackboard.board import Board
from schemas import codec
from schemas.base import Message, Ref
from schemas.calls import Call, CallFailure, Feedback, Intent, StoredReply
from schemas.errors import Damaged


class CallFiles:
    """One folder: `prompt`, then for each turn `TT.reply` and `TT.feedback`, and for each try at it
    `TT-N.intent` and `TT-N.failure`, or `TT-N.probe` if the try only showed that the provider answers.
    Each file is created once, so the first writer's version stands."""

    def __init__(self, board: Board, folder: Path) -> None:
        self.board = board
        self._folder = folder

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.json"

    def read(self, name: str, kind: type[codec.M]) -> codec.M | None:
        try:
            return artifacts.decode(self.path(name), self.path(name).read_bytes(), kind)
        except FileNotFoundError:
            return None

    def write(self, name: str, message: Message, *, sync: atomic.Sync = True) -> None:
        atomic.create(self.path(name), codec.dumps(message), sync=sync)

    def tries(self, turn: int) -> int:
        """The highest number that a try at `turn` has taken."""
        return max((_numbers(path)[1] for path in self._folder.glob(f"{turn:02}-*.intent.json")), default=0)

    def calls(self) -> list[Call]:
        found = (self._call(*_numbers(path)) for path in sorted(self._folder.glob("*.intent.json")))
        return [call for call in found if call]

    def _call(self, turn: int, number: int) -> Call | None:
        name = f"{turn:02}-{number}"
        intent = self.read(f"{name}.intent", Intent)
        if intent is None:
            return None
        state: Literal["replied", "rejected", "unconfirmed"] = "unconfirmed"
        cost, usage = intent.worst_usd, None
        names = ["prompt", f"{name}.intent", f"{name}.failure", f"{name}.probe"]
        images: tuple[Ref, ...] = ()
        # An unreadable outcome proves nothing, so the call keeps its worst case.
        with suppress(Damaged):
            if (stored := self.read(f"{turn:02}.reply", StoredReply)) and stored.try_number == number:
                state, cost, usage = "replied", stored.cost_usd, stored.reply.usage
                names += [f"{turn:02}.reply", f"{turn:02}.feedback"]
                if feedback := self.read(f"{turn:02}.feedback", Feedback):
                    images = tuple(image.file for image in feedback.images)
            elif probe := self.read(f"{name}.probe", StoredReply):
                state, cost, usage = "replied", probe.cost_usd, probe.reply.usage
            elif failure := self.read(f"{name}.failure", CallFailure):
                if failure.released:
                    state, cost = "rejected", Decimal(0)
                elif failure.cost_usd is not None:
                    cost = failure.cost_usd
        call_id = f"{self._folder.name}/{name}"
        files = self._references(names) + images
        return Call(
            call_id,
            intent.at,
            intent.role,
            intent.model,
            intent.prompt_version,
            state,
            cost,
            usage,
            files,
            intent.handover,
        )

    def _references(self, names: list[str]) -> tuple[Ref, ...]:
        paths = [self.path(name) for name in names]
        return tuple(
            artifacts.reference(self.board, path, path.read_bytes()) for path in paths if path.exists()
        )


def step_files(board: Board, task_id: str, step_name: str) -> CallFiles:
    return CallFiles(board, board.artifacts(task_id) / "calls" / step_name)


def task_calls(board: Board, task_id: str) -> list[Call]:
    steps = sorted(path.name for path in (board.artifacts(task_id) / "calls").glob("[0-9]*"))
    return [call for step in steps for call in step_files(board, task_id, step).calls()]


def total(calls: list[Call], day: str | None = None) -> Decimal:
    return sum((call.cost_usd for call in calls if day is None or day_of(call) == day), Decimal(0))


def day_of(call: Call) -> str:
    """The daily cap follows the machine's own midnight."""
    return call.at.astimezone().date().isoformat()


def _numbers(intent: Path) -> tuple[int, int]:
    turn, _, number = intent.name.partition(".")[0].partition("-")
    if not (turn.isdecimal() and number.isdecimal()):
        raise Damaged(f"{intent}: no call has a file of this name; move it away")
    return int(turn), int(number)
