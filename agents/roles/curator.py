"""The Curator reads the record of recent work and proposes lines for the memory. It never writes there."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal

from agents.model import prices
from agents.model.interface import CallError, Request, Turn, connect
from agents.model.meter import most_tokens
from agents.model.structured import read_reply, reply_schema
from agents.runtime.conversation import final_text
from agents.runtime.prompting import render_prompt
from blackboard.curations import CurationFiles
from schemas.calls import CallFailure, Feedback, Intent, Reply, StoredReply
from schemas.curation import MAX_LINE_CHARS, CuratorReply, Suggestion
from schemas.errors import Invalid, PizarraError
from schemas.work import ModelAccess

MAX_SUGGESTIONS = 10
# A person waits at the terminal, and the rules have something to show without the model.
_MAX_RETRIES = 2
_MAX_WAIT_S = 5


class NoReply(PizarraError):
    """The model gave nothing usable, or could not be asked."""


def suggest(
    model: ModelAccess, files: CurationFiles, record: Mapping[str, Sequence[str]], room: Callable[[], Decimal]
) -> tuple[Suggestion, ...]:
    """`record` holds lines by title; `room` gives the dollars that may still be spent."""
    prompt = render_prompt(
        "curator", (), reply_schema(CuratorReply), record=record, most=MAX_SUGGESTIONS, longest=MAX_LINE_CHARS
    )
    headers = {"x-pizarra-role": "curator", "x-pizarra-task": files.id}
    turns: tuple[Turn, ...] = ()
    while True:
        reply = _reply(model, files, Request(prompt, turns, headers), room)
        if reply.stop == "refusal":
            raise NoReply("the model refused to answer")
        try:
            return read_reply(CuratorReply, final_text(reply)).proposals[:MAX_SUGGESTIONS]
        except Invalid as error:
            if turns:
                raise NoReply(f"the model's reply was unusable twice: {error}") from None
            turns = (Turn(reply, Feedback(complaint=f"That reply is unusable: {error}. Try again.")),)
            files.write("01.feedback", turns[0].feedback)


def _reply(model: ModelAccess, files: CurationFiles, request: Request, room: Callable[[], Decimal]) -> Reply:
    turn, number = len(request.turns) + 1, 0
    worst = prices.worst_case(model.price, most_tokens(request), model.max_tokens)
    while True:
        number += 1
        name = f"{turn:02}-{number}"
        if worst and worst > (left := room()):
            raise NoReply(f"the call could cost ${worst:.4f}, and the daily cap has ${left:.4f} left")
        if (turn, number) == (1, 1):
            files.write("prompt", request.prompt)
        files.write(
            f"{name}.intent", Intent(datetime.now(UTC), "curator", model.model, request.prompt.version, worst)
        )
        try:
            reply = connect(model).send(request)
        except CallError as error:
            files.write(f"{name}.failure", CallFailure(str(error), released=not error.billed, counted=True))
            if error.cure != "wait" or number > min(model.retries, _MAX_RETRIES):
                raise NoReply(f"the call to {model.model} failed: {error}") from None
            time.sleep(min(error.wait_s or number, _MAX_WAIT_S))
            continue
        # A server that reports no usage has proved nothing, so the call keeps its worst case.
        cost = prices.cost(model.price, reply.usage) if prices.prompt_tokens(reply.usage) else worst
        files.write(f"{turn:02}.reply", StoredReply(number, cost, reply))
        return reply
