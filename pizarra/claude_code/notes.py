"""What the hook tells Claude. It states facts: an order from a hook can trip Claude's injection defences."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pizarra.claude_code.smell_wording import SMELLS

if TYPE_CHECKING:
    from schemas.gates import GateResult, Smell

_OPEN = (
    "Pizarra's clarity check: this request leaves open",
    "Revisión de claridad de Pizarra: esta petición deja abierto",
)
_PREFERENCE = (
    "Unless the conversation, the memory or the repository settles it, the user prefers at most three "
    "concrete questions before work starts.",
    "Salvo que la conversación, la memoria o el repositorio lo aclaren, el usuario prefiere como mucho tres "
    "preguntas concretas antes de empezar.",
)
_AFTER_LIST = (
    "The previous turn was a list, which the request may refer to.",
    "El turno anterior era una lista, a la que puede referirse la petición.",
)
_SCORE = ("Pizarra's clarity check: {} of 5 ({}).", "Revisión de claridad de Pizarra: {} de 5 ({}).")
_ORDER = (
    'The user prefers to be asked for the order, or for "all together".',
    'El usuario prefiere que se le pregunte el orden, o si van "todas juntas".',
)
_TEMPLATE = ("The user could instead fill this in:", "El usuario también puede completar esto:")
_MEMORY_CAN_ANSWER = {"reference", "goal", "start", "metric"}


def still_open(smells: "Sequence[Smell]", after_list: bool, memory: str) -> "list[Smell]":
    answered = {"reference"} if after_list else set()
    if memory and any(SMELLS[smell].topic in _MEMORY_CAN_ANSWER for smell in smells):
        from agents.gates.settled import remembered_topics

        answered |= remembered_topics(memory)
    return [smell for smell in smells if SMELLS[smell].topic not in answered]


def about_smells(smells: "Sequence[Smell]", lang: str, after_list: bool) -> str:
    side = lang == "es"
    points = [f"- {SMELLS[smell].missing[side]} ({smell})" for smell in smells]
    return "\n".join([f"{_OPEN[side]}:", *points, *[_AFTER_LIST[side]] * after_list, _PREFERENCE[side]])


def about_result(result: "GateResult") -> str:
    if result.action == "pass" or result.lang == "other":
        return ""
    side = result.lang == "es"
    lines = [f"{_SCORE[side].format(result.score, result.action)} {result.confidence}"]
    if result.parts:
        lines += [
            _ORDER[side],
            *(f"{n}. {' '.join(part.split())[:200]}" for n, part in enumerate(result.parts, 1)),
        ]
    if result.questions:
        lines.append(_PREFERENCE[side])
        for number, question in enumerate(result.questions, 1):
            lines.append(
                f"{number}. {question.text}" + f" ({' / '.join(question.options)})" * bool(question.options)
            )
        lines += [_TEMPLATE[side], result.reformulation]
    return "\n".join(lines)
