"""The analyzer says what a diff changes, what that affects and which tests exist. It judges nothing."""

import re
from functools import partial
from pathlib import PurePosixPath

from agents.model.conversation import converse
from agents.model.structured import read_reply, reply_schema
from agents.panel.reading import Reading
from agents.step import Step
from agents.workspace import paths
from schemas.calls import Prompt
from schemas.outcomes import Analyzed
from schemas.replies import Analysis


def analyze(step: Step) -> Analyzed:
    reading = Reading(step)

    def prompt() -> Prompt:
        schema = reply_schema(Analysis)
        if step.model.small:
            schema["properties"]["summary"]["maxLength"] = 500
        return reading.prompt("analyzer", schema, tests=_tests(reading))

    analysis = converse(step, prompt, partial(read_reply, Analysis), reading.tools)
    return Analyzed(step.save("analysis.json", analysis))


def _tests(reading: Reading) -> list[str]:
    """The repository's test files; first, those that are named like a changed file."""
    changed = {word for file in reading.outline.files for word in _words(file.path)} - {"test", "spec"}
    return sorted(filter(paths.is_test, reading.draft.files), key=lambda path: -len(_words(path) & changed))


def _words(path: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", PurePosixPath(path).stem.lower()))
