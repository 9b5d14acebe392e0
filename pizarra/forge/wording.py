"""What Pizarra says on a forge in its own words, in English and Spanish."""

from pizarra.flow.steps import Ask, Wait
from pizarra.tasks.record import TaskRecord
from text import escape

_WORDS = {
    "reply": (
        "Someone who may write to this repository can reply with a comment that starts with one of these:",
        "Quien pueda escribir en este repositorio puede responder con un comentario que empiece así:",
    ),
    "revise": (
        "For a follow-up, write a comment that starts with `/pizarra revise`, and say what to change.",
        "Para retocarlo, escribe un comentario que empiece por `/pizarra revise` y di qué cambiar.",
    ),
    "cancelled": ("The task {} was cancelled.", "La tarea {} se canceló."),
    "kept_local": (
        "The work is on the branch {} where Pizarra runs. It was not pushed, because `pull_request` is off.",
        "El trabajo está en la rama {} donde corre Pizarra. No se subió, porque `pull_request` está apagado.",
    ),
    "merged": (
        "The work of {} is already on {}, so it needs no pull request.",
        "El trabajo de {} ya está en {}, así que no necesita pull request.",
    ),
    "diverged": (
        "This revision was not pushed, because {} has commits that it lacks. It is on the branch {} where "
        "Pizarra runs. Merge it there, or ask again with `/pizarra revise`, to start from those commits.",
        "Esta revisión no se subió, porque {} tiene commits que le faltan. Está en la rama {} donde corre "
        "Pizarra. Fusiónala allí, o pídela de nuevo con `/pizarra revise`, para partir de esos commits.",
    ),
    "refused": ("That command was not applied:", "Esa orden no se aplicó:"),
    "unknown": ("the commands are {}.", "las órdenes son {}."),
    "too_long": ("it is over the limit of {} characters.", "supera el límite de {} caracteres."),
    "still_waits": (
        "{} still waits for an answer; answer it or cancel it first.",
        "{} aún espera una respuesta; respóndela o cancélala primero.",
    ),
    "early": (
        "it was written before the question that now waits. Read that one, and answer again.",
        "se escribió antes de la pregunta que ahora espera. Lee esa, y responde de nuevo.",
    ),
}


def say(task: TaskRecord, key: str, *names: str) -> str:
    return _WORDS[key][task.state.submitted.lang == "es"].format(*map(escape.code, names))


def how_to_reply(task: TaskRecord, waiting: Wait) -> str:
    cause, state = waiting.cause, task.state
    if isinstance(cause, Ask):
        order = ", ".join(str(number) for number in range(1, len(task.proposed_parts) + 1))
        ways = {
            "clarification": ["answer …"],
            "split": [f"answer {order}"],
            "approval": ["approve", "answer …"],
        }
        commands = ways[cause.waiting_for]
    else:
        cap = int(state.budget_usd * 2 + (cause.needs_usd or 0) + 1)
        commands = [] if cause.cap == "daily" else [f"answer --budget {cap}" if cause.cap else "answer …"]
        commands += ["accept"] if state.has_work else []
    rows = "\n".join(f"/pizarra {command}" for command in [*commands, "cancel"])
    return f"{say(task, 'reply')}\n\n{escape.block(rows)}"
