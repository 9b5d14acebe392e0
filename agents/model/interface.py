"""The one seam between Pizarra and a model provider."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from schemas import codec
from schemas.calls import Feedback, Prompt, Reply, Tool, Usage
from schemas.inbox import Attachment

# Anthropic's reason for stopping. Every provider's way of saying that a prompt is too long becomes this.
WINDOW_EXCEEDED = "model_context_window_exceeded"


@dataclass(frozen=True)
class Turn:
    reply: Reply
    feedback: Feedback

    @property
    def whole(self) -> bool:
        """Whether the reply can go back to the provider. A cut-off or empty one would be rejected."""
        if self.reply.tool_calls:
            return bool(self.feedback.results)
        return self.reply.stop in ("end_turn", "pause_turn") and bool(self.reply.text.strip())


@dataclass(frozen=True)
class Request:
    """The prompt and the results only name their images. When a call is really made, the meter puts their
    base64 in `encoded`, by hash. The model is told in words of any that is not there.

    `dropped` counts the step's turns before these, which a summary in the prompt stands for."""

    prompt: Prompt
    turns: tuple[Turn, ...]
    encoded: Mapping[str, str] = field(default_factory=dict)
    dropped: int = 0

    @property
    def number(self) -> int:
        return self.dropped + len(self.turns) + 1

    @property
    def tools(self) -> tuple[Tool, ...]:
        """Those on offer in this call."""
        if any(turn.feedback.wants_final for turn in self.turns):
            return ()
        return self.prompt.tools

    @property
    def images(self) -> tuple[Attachment, ...]:
        return self.prompt.images + tuple(image for turn in self.turns for image in turn.feedback.images)

    @property
    def last_turn(self) -> Turn | None:
        return self.turns[-1] if self.turns else None

    def unsent(self, images: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
        return tuple(image for image in images if image.file.sha256 not in self.encoded)

    def followed_by(self, turn: Turn) -> "Request":
        return Request(self.prompt, (*self.turns, turn), self.encoded, self.dropped)


@dataclass
class Progress:
    """How far a stream got: the usage that it reported, if any, and the bytes of content received."""

    usage: Usage | None = None
    received: int = 0
    has_content: bool = False


class CallError(Exception):
    """A call got no reply. `billed` is false only when the provider cannot have started on it."""

    def __init__(
        self, detail: str, cure: Literal["wait", "person", "none"], *, billed: bool, wait_s: float = 0
    ) -> None:
        super().__init__(codec.encodable(detail))
        self.cure = cure
        self.billed = billed
        self.wait_s = wait_s
        self.progress: Progress | None = None


class Overflow(CallError):
    """The request was rejected as too long for the model's context window."""

    def __init__(self, detail: str) -> None:
        super().__init__(detail, "none", billed=False)


class RetentionRequired(CallError):
    """This model is closed to an account whose data the provider may not keep."""

    def __init__(self, detail: str) -> None:
        super().__init__(detail, "person", billed=False)


class Client(Protocol):
    def send(self, request: Request, headers: dict[str, str]) -> Reply: ...


@contextmanager
def redacting(*secrets: str | None) -> Iterator[None]:
    """Providers quote a wrong key in their errors."""
    try:
        yield
    except CallError as error:
        for secret in secrets:
            if secret and secret.strip():
                error.args = (str(error).replace(secret.strip(), "[key]"),)
        raise
