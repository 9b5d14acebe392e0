"""The tools that edit a draft."""

from agents.runtime.step import Step
from agents.runtime.tools.base import ToolUse
from agents.workspace.git.draft import Draft


class WriteFile(ToolUse):
    """Create a file, or replace all of its content."""

    path: str
    content: str

    def run(self, step: Step, draft: Draft) -> str:
        draft.write(self.path, self.content)
        return "Done."


class EditFile(ToolUse):
    """Replace `old`, which must occur once, with `new`."""

    path: str
    old: str
    new: str

    def run(self, step: Step, draft: Draft) -> str:
        draft.replace(self.path, self.old, self.new)
        return "Done."


class DeleteFile(ToolUse):
    """Delete a file."""

    path: str

    def run(self, step: Step, draft: Draft) -> str:
        draft.delete(self.path)
        return "Done."
