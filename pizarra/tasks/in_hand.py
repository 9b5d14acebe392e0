"""What the tester or the builder has done in a step that no entry records yet, from its stored turns."""

import shlex
from dataclasses import dataclass
from itertools import count

from blackboard.calls import step_files
from pizarra.flow.state import BuildState
from pizarra.flow.steps import Run
from pizarra.tasks.record import TaskRecord
from schemas.calls import Feedback, StoredReply, ToolCall, TurnEffect
from schemas.errors import Damaged, PizarraError
from text.clipping import clip
from text.secrets import without_tokens
from workspace.git.store import Store

_SHOWN_CHARS = 2000


@dataclass(frozen=True)
class InHand:
    """`diff` is from the base, and empty until the step edits. `output` is None while `command` runs."""

    diff: bytes
    command: str
    output: str | None

    @property
    def transcript(self) -> str:
        return f"$ {self.command}\n{'(still running)' if self.output is None else self.output}"


def in_hand(task: TaskRecord) -> InHand | None:
    try:
        return _from_turns(task)
    except Damaged:
        return None  # The agent that reads the same turn reports it.


def _from_turns(task: TaskRecord) -> InHand | None:
    state = task.state
    if not (isinstance(state, BuildState) and state.baselined and isinstance(state.next, Run)):
        return None
    effects: list[TurnEffect] = []
    command, output = "", None
    for folder in sorted((task.board.artifacts(task.id) / "calls").glob("[0-9]*")):
        number, _, job = folder.name.partition("-")
        if number.lstrip("0") != str(state.step) or job in ("plan", "review"):
            continue
        files = step_files(task.board, task.id, folder.name)
        for turn in count(1):
            if not (stored := files.read(f"{turn:02}.reply", StoredReply)):
                break
            feedback = files.read(f"{turn:02}.feedback", Feedback) or Feedback()
            if feedback.effect and feedback.effect.patch:
                effects.append(feedback.effect)
            results = {result.id: clip(result.content, _SHOWN_CHARS) for result in feedback.results}
            for call in stored.reply.tool_calls:
                if typed := _command(call):
                    command, output = typed, results.get(call.id)
    if not (effects or command):
        return None
    diff = _diff(task, state.baselined.tree, effects) if effects else b""
    return InHand(diff, without_tokens(clip(command, _SHOWN_CHARS)), output and without_tokens(output))


def _command(call: ToolCall) -> str:
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    if call.name == "run_command":
        return str(arguments.get("command") or "")
    if call.name == "run_tests":
        paths = arguments.get("paths")
        return shlex.join(["run_tests", *map(str, paths if isinstance(paths, list) else ())])
    return ""


def _diff(task: TaskRecord, base_tree: str, effects: list[TurnEffect]) -> bytes:
    try:
        return Store(task.board.work, task.repo).text_diff(base_tree, effects[-1].tree)
    except PizarraError:
        # `work/` was deleted, or is on the agent's machine. The edits can still be shown one after another.
        earlier = task.text(task.change.readable).encode() if task.change else b""
        return earlier + b"".join(effect.patch for effect in effects)
