"""The analyzer says what a diff changes, what that affects and which tests exist. It judges nothing."""

import re
from functools import partial
from pathlib import PurePosixPath

from agents.model.structured import read_reply, reply_schema
from agents.review.context import ReviewContext
from agents.runtime.conversation import converse
from agents.runtime.step import Step
from agents.workspace.git import paths
from schemas.calls import Prompt
from schemas.outcomes import Analyzed
from schemas.replies import Analysis


def analyze(step: Step) -> Analyzed:
    context = ReviewContext(step)

    def prompt() -> Prompt:
        schema = reply_schema(Analysis)
        if step.model.small:
            schema["properties"]["summary"]["maxLength"] = 500
        return context.prompt("analyzer", schema, tests=_tests(context))

    analysis = converse(step, prompt, partial(read_reply, Analysis), context.tools)
    return Analyzed(step.save("analysis.json", analysis))


def _tests(context: ReviewContext) -> list[str]:
    """The repository's test files; first, those that are named like a changed file."""
    changed = {word for file in context.outline.files for word in _words(file.path)} - {"test", "spec"}
    return sorted(filter(paths.is_test, context.draft.files), key=lambda path: -len(_words(path) & changed))


def _words(path: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", PurePosixPath(path).stem.lower()))
