"""Reads the transcripts of Claude Code. Their format is internal to it, so an unknown line is skipped."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# Tried in turn. The second reaches past a large tool result; neither grows with the transcript.
_TAILS = (2**16, 2**21)
_MACHINE = re.compile(
    r"\s*(?:$|<(?:command|local-command|bash|task|system|teammate|agent|user-prompt)-[a-z-]+[ >]"
    r"|\[Request interrupted|/[\w:-]+(?:\s|$))"
)
_REMINDER = re.compile(r"<(system-reminder|ide_\w+)>.*?(?:</\1>|\Z)", re.DOTALL)
_REJECTION = re.compile(
    r"(?:The user doesn.t want to (?:proceed with this tool use|take this action)"
    r"|Permission for this tool use was denied)"
    r"[^\n]*?(?:the user said|reason for the rejection):(?s:(.*))"
)
# Claude Code's own words, after the person's or in their place.
_ADDED_TO_A_REASON = re.compile(
    r"(?:\n\s*Note: The user.s next message|\A\s*The user wants to clarify these questions).*", re.DOTALL
)


class Line(NamedTuple):
    """`speaker` is "user" or "assistant", or empty for anything that neither said in the main thread."""

    speaker: str = ""
    text: str = ""
    message_id: object = None
    at: str = ""


def is_machine_text(text: str) -> bool:
    """True for what Claude Code writes in the user's name, for a slash command, and for no text at all."""
    return bool(_MACHINE.match(text))


def previous_turn(path: str) -> str:
    """The text of the assistant's last message, or nothing."""
    try:
        transcript = Path(path).expanduser()
        if not transcript.is_file():
            return ""
        size = transcript.stat().st_size
        for tail in _TAILS:
            with transcript.open("rb") as file:
                file.seek(max(0, size - tail))
                text = _last_message(reversed(file.read(tail).split(b"\n")))
            if text or size <= tail:
                return text
    except (OSError, ValueError, RuntimeError):
        pass
    return ""


def _last_message(newest_first: Iterable[bytes]) -> str:
    # Each content block has a line of its own; the lines of one message share its id.
    blocks: list[Line] = []
    for raw in newest_first:
        if b'"assistant"' not in raw:
            continue
        line = read_line(raw)
        if not line or line.speaker != "assistant":
            continue
        if blocks and (line.message_id is None or line.message_id != blocks[0].message_id):
            break
        if line.text:
            blocks.append(line)
    return "\n".join(block.text for block in reversed(blocks))


def read_line(raw: bytes | str) -> Line | None:
    """None if it is not a transcript's line at all."""
    try:
        row = json.loads(raw if isinstance(raw, str) else raw.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    if not isinstance(row, dict) or "type" not in row:
        return None
    if any(row.get(flag) for flag in ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")):
        return Line()
    at, message, attached = str(row.get("timestamp") or ""), row.get("message"), row.get("attachment")
    if isinstance(attached, dict) and attached.get("type") == "queued_command":
        return _typed(attached.get("prompt"), at)
    if not isinstance(message, dict):
        return Line()
    if row["type"] == "assistant":
        return Line("assistant", _text(message.get("content")), message.get("id"), at)
    if row["type"] == "user":
        return _typed(message.get("content"), at)
    return Line()


def _typed(content: object, at: str) -> Line:
    results = [block for block in _blocks(content) if block.get("type") == "tool_result"]
    if results:
        text = "\n".join(dict.fromkeys(filter(None, map(_reason_for_rejecting, results))))
        if not text:
            return Line()
    else:
        text = _REMINDER.sub("", _text(content)).strip()
        if is_machine_text(text):
            return Line()
    return Line("user", text, None, at)


def _blocks(content: object) -> list[dict[str, object]]:
    if not isinstance(content, list):
        return []
    return [block for block in content if isinstance(block, dict)]


def _reason_for_rejecting(result: dict[str, object]) -> str:
    """What the person typed on refusing a tool. Output that only quotes such a refusal does not count."""
    found = _REJECTION.match(_text(result.get("content")))
    if not found or result.get("is_error") is False:
        return ""
    return _ADDED_TO_A_REASON.sub("", _REMINDER.sub("", found[1])).strip()


def _text(content: object) -> str:
    if not isinstance(content, str):
        texts = (block.get("text") for block in _blocks(content))
        content = "\n".join(text for text in texts if isinstance(text, str))
    return content.encode(errors="replace").decode().strip()
