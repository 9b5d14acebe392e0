"""The Reflexive agent asks whether a request is clear. It passes or it asks; it never proposes a solution."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from agents.gates.evaluate import evaluate, is_close_call
from agents.model.structured import read_reply, reply_schema
from agents.runtime.conversation import converse
from agents.runtime.prompting import make_prompt
from agents.runtime.step import Step
from agents.workspace.git import repository
from blackboard.memory import keeps_together, read_memory
from schemas.gates import Dimensions, Question
from schemas.outcomes import Reflected
from schemas.work import Stopped

_NOTHING_TO_CONTINUE = {
    "en": "This continues a conversation that did not come with it. What should be done, and where?",
    "es": "Esto continúa una conversación que no venía incluida. ¿Qué hay que hacer, y dónde?",
}


def reflect(step: Step) -> Reflected:
    repo, said = Path(step.item.repo), step.item.guidance
    memory = read_memory(step.board, repo)
    judge = partial(
        evaluate,
        "\n".join([step.task.task, *step.task.acceptance, *step.task.files]),
        step.task.prev_assistant_preview,
        files=repository.tracked_files(repo, step.item.base),
        answers=[answer.text for answer in said],
        asked=[question.text for answer in said for question in answer.questions],
        memory=memory,
        may_split=not keeps_together(memory),
    )
    result = judge()
    if result.skipped and not step.task.prev_assistant_preview and not said:
        result = replace(
            result, action="clarify", questions=(Question(_NOTHING_TO_CONTINUE[step.item.lang], ()),)
        )
    elif step.item.model and is_close_call(result) and (opinion := _second_opinion(step)):
        result = judge(opinion=opinion)
    asks = result.questions if result.action in ("clarify", "reformulate") else ()
    saved = step.save("gate.json", result)
    return Reflected(saved, result.action, result.category, tuple(map(str, asks)), asks)


def _second_opinion(step: Step) -> Dimensions | None:
    """None if the call fails in any way; the offline result then stands."""
    schema = reply_schema(Dimensions)
    # Providers refuse numeric bounds; the reply is checked against them here.
    schema["properties"] = {
        name: {"type": "integer", "enum": [1, 2, 3, 4, 5]} for name in schema["properties"]
    }
    prompt = partial(make_prompt, step, schema)
    try:
        return converse(step, prompt, partial(read_reply, Dimensions))
    except Stopped:
        return None
