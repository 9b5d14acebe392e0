"""What a conversation has done so far, for one that starts again. It is taken from the record, at no cost."""

import json
from collections.abc import Sequence

from agents.model.interface import Turn
from agents.runtime.prompting import fence
from schemas.calls import ToolCall, ToolResult
from text.clipping import clip

_LEAST_CHARS, _MOST_CHARS = 1_500, 30_000


def summary(turns: Sequence[Turn], diff: str, dropped_chars: int) -> str:
    """`turns` are all of the step's, and `diff` what they changed. It is sized by what it replaces."""
    steps = [line for turn in turns for line in _lines(turn)]
    if not steps:
        return ""
    part = min(max(dropped_chars // 5, _LEAST_CHARS), _MOST_CHARS) // 3
    latest = next(turn.feedback.results for turn in reversed(turns) if turn.feedback.results)
    sections = {
        "What you said and called, oldest first": "\n".join(steps),
        "Your edits, which are already in the files": diff,
        "The last result": latest[-1].content,
    }
    opening = (
        "# Summary of your work so far\n"
        "This step began in an earlier conversation, which is not shown. Go on from where it ended. "
        "Any file shown above is as it was before that; read again only the lines that you need."
    )
    shown = (f"{title}:\n{fence(clip(text, part))}" for title, text in sections.items() if text)
    return "\n\n".join((opening, *shown))


def _lines(turn: Turn) -> list[str]:
    if not turn.feedback.results:
        return []
    said = [f"You said: {_brief(turn.reply.text, 600)}"] if turn.reply.text.strip() else []
    return said + [_call(*pair) for pair in zip(turn.reply.tool_calls, turn.feedback.results, strict=True)]


def _call(call: ToolCall, result: ToolResult) -> str:
    given = call.arguments if isinstance(call.arguments, dict) else {}
    arguments = ", ".join(
        f"{name}={_brief(json.dumps(value, ensure_ascii=False), 100)}" for name, value in given.items()
    )
    said = f"{call.name}({arguments})"
    if result.is_error or result.unsuccessful:
        said += f" failed: {_brief(result.content, 200)}"
    return said


def _brief(text: str, limit: int) -> str:
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    return f"{line[:limit]}…"
