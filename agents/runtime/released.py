"""Reads the first release's tool turns, which stored no tree. These rules are frozen."""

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
