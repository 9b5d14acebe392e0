"""What every tool is: a class whose docstring is its description, and whose fields are its arguments."""

import msgspec

from agents.runtime.step import AnyStep
from workspace.git.draft import Draft


class Unsuccessful(str):
    """The result of a call that was made as asked, and reports a failure."""


class ToolUse(msgspec.Struct, forbid_unknown_fields=True):
    @classmethod
    def is_available(cls, step: AnyStep) -> bool:
        return True

    def run(self, step: AnyStep, draft: Draft) -> str:
        """What the model is told. Invalid is an error that it is told too."""
        raise NotImplementedError
