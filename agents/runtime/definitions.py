"""Notices a rewritten file that holds the function that was asked about, and has lost the others."""

import re

from agents.runtime.step import Step
from agents.workspace.git.draft import Draft
from schemas.errors import Invalid

_DEFINITION = re.compile(
    r"(?m)^[ \t]{0,4}(?:(?:pub|export|async|default) )*(?:def|class|function|fn|func|struct) "
    r"(?:\([^)\n]*\) )?(\w+)(?: ?[(:{<\[]| extends )"
)


def refuse_lost_definitions(step: Step, path: str, new: str) -> None:
    """`new` is all that the model wrote, so that a definition may move to another file."""
    if not step.profile.keeps_definitions:
        return
    if lost := lost_definitions(Draft(step.store, step.base_tree).text(path), new, step.asked):
        names = ", ".join(lost[:10])
        advice = "Use edit_file for what must change" if step.tools else "Write the whole file again"
        raise Invalid(f"it deletes {names} from {path}. {advice}, and keep {names} unchanged")


def lost_definitions(old: str, new: str, asked: str) -> list[str]:
    """One that the request names may be renamed or removed."""
    spared = {*_DEFINITION.findall(new), *re.findall(r"\w+", asked)}
    return [name for name in dict.fromkeys(_DEFINITION.findall(old)) if name not in spared]
