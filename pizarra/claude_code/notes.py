"""What the hook tells Claude. It states facts: an order from a hook can trip Claude's injection defences."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from text.messages import message

if TYPE_CHECKING:
    from schemas.gates import GateResult, Smell

# The smells that a previous turn or the memory can settle, each with the gates' topic that does.
_TOPICS = {
    "implicit_context": "reference",
    "vague_improvement": "goal",
    "whole_system": "start",
    "performance_without_metric": "metric",
}


def still_open(smells: "Sequence[Smell]", after_list: bool, memory: str) -> "list[Smell]":
    answered = {"reference"} if after_list else set()
    if memory and _TOPICS.keys() & smells:
        from agents.gates.settled import remembered_topics

        answered |= remembered_topics(memory)
    return [smell for smell in smells if _TOPICS.get(smell) not in answered]


def about_smells(smells: "Sequence[Smell]", lang: str, after_list: bool) -> str:
    lines = [message("hook.leaves_open", lang)]
    for smell in smells:
        lines.append(f"- {message(f'smell_lacks.{smell}', lang)} ({smell})")
    if after_list:
        lines.append(message("hook.after_list", lang))
    lines.append(message("hook.prefers_questions", lang))
    return "\n".join(lines)


def about_result(result: "GateResult") -> str:
    if result.action == "pass" or result.lang == "other":
        return ""
    lang = result.lang
    lines = [f"{message('hook.score', lang, score=result.score, action=result.action)} {result.confidence}"]
    if result.parts:
        lines.append(message("hook.prefers_order", lang))
        for number, part in enumerate(result.parts, 1):
            lines.append(f"{number}. {' '.join(part.split())[:200]}")
    if result.questions:
        lines.append(message("hook.prefers_questions", lang))
        for number, question in enumerate(result.questions, 1):
            line = f"{number}. {question.text}"
            if question.options:
                line += f" ({' / '.join(question.options)})"
            lines.append(line)
        lines += [message("hook.fill_in", lang), result.reformulation]
    return "\n".join(lines)
