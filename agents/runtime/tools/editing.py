"""The tools that edit a draft."""

import re
from itertools import islice

from agents.runtime.step import AnyStep
from agents.runtime.tools.base import ToolOutput, ToolUse
from agents.runtime.tools.excerpts import nearest
from schemas.errors import Invalid
from workspace.git import encoding
from workspace.git.draft import Draft

_UNCHANGED = ToolOutput(
    "Nothing changed: the file has this text already, and it keeps its own line ends.", unsuccessful=True
)
_NAMED_LINES = 20


class WriteFile(ToolUse):
    """Create a file, or replace all of its content."""

    path: str
    content: str

    def run(self, step: AnyStep, draft: Draft) -> str:
        path = draft.permitted(self.path)
        if path not in draft.files:
            draft.write(path, self.content)
            return "Done."
        before, old, new = draft.files[path], draft.read(path), encoding.unix(self.content)
        # Models drop or add a final newline without meaning to, unless that is all that they change.
        draft.write(path, new, exact_end=old.rstrip("\n") == new.rstrip("\n"))
        if draft.files[path] == before:
            return _UNCHANGED
        if draft.read(path).endswith("\n") != new.endswith("\n"):
            return "Done. The file keeps its final newline, or its lack of one; edit_file can change that."
        return "Done."


class EditFile(ToolUse):
    """Replace `old`, which must occur once, with `new`. With `all`, replace every occurrence."""

    path: str
    old: str
    new: str
    all: bool | None = None

    def run(self, step: AnyStep, draft: Draft) -> str:
        path = draft.permitted(self.path)
        text, old = draft.read(path), encoding.unix(self.old)
        if text and not old:
            raise Invalid("`old` is empty; give the text to replace, or use write_file")
        if old not in text:
            raise Invalid(_not_found(path, text, old))
        if not self.all and text.find(old) != text.rfind(old):
            raise Invalid(_ambiguous(path, text, old))
        before = draft.files[path]
        draft.write(path, text.replace(old, self.new), exact_end=True)
        if draft.files[path] == before:
            return _UNCHANGED
        if self.all:
            return f"Done. Occurrences replaced: {text.count(old)}."
        return "Done."


class MoveFile(ToolUse):
    """Move or rename a file. You must be allowed to change both paths."""

    path: str
    to: str

    def run(self, step: AnyStep, draft: Draft) -> str:
        draft.rename(self.path, self.to)
        return "Done."


class DeleteFile(ToolUse):
    """Delete a file."""

    path: str

    def run(self, step: AnyStep, draft: Draft) -> str:
        draft.delete(self.path)
        return "Done."


def _not_found(path: str, text: str, old: str) -> str:
    said = f"`old` does not occur in {path}"
    if old.endswith("\n") and text.endswith(old[:-1]) and not text.endswith("\n"):
        said += ", which has no newline at its end"
    if passage := nearest(encoding.lines(text), encoding.lines(old)):
        return f"{said}. The nearest match, with line numbers that are no part of it:\n{passage}"
    return f"{said}, and nothing there is like it"


def _ambiguous(path: str, text: str, old: str) -> str:
    found = islice(re.finditer(f"(?={re.escape(old)})", text), _NAMED_LINES + 1)
    lines = [str(text.count("\n", 0, match.start()) + 1) for match in found]
    if len(lines) > _NAMED_LINES:
        lines[-1] = "and more"
    return f"`old` occurs more than once in {path}, at lines {', '.join(lines)}; lengthen it, or set `all`"
