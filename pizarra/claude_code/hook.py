"""The UserPromptSubmit hook. It runs on every prompt, so each path imports only what it uses."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agents.gates.continuation import context_bonus, is_continuation
from pizarra.claude_code import hook_board
from pizarra.claude_code.transcript import is_machine_text, previous_turn
from text.reading import read_all

MIN_SMELLS = 2
# Claude Code takes 10,000 characters of context at most.
_MAX_NOTE_CHARS = 9000
_PEOPLE = (None, "user", "sdk")


class Event(NamedTuple):
    prompt: str
    transcript: str
    cwd: Path


class PromptJudgement(NamedTuple):
    action: str = "pass"
    score: float | None = None
    smells: tuple[str, ...] = ()
    note: str = ""


def run_hook(flags: list[str]) -> int:
    """Always 0: a fault here must never cost the user a prompt."""
    try:
        root = hook_board.locate(_board_flag(flags))
        if event := _read_event():
            judgement = _judge(event, root)
            if judgement.note:
                note = {
                    "hookEventName": "UserPromptSubmit",
                    "additionalContext": judgement.note[:_MAX_NOTE_CHARS],
                }
                _write(1, json.dumps({"hookSpecificOutput": note}))
            hook_board.record(
                root, event.cwd, event.prompt, judgement.action, judgement.score, judgement.smells
            )
    except (Exception, KeyboardInterrupt) as error:
        _complain(error)
    return 0


def _board_flag(flags: list[str]) -> str | None:
    if not flags:
        return None
    words = flags
    if len(flags) == 1:
        words = flags[0].split("=", 1)
    if len(words) != 2 or words[0] != "--board":
        raise ValueError(f"the only option is --board DIR, not {' '.join(flags)}")
    return words[1]


def _read_event() -> Event | None:
    """None for a turn that no person typed."""
    if sys.stdin.isatty():
        raise ValueError("Claude Code runs this command; see `pizarra hook --help`")
    fields = json.loads(read_all(sys.stdin.buffer, "the event").decode("utf-8-sig", errors="replace"))
    if not isinstance(fields, dict) or not isinstance(prompt := fields.get("prompt"), str):
        raise ValueError('expected a JSON object with a "prompt" on standard input')
    if fields.get("hook_event_name") not in (None, "UserPromptSubmit"):
        return None
    if fields.get("source") not in _PEOPLE or fields.get("agent_id") or is_machine_text(prompt):
        return None
    prompt = prompt.encode(errors="replace").decode()
    return Event(prompt, str(fields.get("transcript_path") or ""), Path(str(fields.get("cwd") or ".")))


def _judge(event: Event, root: Path) -> PromptJudgement:
    if is_continuation(event.prompt):
        return PromptJudgement()
    try:
        if hook_board.wants_gate(root):
            return _whole_gate(event, root)
    except Exception as error:
        _complain(error)
    return _smells_alone(event, root)


def _smells_alone(event: Event, root: Path) -> PromptJudgement:
    from agents.gates.smells import find_smells

    smells = find_smells(event.prompt)
    if len(smells) < MIN_SMELLS:
        return PromptJudgement(smells=smells)

    from agents.gates.language import detect
    from pizarra.claude_code import notes

    after_list = bool(context_bonus(event.prompt, previous_turn(event.transcript)))
    try:
        memory = hook_board.memory(root, event.cwd)
    except Exception as error:
        _complain(error)
        memory = ""
    unanswered = notes.still_open(smells, after_list, memory)
    if len(unanswered) < MIN_SMELLS:
        return PromptJudgement(smells=smells)
    return PromptJudgement(
        "note", None, smells, notes.about_smells(unanswered, detect(event.prompt), after_list)
    )


def _whole_gate(event: Event, root: Path) -> PromptJudgement:
    from blackboard.board import open_board
    from pizarra.claude_code.gate import judge
    from pizarra.claude_code.notes import about_result

    result = judge(open_board(root), event.cwd, event.prompt, previous_turn(event.transcript))
    return PromptJudgement(result.action, result.score, result.smells, about_result(result))


def _complain(error: BaseException) -> None:
    _write(2, "pizarra hook: " + re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(error)[:500]))


def _write(descriptor: int, line: str) -> None:
    # Unbuffered: a closed pipe that is found only at exit would change the exit code.
    with suppress(OSError):
        os.write(descriptor, f"{line}\n".encode(errors="replace"))
