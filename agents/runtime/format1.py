"""Reads the first release's tool turns, which stored no tree, and its fences. These rules are frozen."""

import re

from schemas.calls import Feedback, Reply
from workspace.git.draft import Draft


def repeat_edits(draft: Draft, reply: Reply, feedback: Feedback) -> None:
    for call, result in zip(reply.tool_calls, feedback.results, strict=True):
        if result.is_error:
            continue
        given = call.arguments
        if call.name == "write_file":
            draft.write(given["path"], given["content"])
        elif call.name == "edit_file":
            text = draft.read(given["path"])
            draft.write(given["path"], text.replace(given["old"].replace("\r\n", "\n"), given["new"]))
        elif call.name == "delete_file":
            draft.delete(given["path"])


def fenced_blocks(text: str) -> list[tuple[str, str]]:
    """Each closed fence's content, with the line before it and its opening line as a label."""
    blocks, label, marks = [], "", ""
    content: list[str] = []
    for row in text.replace("\r\n", "\n").split("\n"):
        if marks and row.rstrip() == marks:
            blocks.append((label, "".join(content)))
            label, marks = "", ""
        elif marks:
            content.append(row + "\n")
        elif opening := re.fullmatch(r"(`{3,})([^`]*)", row.strip()):
            label, marks, content = f"{label}\n{opening[2]}", opening[1], []
        elif row.strip():
            label = row[-300:]
    return [(label, content) for label, content in blocks if content.strip()]
