"""What every tool is: a class whose docstring is its description, and whose fields are its arguments."""

from typing import ClassVar

import msgspec

from agents.runtime.step import AnyStep
from text.images import Image
from workspace.git.draft import Draft


class ToolOutput(str):
    """A result with more than text. `unsuccessful`: the call was made as asked, and reports a failure."""

    unsuccessful: bool
    images: tuple[Image, ...]

    def __new__(
        cls, text: str, images: tuple[Image, ...] = (), *, unsuccessful: bool = False
    ) -> "ToolOutput":
        report = super().__new__(cls, text)
        report.images, report.unsuccessful = images, unsuccessful
        return report


class ToolUse(msgspec.Struct, forbid_unknown_fields=True):
    # The end of its description, for the roles that may write.
    for_writers: ClassVar[str] = ""

    @classmethod
    def is_available(cls, step: AnyStep) -> bool:
        return True

    def run(self, step: AnyStep, draft: Draft) -> str:
        """What the model is told. Invalid is an error that it is told too."""
        raise NotImplementedError
