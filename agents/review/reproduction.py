"""Checks a reviewer's word that it reproduced a finding against the stored record of its conversation."""

import re
from collections.abc import Sequence

from agents.runtime.conversation import MAX_TURNS
from blackboard.calls import CallFiles
from schemas.calls import Feedback, StoredReply
from schemas.review import PanelIssue

_CODE = re.compile(r"(`+)(.+?)\1")
_SHELL_PROMPT = re.compile(r"^((sh|bash|shell|console) )?(\$ )?")
_DENIAL = re.compile(
    r"(?i)(\bnot|n['\u2019]t|\bcannot|\bunable to|\bfailed to|\bno)( \w+){0,3}? reprodu(c|j)"
)


def commands_run(files: CallFiles) -> list[str]:
    """A call that was refused, or that could not start, ran nothing."""
    commands = []
    for turn in range(1, MAX_TURNS + 1):
        stored = files.read(f"{turn:02}.reply", StoredReply)
        feedback = files.read(f"{turn:02}.feedback", Feedback)
        if not stored or not feedback:
            break
        for call, result in zip(stored.reply.tool_calls, feedback.results, strict=False):
            if call.name == "run_command" and not result.is_error:
                commands.append(call.arguments["command"])
    return commands


def reproducing(issue: PanelIssue, ran: Sequence[str]) -> str | None:
    """The one of `ran` that the issue gives: in its `command`, or else in its description."""
    commands = {_spaced(command): command.strip() for command in ran if command.strip()}
    if given := commands.get(_spaced(issue.command or "")):
        return given
    description = _spaced(issue.description)
    if _DENIAL.search(description):
        return None
    quoted = [command for command in commands if _quotes(description, command)]
    if quoted:
        return commands[max(quoted, key=len)]
    return None


def _quotes(text: str, command: str) -> bool:
    """Whole: `pytest tests` is not quoted by `pytest tests/test_a.py`, nor `true` by "it is `true`"."""
    if re.fullmatch(r"\w+", command) and not re.search(rf"(?i)\b(r[au]n|ejecu)\w*:? `?{command}\b", text):
        return False
    spans = [_SHELL_PROMPT.sub("", span[2].strip()) for span in _CODE.finditer(text)]
    if command in spans or f"`{command}`" in text:
        return True
    prose = text if "`" in command else _CODE.sub("`", text)
    return bool(re.search(rf"""(?<![^\s("']){re.escape(command)}["').,:;]*(?!\S)(?! -)""", prose))


def _spaced(text: str) -> str:
    return " ".join(text.split())
