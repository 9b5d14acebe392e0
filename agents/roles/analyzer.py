"""The analyzer says what a diff changes, what that affects and which tests exist. It judges nothing."""

import re
from functools import partial
from pathlib import PurePosixPath

from agents.model.structured import read_reply
from agents.review.context import ReviewContext
from agents.runtime.conversation import converse
from agents.runtime.step import Step
from schemas.outcomes import Analyzed
from schemas.replies import Analysis
from schemas.work import PanelItem
from workspace.git import paths


def analyze(step: Step[PanelItem]) -> Analyzed:
    context = ReviewContext(step)
    analysis = converse(
        step,
        lambda: context.prompt(Analysis, tests=_tests(context)),
        partial(read_reply, Analysis),
        context.draft,
    )
    return Analyzed(step.save("analysis.json", analysis))


def _tests(context: ReviewContext) -> list[str]:
    """The repository's test files; first, those that are named like a changed file."""
    changed = {word for file in context.outline.files for word in _words(file.path)} - {"test", "spec"}
    return sorted(filter(paths.is_test, context.draft.files), key=lambda path: -len(_words(path) & changed))


def _words(path: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", PurePosixPath(path).stem.lower()))
