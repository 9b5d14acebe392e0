"""The one place where money is spent: reserve, call, store."""

from base64 import b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import NoReturn

import msgspec

from agents.model import prices, providers
from agents.model.interface import CallError, Client, EncodedImage, Request
from blackboard import artifacts, room
from blackboard.calls import CallFiles
from schemas.calls import CallFailure, Intent, Reply, StoredReply
from schemas.outcomes import Failed
from schemas.work import ModelAccess, NeedsFunds, Paused, RetryLater, Stopped, Unwanted

MAX_WAIT_S = 60
# What a provider adds to a prompt for tools and structured output.
_OVERHEAD_TOKENS = 1500

Reserve = Callable[[Decimal], AbstractContextManager[None]]


@dataclass
class Meter:
    """An agent spends from a grant, of which `left` remains. A caller that has no grant gives `reserve`,
    which is entered with each call's worst case while its intent is written."""

    model: ModelAccess
    files: CallFiles
    role: str
    task_id: str
    left: Decimal = Decimal("Infinity")
    reserve: Reserve = lambda worst: nullcontext()
    wanted: Callable[[], bool] = lambda: True
    connect: Callable[[ModelAccess], Client] = providers.connect

    def reply(self, request: Request) -> Reply:
        """The stored reply to this turn, or else a new one that there is money for."""
        turn = len(request.turns) + 1
        if not self.files.path(f"{turn:02}.reply").exists():
            self._call(request, turn)
        stored = self.files.read(f"{turn:02}.reply", StoredReply)
        assert stored
        return stored.reply

    def _call(self, request: Request, turn: int) -> None:
        model, client = self.model, self.connect(self.model)
        tokens = most_tokens(request, providers.PROVIDERS[model.backend].image_tokens)
        worst = prices.worst_case(model.price, tokens, model.max_tokens)
        if worst > self.left:
            raise Stopped(NeedsFunds(worst))
        if not self.wanted():
            raise Unwanted
        request = self._with_images(request)
        number = self.files.tries(turn) + 1
        name = f"{turn:02}-{number}"
        with self.reserve(worst):
            intent = Intent(datetime.now(UTC), self.role, model.model, request.prompt.version, worst)
            self.files.write(f"{name}.intent", intent)
        # Checked again after the intent: a supervisor that withdraws the item and then counts sees the call.
        if not self.wanted():
            self.files.write(f"{name}.failure", CallFailure("withdrawn", released=True, counted=False))
            raise Unwanted
        try:
            reply = client.send(request, {"x-pizarra-role": self.role, "x-pizarra-task": self.task_id})
        except CallError as error:
            failure = CallFailure(str(error), released=not error.billed, counted=error.cure != "person")
            self._record(f"{name}.failure", failure)
            self._give_up(error, self.files.failures(turn))
        # A server that reports no usage has proved nothing, so the call keeps its worst case.
        cost = prices.cost(model.price, reply.usage) if prices.prompt_tokens(reply.usage) else worst
        self.left -= cost
        with suppress(FileExistsError):
            self._record(f"{turn:02}.reply", StoredReply(number, cost, reply))

    def _record(self, name: str, outcome: StoredReply | CallFailure) -> None:
        """Without its outcome a call counts at its worst case, and is paid for again."""
        room.write_when_there_is_room(lambda: self.files.write(name, outcome), self.wanted)

    def _with_images(self, request: Request) -> Request:
        images = tuple(
            EncodedImage(image.media_type, b64encode(artifacts.read(self.files.board, image.file)).decode())
            for image in request.prompt.images
        )
        return replace(request, images=images)

    def _give_up(self, error: CallError, failures: int) -> NoReturn:
        if error.cure == "person":
            raise Stopped(Paused(str(error)))
        if error.cure == "none":
            raise Stopped(Failed("model_error", str(error)))
        if failures > self.model.retries:
            raise Stopped(Failed("model_error", f"{error} ({failures} tries)"))
        raise Stopped(RetryLater(min(error.wait_s or 2 ** (failures - 1), MAX_WAIT_S), str(error)))


def most_tokens(request: Request, image_tokens: int) -> int:
    """An upper bound on the prompt: a token of text is at least one byte."""
    last = request.turns[-1] if request.turns else None
    if last and (known := prices.prompt_tokens(last.reply.usage)):
        return known + last.reply.usage.output + len(msgspec.json.encode(last.feedback)) + _OVERHEAD_TOKENS
    text = msgspec.json.encode((request.prompt, request.turns))
    return len(text) + image_tokens * len(request.prompt.images) + _OVERHEAD_TOKENS
