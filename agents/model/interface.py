"""The one seam between Pizarra and a model provider."""

from dataclasses import dataclass
from typing import Literal, Protocol

from schemas import codec
from schemas.calls import Feedback, Prompt, Reply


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
class EncodedImage:
    media_type: str
    base64: str


@dataclass(frozen=True)
class Request:
    """The prompt only names its images. The meter fills in `images` when a call is really made."""

    prompt: Prompt
    turns: tuple[Turn, ...]
    images: tuple[EncodedImage, ...] = ()


class CallError(Exception):
    """A call got no reply. `billed` is false only when the provider cannot have started on it."""

    def __init__(
        self, detail: str, cure: Literal["wait", "person", "none"], *, billed: bool, wait_s: float = 0
    ) -> None:
        super().__init__(codec.encodable(detail))
        self.cure = cure
        self.billed = billed
        self.wait_s = wait_s


class Client(Protocol):
    def send(self, request: Request, headers: dict[str, str]) -> Reply: ...


_NO_MONEY = (
    "credit balance is too low",
    "you have reached your specified",
    "spend_limit",
    "spendlimit",
    "spend limit",
    "insufficient_quota",
)


def rejection(status: int, detail: str, retry_after: str | None) -> CallError:
    """What an HTTP error status means for the task."""
    detail = f"HTTP {status}: {detail[:600]}"
    if status in (401, 402, 403) or any(sign in detail.lower() for sign in _NO_MONEY):
        return CallError(detail, "person", billed=False)
    if status in (408, 409, 429) or status >= 500:
        numeric = retry_after and retry_after.replace(".", "", 1).isdecimal()
        return CallError(detail, "wait", billed=False, wait_s=float(retry_after or 0) if numeric else 0)
    return CallError(detail, "none", billed=False)
