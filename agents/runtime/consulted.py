"""Hands on the files that the planner read, so that the tester and the builder need not find them again."""

import re
from itertools import count

from agents.runtime.step import Step
from blackboard.calls import step_files
from schemas.calls import StoredReply
from schemas.work import EditItem, PlanItem
from workspace.git import paths
from workspace.git.draft import Draft

_MAX_FILES, _SHOWN_FILES, _EXCERPT_CHARS = 20, 4, 5_000


def consulted(step: Step[PlanItem], base: Draft) -> tuple[str, ...]:
    """The tracked files that this step's tool calls named, in a path or in a command."""
    files, words = step_files(step.board, step.item.task_id, step.item.step_name), []
    for turn in count(1):
        stored = files.read(f"{turn:02}.reply", StoredReply)
        if stored is None:
            break
        for call in stored.reply.tool_calls:
            words += re.findall(r"[\w./@+-]+", str(call.arguments))
    named = dict.fromkeys(word.removeprefix("./") for word in words)
    return tuple(path for path in named if path in base.files)[:_MAX_FILES]


def excerpts(step: Step[EditItem], draft: Draft) -> dict[str, str]:
    """The start of each consulted file that is outside the plan. The tester gets tests first."""
    planned = step.item.planned
    own = planned.files_to_modify + planned.test_files
    chosen = [path for path in planned.consulted if path not in own]
    if step.item.role == "tester":
        chosen.sort(key=lambda path: not step.is_test(path))
        if not any(step.is_test(path) and path in draft.files for path in (*chosen, *own)):
            chosen = _nearest_test(draft, own) + chosen
    texts = {path: draft.text(path) for path in chosen[:_SHOWN_FILES]}
    return {path: _start(text) for path, text in texts.items() if text}


def _nearest_test(draft: Draft, planned: tuple[str, ...]) -> list[str]:
    """An example of the repository's style: the test whose path shares the most words with the plan's."""
    words = set(re.findall(r"[a-z0-9]+", " ".join(planned).lower()))
    tests = [path for path, blob in draft.files.items() if blob.size and paths.is_test(path.split("/")[-1])]
    tests.sort(key=lambda path: -len(words.intersection(re.findall(r"[a-z0-9]+", path.lower()))))
    return tests[:1]


def _start(text: str) -> str:
    if len(text) <= _EXCERPT_CHARS:
        return text
    return text[:_EXCERPT_CHARS].rpartition("\n")[0] + "\n[The file goes on.]"
