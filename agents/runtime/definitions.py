"""Notices a rewritten file that holds the function that was asked about, and has lost the others."""

import re

from agents.runtime.step import Step
from agents.workspace.git.draft import Draft
from schemas.errors import Invalid

_DEFINITION = re.compile(
    r"(?m)^[ \t]{0,4}(?:(?:pub|export|async|default) )*(?:def|class|function|fn|func|struct) "
    r"(?:\([^)\n]*\) )?(\w+)(?: ?[(:{<\[]| extends )"
)
# C, Java and JavaScript's methods have no keyword: a name and its parameters open a block.
_SIGNATURE = re.compile(
    r"(?m)^[ \t]{0,4}(?!(?:if|else|for|while|switch|match|catch|try|return|function|func)\b)"
    r"(?:[\w<>\[\],*&]+ ){0,6}\*?(\w+) ?\([^;{}()]*\)[\w :<>\[\],|]*\n?[ \t]{0,4}\{"
)


def refuse_lost_definitions(step: Step, path: str, new: str) -> None:
    """`new` is all that the model wrote, so that a definition may move to another file."""
    if not step.profile.rewrites_carelessly:
        return
    if lost := lost_definitions(Draft(step.store, step.base_tree).text(path), new, step.asked):
        names = ", ".join(lost[:10])
        advice = "Use edit_file for what must change" if step.tools else "Write the whole file again"
        raise Invalid(f"it deletes {names} from {path}. {advice}, and keep {names} unchanged")


def lost_definitions(old: str, new: str, asked: str) -> list[str]:
    """One that the request names may be renamed or removed."""
    spared = {*_defined(new), *re.findall(r"\w+", asked)}
    return [name for name in dict.fromkeys(_defined(old)) if name not in spared]


def _defined(text: str) -> list[str]:
    return _DEFINITION.findall(text) + _SIGNATURE.findall(text)
