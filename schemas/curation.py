"""What the Curator proposes for the memory file, and what the person decides."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from schemas.base import GitId, Message

MAX_LINE_CHARS = 400
Key = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}$(?!\n)")]
MemoryLine = Annotated[str, Meta(max_length=MAX_LINE_CHARS, pattern=r"^[^\n\r]*$(?!\n)")]


class Suggestion(Message, frozen=True):
    """One line for the memory. With `replaces` it changes a line, or removes it if `text` is empty."""

    text: str
    replaces: str | None
    repository_only: bool | None
    evidence: str


class CuratorReply(Message, frozen=True):
    """The final reply of the Curator's model."""

    proposals: tuple[Suggestion, ...]


class Proposal(Message, frozen=True):
    """An addition (no `old`), a removal (no `new`) or a change, in the part of `repo` or the general one.

    `key` stays the same when the same thing is proposed again."""

    key: Key
    source: Literal["rule", "model"]
    repo: str | None
    old: MemoryLine
    new: MemoryLine
    evidence: Annotated[tuple[str, ...], Meta(min_length=1)]


class Curation(Message, frozen=True):
    """One run. `model` is null unless a model read the evidence, which went up to `at` and to `head`."""

    at: datetime
    repo: str | None
    head: GitId | None
    memory: str
    model: str | None
    proposals: tuple[Proposal, ...]


class Decision(Message, frozen=True):
    """A person's y or n. An accepted proposal was written to `memory`."""

    at: datetime
    by: str
    memory: str
    accepted: bool
    proposal: Proposal
