"""The one place where money is spent: reserve, call, store."""

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import NoReturn

import msgspec

from agents.model import prices
from agents.model.interface import CallError, Request
from agents.runtime.step import Step, Stopped, Unwanted
from blackboard.calls import CallFiles
from schemas.calls import CallFailure, Intent, Reply, StoredReply
from schemas.outcomes import Failed
from schemas.work import NeedsFunds, Paused, RetryLater

MAX_WAIT_S = 60
# What a provider adds to a prompt for tools and structured output.
_OVERHEAD_TOKENS = 1500


class Meter:
    def __init__(self, step: Step, files: CallFiles) -> None:
        self._step = step
        self._files = files
        self._left = step.item.grant_usd

    def reply(self, request: Request) -> Reply:
        """The stored reply to this turn, or else a new one that the grant covers."""
        turn = len(request.turns) + 1
        if not self._files.path(f"{turn:02}.reply").exists():
            self._call(request, turn)
        stored = self._files.read(f"{turn:02}.reply", StoredReply)
        assert stored
        return stored.reply

    def _call(self, request: Request, turn: int) -> None:
        model = self._step.model
        backend = self._step.connect(model)
        worst = prices.worst_case(model.price, most_tokens(request), model.max_tokens)
        if worst > self._left:
            raise Stopped(NeedsFunds(worst))
        self._step.check_wanted()
        number = self._files.tries(turn) + 1
        name = f"{turn:02}-{number}"
        role = self._step.item.role
        intent = Intent(datetime.now(UTC), role, model.model, request.prompt.version, worst)
        self._files.write(f"{name}.intent", intent)
        # Checked again after the intent: a supervisor that withdraws the item and then counts sees the call.
        if not self._step.wanted():
            self._files.write(f"{name}.failure", CallFailure("withdrawn", released=True, counted=False))
            raise Unwanted
        try:
            reply = backend.send(request)
        except CallError as error:
            failure = CallFailure(str(error), released=not error.billed, counted=error.cure != "person")
            self._files.write(f"{name}.failure", failure)
            self._give_up(error, self._files.failures(turn))
        # A server that reports no usage has proved nothing, so the call keeps its worst case.
        cost: Decimal = prices.cost(model.price, reply.usage) if prices.prompt_tokens(reply.usage) else worst
        self._left -= cost
        with suppress(FileExistsError):
            self._files.write(f"{turn:02}.reply", StoredReply(number, cost, reply))

    def _give_up(self, error: CallError, failures: int) -> NoReturn:
        if error.cure == "person":
            raise Stopped(Paused(str(error)))
        if error.cure == "none":
            raise Stopped(Failed("model_error", str(error)))
        if failures > self._step.model.retries:
            raise Stopped(Failed("model_error", f"{error} ({failures} tries)"))
        raise Stopped(RetryLater(min(error.wait_s or 2 ** (failures - 1), MAX_WAIT_S), str(error)))


def most_tokens(request: Request) -> int:
    """An upper bound on the prompt: a token is at least one byte."""
    last = request.turns[-1] if request.turns else None
    if last and (known := prices.prompt_tokens(last.reply.usage)):
        return known + last.reply.usage.output + len(msgspec.json.encode(last.feedback)) + _OVERHEAD_TOKENS
    return len(msgspec.json.encode(request)) + _OVERHEAD_TOKENS
