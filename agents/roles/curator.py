"""The Curator reads the record of recent work and proposes lines for the memory. It never writes there."""

import time
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from agents.model.meter import Meter, Reserve
from agents.model.structured import read_reply, reply_schema
from agents.runtime.conversation import take_turns
from agents.runtime.prompting import render_prompt
from blackboard.curations import CurationFiles
from schemas.curation import MAX_LINE_CHARS, CuratorReply, Suggestion
from schemas.errors import PizarraError
from schemas.work import ModelAccess, NeedsFunds, RetryLater, Stopped

MAX_SUGGESTIONS = 10
# A person waits at the terminal, and the rules have something to show without the model.
_MAX_RETRIES = 2
_MAX_WAIT_S = 5


class NoReply(PizarraError):
    """The model gave nothing usable, or could not be asked."""


def suggest(
    model: ModelAccess, files: CurationFiles, record: Mapping[str, Sequence[str]], reserve: Reserve
) -> tuple[Suggestion, ...]:
    """`record` holds lines by title."""
    prompt = render_prompt(
        "curator", reply_schema(CuratorReply), record=record, most=MAX_SUGGESTIONS, longest=MAX_LINE_CHARS
    )
    impatient = replace(model, retries=min(model.retries, _MAX_RETRIES))
    meter = Meter(impatient, files, "curator", files.id, reserve=reserve)
    while True:
        try:
            reply = take_turns(meter, lambda: prompt, partial(read_reply, CuratorReply))
            return reply.proposals[:MAX_SUGGESTIONS]
        except Stopped as stopped:
            assert not isinstance(stopped.outcome, NeedsFunds)  # It has no grant to run out of.
            if not isinstance(stopped.outcome, RetryLater):
                raise NoReply(f"the call to {model.model} failed: {stopped.outcome.detail}") from None
            time.sleep(min(stopped.outcome.seconds, _MAX_WAIT_S))
