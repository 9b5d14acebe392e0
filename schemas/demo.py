"""The builder's demo, as it ran on the base and on the change. It is for people, and decides nothing."""

from typing import Literal

from schemas.base import Message, Ref
from schemas.inbox import Attachment


class DemoRun(Message, frozen=True):
    """One run. `code` is set if it `exited`. `left_out` says which of its files are not among `images`."""

    ending: Literal["exited", "timeout", "over_a_limit", "cannot_start", "no_sandbox"]
    log: Ref
    code: int | None = None
    images: tuple[Attachment, ...] = ()
    left_out: tuple[str, ...] = ()


class Demo(Message, frozen=True):
    """`same`: both runs ended alike, with the same pictures, and the same output before it was clipped."""

    command: str
    limit_s: float
    before: DemoRun
    after: DemoRun
    same: bool = False

    @property
    def sides(self) -> dict[str, DemoRun]:
        return {"before": self.before, "after": self.after}

    @property
    def pictures(self) -> dict[str, dict[str, Attachment]]:
        """By name, and then by side. A side lacks the pictures that it did not write."""
        paired: dict[str, dict[str, Attachment]] = {}
        for side, run in self.sides.items():
            for image in run.images:
                name = image.name
                while side in paired.get(name, {}):  # Masking can make two names alike.
                    name += "'"
                paired.setdefault(name, {})[side] = image
        return dict(sorted(paired.items()))
