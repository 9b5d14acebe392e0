"""The one place where money is spent: reserve, call, store."""

import time
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Literal, NoReturn

import msgspec

from agents.model import outage, pictures, prices, providers
from agents.model.interface import WINDOW_EXCEEDED, CallError, Client, Overflow, Request, RetentionRequired
from agents.model.plain_text import is_looping
from blackboard import artifacts, room
from blackboard.calls import CallFiles
from schemas.calls import CallFailure, Handover, Intent, Reply, StoredReply, Usage
from schemas.outcomes import Failed
from schemas.work import ModelAccess, NeedsFunds, Paused, RetryLater, Stopped, Unwanted

MAX_WAIT_S = 60
# A tight budget lowers `max_tokens` as far as this. Less would mostly buy replies that are cut off.
LEAST_MAX_TOKENS = 16_000
# What a provider adds to a prompt for tools and structured output.
_OVERHEAD_TOKENS = 1500
# Thinking is billed and not sent, so only time bounds it. This is meant to be well above any model's pace.
_MOST_TOKENS_PER_S = 500

Reserve = Callable[[Decimal], AbstractContextManager[None]]


@dataclass
class Meter:
    """An agent spends from a grant, of which `left` remains; with `is_all`, the budget has no more to give.

    A caller that has no grant gives `reserve`, which is entered with each call's worst case while its intent
    is written. One that `outlasts_outages` stops with Paused in an outage, which then uses up no retry."""

    model: ModelAccess
    files: CallFiles
    role: str
    task_id: str
    left: Decimal = Decimal("Infinity")
    reserve: Reserve = lambda worst: nullcontext()
    wanted: Callable[[], bool] = lambda: True
    connect: Callable[[ModelAccess], Client] = providers.connect
    is_all: bool = False
    outlasts_outages: bool = False

    def reply(self, request: Request) -> Reply:
        """The stored reply to this turn, or else a new one that there is money for."""
        turn = request.number
        # Only the model that began a conversation can read its thinking, so a later attempt keeps to it.
        last = self.files.read(f"{turn:02}-{self.files.tries(turn)}.intent", Intent)
        if last and last.handover == Handover("retention", self.model.model):
            self.fall_back("retention")
        while not (stored := self.files.read(f"{turn:02}.reply", StoredReply)):
            if self.outlasts_outages:
                self._check_provider(turn)
            self._call(request, turn)
        return stored.reply

    def fall_back(self, cause: Literal["refusal", "retention"] = "refusal") -> None:
        """From here on, calls go to the model that stands in."""
        if other := self.model.fallback:
            handover = Handover(cause, self.model.model)
            self.model = msgspec.structs.replace(
                self.model, model=other.model, price=other.price, fallback=None, handover=handover
            )

    def _call(self, request: Request, turn: int) -> None:
        """It stores the turn's reply, or stops the step, or changes the model."""
        model, worst = self._afford(request)
        client = self.connect(model)
        request = replace(request, encoded=self._encoded(request))
        number = self._announce(turn, request, worst)
        began = time.monotonic()
        try:
            reply = self._send(client, request)
        except Overflow as error:
            # Kept as a reply, because what the conversation does next depends on it.
            self._store(
                turn, StoredReply(number, Decimal(0), Reply(WINDOW_EXCEEDED, str(error), (), Usage(), None))
            )
        except CallError as error:
            cost = _most_spent(model, worst, error, time.monotonic() - began)
            failure = CallFailure(str(error), not error.billed, counted=error.cure != "person", cost_usd=cost)
            self._record(f"{turn:02}-{number}.failure", failure)
            if not (isinstance(error, RetentionRequired) and model.fallback and not model.is_required):
                self._give_up(error, turn)
            self.fall_back("retention")
        else:
            self._store(turn, StoredReply(number, self._pay(reply, worst), reply))

    def _announce(self, turn: int, request: Request, worst: Decimal) -> int:
        """Writes the intent of the next try, and returns its number."""
        if not self.wanted():
            raise Unwanted
        model, number = self.model, self.files.tries(turn) + 1
        name = f"{turn:02}-{number}"
        with self.reserve(worst):
            intent = Intent(
                datetime.now(UTC), self.role, model.model, request.prompt.version, worst, model.handover
            )
            self.files.write(f"{name}.intent", intent)
        # Checked again after the intent: a supervisor that withdraws the item and then counts sees the call.
        if not self.wanted():
            self.files.write(f"{name}.failure", CallFailure("withdrawn", released=True, counted=False))
            raise Unwanted
        return number

    def _pay(self, reply: Reply, worst: Decimal) -> Decimal:
        # A server that reports no usage has proved nothing, so the call keeps its worst case.
        cost = worst
        if prices.prompt_tokens(reply.usage):
            cost = prices.cost(self.model.price, reply.usage)
        self.left -= cost
        return cost

    def _check_provider(self, turn: int) -> None:
        """A request is blamed for its failures only if the provider answers another."""
        streak = outage.streak_of(self.files, turn, self.model.retries)
        if streak.needs_probe:
            self._probe(turn)
        if streak.failures > self.model.retries:
            raise Stopped(Failed("model_error", f"{streak.detail} ({streak.failures} tries)"))
        if streak.outages > outage.MAX_OUTAGES:
            detail = f"{streak.detail} (the server went down at this request {streak.outages} times)"
            raise Stopped(Failed("model_error", detail))
        if streak.is_down:
            # The supervisor hears at once, and the other steps need not wait for this one to end.
            raise Stopped(RetryLater(0, "the model answers again"))

    def _probe(self, turn: int) -> None:
        """Stops the step unless the provider answers."""
        model = msgspec.structs.replace(self.model, max_tokens=outage.PROBE_MAX_TOKENS)
        worst = prices.worst_case(model.price, outage.PROBE_PROMPT_TOKENS, model.max_tokens)
        if worst > self.left:
            raise Stopped(NeedsFunds(worst, worst))
        client = self.connect(model)
        number = self._announce(turn, outage.PROBE, worst)
        try:
            reply = client.send(outage.PROBE, {"x-pizarra-role": self.role, "x-pizarra-task": "probe"})
        except CallError as error:
            if error.cure != "none" and not isinstance(error, RetentionRequired):
                is_outage = error.cure == "wait"
                failure = CallFailure(str(error), not error.billed, counted=False, outage=is_outage)
                self._record(f"{turn:02}-{number}.failure", failure)
                raise Stopped(Paused(str(error), is_outage, min(error.wait_s, MAX_WAIT_S))) from None
            reply = Reply("rejected", str(error), (), Usage(), None)  # A server that objects is up.
        self._record(f"{turn:02}-{number}.probe", StoredReply(number, self._pay(reply, worst), reply))

    def _afford(self, request: Request) -> tuple[ModelAccess, Decimal]:
        """The model with as many tokens of output as there is money for, and that call's worst case."""
        model = self.model
        prompt = most_tokens(request, providers.PROVIDERS[model.backend].image_tokens)
        worst = partial(prices.worst_case, model.price, prompt)
        least, most = min(model.max_tokens, LEAST_MAX_TOKENS), model.max_tokens
        # A model that repeats itself would fill any room that it is given.
        if any(turn.reply.stop == "max_tokens" and not is_looping(turn.reply.text) for turn in request.turns):
            most = model.long_max_tokens or most
        if worst(least if self.is_all else most) > self.left:
            raise Stopped(NeedsFunds(worst(least), worst(most)))
        tokens = bisect_right(range(most + 1), self.left, key=worst) - 1
        return msgspec.structs.replace(model, max_tokens=tokens), worst(tokens)

    def _store(self, turn: int, reply: StoredReply) -> None:
        with suppress(FileExistsError):
            self._record(f"{turn:02}.reply", reply)

    def _record(self, name: str, outcome: StoredReply | CallFailure) -> None:
        """Without its outcome a call counts at its worst case, and is paid for again."""
        room.write_when_there_is_room(lambda: self.files.write(name, outcome), self.wanted)

    def _encoded(self, request: Request) -> dict[str, str]:
        board, files = self.files.board, {image.file for image in request.images}
        return {file.sha256: b64encode(artifacts.read(board, file)).decode() for file in files}

    def _send(self, client: Client, request: Request) -> Reply:
        """If a server refuses images, the work goes on without them, unless they are part of the request."""
        headers = {"x-pizarra-role": self.role, "x-pizarra-task": self.task_id}
        attached = {image.file.sha256 for image in request.images if not image.is_output}
        needed = {digest: request.encoded[digest] for digest in attached}
        try:
            return client.send(request, headers)
        except CallError as error:
            if needed == request.encoded or not pictures.may_be_refused(error):
                raise
        return client.send(replace(request, encoded=needed), headers)

    def _give_up(self, error: CallError, turn: int) -> NoReturn:
        handover = self.model.handover
        # Only this step needs the model that stands in after a refusal.
        is_own = isinstance(error, RetentionRequired) and handover and handover.cause == "refusal"
        if error.cure == "none" or is_own:
            raise Stopped(Failed("model_error", str(error)))
        if error.cure == "person":
            raise Stopped(Paused(str(error)))
        failures = outage.streak_of(self.files, turn, self.model.retries).failures
        if failures > self.model.retries and not self.outlasts_outages:
            raise Stopped(Failed("model_error", f"{error} ({failures} tries)"))
        raise Stopped(RetryLater(min(error.wait_s or 2 ** (failures - 1), MAX_WAIT_S), str(error)))


def _most_spent(model: ModelAccess, worst: Decimal, error: CallError, seconds: float) -> Decimal:
    """An upper bound on a failed call. Only a stream stops being written when it breaks."""
    if not error.billed:
        return Decimal(0)
    if error.progress is None:
        return worst
    seen = error.progress.usage or Usage()
    hidden = int((seconds + 1) * _MOST_TOKENS_PER_S)  # The server takes a moment to notice.
    output = min(seen.output + error.progress.received + hidden, model.max_tokens)
    if prices.prompt_tokens(seen):
        return prices.cost(model.price, msgspec.structs.replace(seen, output=output))
    return worst - prices.cost(model.price, Usage(output=model.max_tokens - output))


def most_tokens(request: Request, image_tokens: int) -> int:
    """An upper bound on the prompt: a token of text is at least one byte."""
    last = request.last_turn
    if last and (known := prices.prompt_tokens(last.reply.usage)):
        added = len(msgspec.json.encode(last.feedback)) + image_tokens * len(last.feedback.images)
        return known + last.reply.usage.output + added + _OVERHEAD_TOKENS
    text = msgspec.json.encode((request.prompt, request.turns))
    return len(text) + image_tokens * len(request.images) + _OVERHEAD_TOKENS
