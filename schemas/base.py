"""The base of every message, and the field types that messages share."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from schemas.roles import Job

# Ids become folder and branch names. The lookahead is there because `$` also matches before a final newline.
TASK_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,79}$(?!\n)"
TaskId = Annotated[str, Meta(pattern=TASK_ID_PATTERN)]
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
GitId = Annotated[str, Meta(pattern="^[0-9a-f]{40}([0-9a-f]{24})?$")]
Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]

Lang = Literal["en", "es"]
Reason = Literal[
    "cycle_cap",
    "no_progress",
    "blocked",
    "unproven",
    "budget",
    "invalid_output",
    "model_error",
    "environment",
    "crash",
]


class Message(Struct, frozen=True, forbid_unknown_fields=True):
    """A frozen record with a JSON Schema file of the same name."""


class Tagged(Message, frozen=True, tag_field="type"):
    """A message that can stand in a union; `type` says which one it is."""


class Work(Message, frozen=True):
    """A job, or one part of a job that is done in parts."""

    job: Job
    part: Count = 0


class Ref(Message, frozen=True):
    """An artifact, by its path from the board's root."""

    path: Annotated[str, Meta(pattern=r"^tasks/[\w-]+/artifacts(/\w[\w.-]*)+$")]
    sha256: Sha256
    bytes: Count
