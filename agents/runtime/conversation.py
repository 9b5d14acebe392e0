"""A step's talk with its model. Every part is stored, so a second attempt reads it back and pays nothing."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from agents.model.interface import Request, Turn
from agents.model.meter import Meter
from agents.runtime.step import Step, Stopped
from agents.runtime.tools import Toolbox
from blackboard.calls import CallFiles, step_files
from schemas import codec
from schemas.calls import Feedback, Prompt, Reply
from schemas.errors import Invalid
from schemas.outcomes import Failed

T = TypeVar("T")

MAX_TURNS = 60
_CANNOT_GO_ON = {
    "refusal": "the model refused to answer",
    "model_context_window_exceeded": "the conversation outgrew the model's context window",
}


def converse(step: Step, prompt: Callable[[], Prompt], read: Callable[[str], T], tools: Toolbox | None) -> T:
    """Runs tools until the model's final reply passes `read`, which raises Invalid for one more try."""
    files = step_files(step.board, step.item.task_id, step.item.step_name)
    meter = Meter(step, files)
    shown = _once(files, "prompt", Prompt, prompt)
    headers = {"x-pizarra-role": step.item.role, "x-pizarra-task": step.item.task_id}
    turns: list[Turn] = []
    complained = False
    while len(turns) < MAX_TURNS:
        reply = meter.reply(Request(shown, tuple(turns), headers))
        name = f"{len(turns) + 1:02}.feedback"
        if reply.stop in _CANNOT_GO_ON:
            raise Stopped(Failed("model_error", _CANNOT_GO_ON[reply.stop]))
        if reply.stop == "tool_use" and reply.tool_calls and tools:
            feedback = _use_tools(files, name, reply, tools)
        elif reply.stop == "pause_turn":
            feedback = _keep(files, name, Feedback(complaint="Continue."))
        else:
            try:
                return read(final_text(reply))
            except Invalid as error:
                if complained:
                    raise Stopped(
                        Failed("invalid_output", f"the reply was unusable twice: {error}")
                    ) from None
                complained = True
                feedback = _keep(
                    files, name, Feedback(complaint=f"That reply is unusable: {error}. Try again.")
                )
        turns.append(Turn(reply, feedback))
    raise Stopped(Failed("invalid_output", f"the model gave no final reply in {MAX_TURNS} turns"))


def final_text(reply: Reply) -> str:
    if reply.stop == "max_tokens":
        raise Invalid("it was cut off at the token limit, so keep it shorter")
    if reply.stop != "end_turn" or reply.tool_calls:
        raise Invalid(f"it ended with {reply.stop} and no final answer")
    return reply.text


def _use_tools(files: CallFiles, name: str, reply: Reply, tools: Toolbox) -> Feedback:
    if stored := files.read(name, Feedback):
        for call in reply.tool_calls:
            tools.redo(call)
        return stored
    return _keep(files, name, Feedback(tuple(tools.use(call) for call in reply.tool_calls)))


def _keep(files: CallFiles, name: str, message: codec.M) -> codec.M:
    return _once(files, name, type(message), lambda: message)


def _once(files: CallFiles, name: str, kind: type[codec.M], make: Callable[[], codec.M]) -> codec.M:
    """What is stored under `name`; the first attempt to get there makes it."""
    if not files.path(name).exists():
        with suppress(FileExistsError):
            # The intent that follows syncs the folder, before anything depends on this file.
            files.write(name, make(), sync="content")
    stored = files.read(name, kind)
    assert stored
    return stored
