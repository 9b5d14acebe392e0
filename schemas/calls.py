"""The record of a conversation with a model."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from schemas.base import Count, GitId, Message, Positive, Ref, Sha256
from schemas.inbox import Attachment


class Tool(Message, frozen=True):
    """A tool as it is offered to a model."""

    name: str
    description: str
    parameters: dict[str, Any]


class Prompt(Message, frozen=True):
    """What a model is shown at the start of a step. `version` hashes the role's prompt files.

    `reading` numbers the rules by which its replies are read, so that stored ones are never read anew."""

    version: str
    system: str
    user: str
    tools: tuple[Tool, ...]
    reply_schema: dict[str, Any] | None
    images: tuple[Attachment, ...] = ()
    reading: Positive = 1

    @property
    def is_from_first_release(self) -> bool:
        return self.reading == 1


class Handover(Message, frozen=True):
    """Why a call goes to another model than the role's own, which is `instead_of`."""

    cause: Literal["last_correction", "refusal", "retention"]
    instead_of: str


class Intent(Message, frozen=True):
    """Written before a call is sent, so that a call that is never answered still counts."""

    at: datetime
    role: str
    model: str
    prompt_version: str
    worst_usd: Decimal
    handover: Handover | None = None


class Usage(Message, frozen=True):
    """Tokens billed. `input` leaves out the cached ones."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0


class ToolCall(Message, frozen=True):
    """A model's request to use a tool."""

    id: str
    name: str
    arguments: Any


class Reply(Message, frozen=True):
    """What a model said. `raw` is the provider's form, which goes back unchanged in later turns.

    If `stop` says that the context window was exceeded, `text` may say how.
    `unenforced`: the provider forbids structured outputs, so the schema was only asked for."""

    stop: str
    text: str
    tool_calls: tuple[ToolCall, ...]
    usage: Usage
    raw: Any
    unenforced: bool = False


class StoredReply(Message, frozen=True):
    """A turn's reply, the try that got it, and its cost."""

    try_number: Positive
    cost_usd: Decimal
    reply: Reply


class CallFailure(Message, frozen=True):
    """Why a try got no reply. `released`: it cannot have been billed. `counted`: it used up a retry.

    `cost_usd` is the most that it can have cost. `outage`: it was a probe, so no request can be answered."""

    detail: str
    released: bool
    counted: bool
    cost_usd: Decimal | None = None
    outage: bool = False


class ToolResult(Message, frozen=True):
    """What a tool answered. `unsuccessful`: the call was made, and its command or its tests failed."""

    id: str
    content: str
    is_error: bool
    unsuccessful: bool = False
    images: tuple[Attachment, ...] = ()


class TurnEffect(Message, frozen=True):
    """The tree that a turn's tool calls led to, its patch from the tree before, and the edits refused."""

    calls_sha256: Sha256
    tree: GitId
    patch: bytes
    refused: tuple[str, ...]


class Restart(Message, frozen=True):
    """The conversation starts again from its prompt and `summary`. After a refusal, another model has it.

    `images` are those of the last results, which the model has yet to see."""

    cause: Literal["window", "images", "refusal"]
    summary: str
    images: tuple[Attachment, ...] = ()


class Feedback(Message, frozen=True):
    """What a model is shown after a reply: its tools' results, or why the reply cannot be used.

    With `gives_up`, it is shown nothing more, and the step ends for that reason. From `wants_final` on,
    it is offered no tools, so that the server can enforce the schema of its reply.
    With `again`, the reply is discarded and the same request is sent once more."""

    results: tuple[ToolResult, ...] = ()
    complaint: str = ""
    effect: TurnEffect | None = None
    gives_up: str = ""
    restart: Restart | None = None
    wants_final: bool = False
    again: bool = False

    @property
    def images(self) -> tuple[Attachment, ...]:
        return tuple(image for result in self.results for image in result.images)


class Call(Message, frozen=True):
    """One try at one turn, as the trail lists it. An unconfirmed call costs the most that it can have."""

    id: str
    at: datetime
    role: str
    model: str
    prompt_version: str
    state: Literal["replied", "rejected", "unconfirmed"]
    cost_usd: Decimal
    usage: Usage | None
    files: tuple[Ref, ...]
    handover: Handover | None = None
