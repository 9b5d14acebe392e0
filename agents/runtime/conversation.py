"""One agent's talk with its model: a prompt, then turns of tool calls, then a final reply.

Every part is stored, so a second attempt or a replay reads it back. It pays nothing and runs no tool again.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from agents.model.interface import Request, Turn
from agents.model.meter import Meter
from agents.runtime import format1
from agents.runtime.step import Step
from agents.runtime.tools.toolbox import Toolbox
from agents.workspace.git.draft import Draft
from blackboard.calls import CallFiles, step_files
from schemas import codec
from schemas.calls import Feedback, Prompt, Reply, TurnEffect
from schemas.errors import Damaged, Invalid
from schemas.outcomes import Failed
from schemas.work import Stopped

T = TypeVar("T")
MAX_TURNS = 60
# How often the same call may fail on the same tree before the model is warned, and before the step ends.
_WARN_AT, _GIVE_UP_AT = 3, 5
_CANNOT_GO_ON = {
    "refusal": "the model refused to answer",
    "model_context_window_exceeded": "the conversation outgrew the model's context window",
}


def converse(
    step: Step, prompt: Callable[[], Prompt], read: Callable[[str], T], draft: Draft | None = None
) -> T:
    """A step's conversation, paid from its grant. The role's tools work on `draft`."""
    item = step.item
    files = step_files(step.board, item.task_id, item.step_name)
    meter = Meter(
        step.model, files, item.role, item.task_id, item.grant_usd, wanted=step.wanted, connect=step.connect
    )
    return take_turns(meter, prompt, read, Toolbox(step, draft) if draft else None)


def take_turns(
    meter: Meter, prompt: Callable[[], Prompt], read: Callable[[str], T], tools: Toolbox | None = None
) -> T:
    """Runs tools until the model's final reply passes `read`, which raises Invalid for one more try."""
    files = meter.files
    shown = _once(files, "prompt", Prompt, prompt)
    turns: list[Turn] = []
    failures: Counter[str] = Counter()
    complained = False
    while len(turns) < MAX_TURNS:
        reply = meter.reply(Request(shown, tuple(turns)))
        name = f"{len(turns) + 1:02}.feedback"
        if reply.stop in _CANNOT_GO_ON:
            raise Stopped(Failed("model_error", _CANNOT_GO_ON[reply.stop]))
        if reply.stop == "tool_use" and reply.tool_calls and tools and shown.tools:
            feedback = _use_tools(files, name, reply, tools, failures)
            if feedback.gives_up:
                raise Stopped(Failed("invalid_output", feedback.gives_up))
            complained = False
        elif reply.stop == "pause_turn":
            feedback = _complain(files, name, "Continue.")
        else:
            try:
                return read(_final_text(reply))
            except Invalid as error:
                if complained:
                    failed = Failed("invalid_output", f"the reply was unusable twice: {error}")
                    raise Stopped(failed) from None
                complained = True
                feedback = _complain(files, name, f"That reply is unusable: {error}. Try again.")
        turns.append(Turn(reply, replace(feedback, effect=None)))
    raise Stopped(Failed("invalid_output", f"the model gave no final reply in {MAX_TURNS} turns"))


def _use_tools(files: CallFiles, name: str, reply: Reply, tools: Toolbox, failures: Counter[str]) -> Feedback:
    """Leaves the draft at the tree that the stored turn led to, whichever attempt made that turn."""
    draft = tools.draft
    before = draft.tree()
    digest = sha256(msgspec.json.encode(reply.tool_calls)).hexdigest()

    def use() -> Feedback:
        results = tuple(tools.use(call) for call in reply.tool_calls)
        patch = draft.store.diff(before, draft.tree())
        made = Feedback(results, effect=TurnEffect(digest, draft.tree(), patch, tuple(draft.refused)))
        return _with_warning(made, reply, failures + _failures(reply, made))

    feedback = _once(files, name, Feedback, use)
    if feedback.effect is None:
        format1.repeat_edits(draft, reply, feedback)
    elif feedback.effect.calls_sha256 != digest:
        raise Damaged(f"{files.path(name)}: it answers other tool calls than those of the stored reply")
    else:
        draft.store.rebuild(before, feedback.effect.tree, feedback.effect.patch)
        draft.move_to(feedback.effect.tree)
        draft.refused = list(feedback.effect.refused)
    failures.update(_failures(reply, feedback))
    return feedback


def _failures(reply: Reply, feedback: Feedback) -> Counter[str]:
    """The turn's calls that failed, each with the tree: after an edit, the same call is a new try."""
    tree = feedback.effect.tree if feedback.effect else ""
    pairs = zip(reply.tool_calls, feedback.results, strict=True)
    failed = [call for call, result in pairs if result.is_error or result.unsuccessful]
    return Counter({repr((call.name, call.arguments, tree)) for call in failed})


def _with_warning(feedback: Feedback, reply: Reply, failures: Counter[str]) -> Feedback:
    times = max((failures[call] for call in _failures(reply, feedback)), default=0)
    if times >= _GIVE_UP_AT:
        return replace(feedback, gives_up=f"the model made the same failing call {times} times")
    if times < _WARN_AT:
        return feedback
    warning = f"Warning: this same call has now failed {times} times. Do not repeat it: try another way, "
    warning += f"or give your final reply. The step stops when it has failed {_GIVE_UP_AT} times."
    *others, last = feedback.results
    return replace(feedback, results=(*others, replace(last, content=f"{last.content}\n\n{warning}")))


def _final_text(reply: Reply) -> str:
    if reply.stop == "max_tokens":
        raise Invalid("it was cut off at the token limit, so keep it shorter")
    if reply.stop != "end_turn" or reply.tool_calls:
        raise Invalid(f"it ended with {reply.stop} and no final answer")
    return reply.text


def _complain(files: CallFiles, name: str, complaint: str) -> Feedback:
    return _once(files, name, Feedback, lambda: Feedback(complaint=complaint))


def _once(files: CallFiles, name: str, kind: type[codec.M], make: Callable[[], codec.M]) -> codec.M:
    """What is stored under `name`; the first attempt to get there makes it."""
    if not files.path(name).exists():
        with suppress(FileExistsError):
            # The intent that follows syncs the folder, before anything depends on this file.
            files.write(name, make(), sync="content")
    stored = files.read(name, kind)
    assert stored
    return stored
