"""One agent's talk with its model: a prompt, then turns of tool calls, then a final reply.

Every part is stored, so a second attempt or a replay reads it back. It pays nothing and runs no tool again.
After a refusal, or when its window or its room for images fills, it starts again from its work and a summary.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Literal, TypeVar

import msgspec
from msgspec.structs import replace

from agents.model import pictures, window
from agents.model.interface import WINDOW_EXCEEDED, Request, Turn
from agents.model.meter import Meter
from agents.model.plain_text import is_looping
from agents.model.providers import PROVIDERS
from agents.model.structured import Malformed
from agents.runtime import released
from agents.runtime.step import AnyStep, Step
from agents.runtime.summary import summary
from agents.runtime.tools.toolbox import Toolbox
from blackboard.calls import CallFiles, step_files
from schemas import codec
from schemas.calls import Feedback, Prompt, Reply, Restart, ToolResult, TurnEffect
from schemas.errors import Damaged, Invalid
from schemas.outcomes import Failed
from schemas.work import ModelAccess, ModelItem, Stopped
from workspace.git.draft import Draft

T = TypeVar("T")
MAX_TURNS = 60
# How often the same call may fail on the same tree before the model is warned, and before the step ends.
_WARN_AT, _GIVE_UP_AT = 3, 5
# How often one request is sent again because the provider failed to hold its reply to the schema.
_MAX_RESENDS = 2
# Stored with each prompt. Raise it when the same reply would be read otherwise, and freeze the old rules.
# Releases have written 1 and 4.
READING = 5
_LARGER_WINDOW = (
    "Give the model a larger context window (OLLAMA_CONTEXT_LENGTH for Ollama, --max-model-len for vLLM, "
    "--ctx-size for llama.cpp), choose another model, or make the task smaller"
)
_NOTHING_DONE = (
    "You have called no tool, so no file has changed. Call write_file or edit_file now. "
    "Give your final reply only afterwards, or if there is nothing that you can or should change."
)
_FINAL = "Now give your final reply: one JSON object, and nothing else."


def converse(
    step: Step[ModelItem],
    prompt: Callable[[], Prompt],
    read: Callable[[str], T],
    draft: Draft | None = None,
    doubt: Callable[[T], str | None] | None = None,
) -> T:
    """A step's conversation. The role's tools work on `draft`."""
    tools = Toolbox(step, draft) if draft else None
    return take_turns(step_meter(step, step.item.model), prompt, read, tools, doubt)


def step_meter(step: AnyStep, model: ModelAccess) -> Meter:
    """Pays from the step's grant."""
    item = step.item
    return Meter(
        model,
        step_files(step.board, item.task_id, item.step_name),
        item.role,
        item.task_id,
        item.grant_usd,
        wanted=step.wanted,
        connect=step.connect,
        is_all=item.grant_is_all,
        outlasts_outages=item.role != "reflexive",  # The gate has its rules to go on with.
    )


def take_turns(
    meter: Meter,
    prompt: Callable[[], Prompt],
    read: Callable[[str], T],
    tools: Toolbox | None = None,
    doubt: Callable[[T], str | None] | None = None,
) -> T:
    """Runs tools until the model's final reply passes `read`, which raises Invalid for one more try.

    `doubt` may have a question about a reply that passed. It is put once, and the next reply stands."""
    conversation = Conversation(meter, prompt, tools)
    if conversation.prompt.is_from_first_release:
        doubt = None
    complained = False
    while len(conversation.turns) < MAX_TURNS:
        reply = meter.reply(conversation.request)
        if reply.stop == "refusal":
            conversation.hand_over(reply)
            complained = False
        elif reply.stop == "schema_enforcement_failed":
            conversation.send_again(reply)
        elif reply.stop == WINDOW_EXCEEDED:
            conversation.shorten(reply)
        elif reply.stop == "tool_use" and reply.tool_calls and tools and conversation.prompt.tools:
            conversation.use_tools(reply, tools)
            complained = False
        elif reply.stop == "end_turn" and conversation.has_yet_to_edit:
            conversation.complain(reply, _NOTHING_DONE)
        elif reply.stop == "pause_turn":
            conversation.complain(reply, "Continue.")
        else:
            try:
                result = read(_final_text(reply))
            except Invalid as error:
                if isinstance(error, Malformed) and conversation.can_enforce_schema:
                    conversation.ask_for_final(reply)
                    continue
                if complained:
                    failed = Failed("invalid_output", f"the reply was unusable twice: {error}")
                    raise Stopped(failed) from None
                complained = True
                conversation.complain(reply, f"That reply is unusable: {error}. Try again.")
                continue
            if not (doubt and (question := doubt(result))):
                return result
            conversation.complain(reply, question)
            doubt, complained = None, False
    raise Stopped(Failed("invalid_output", f"the model gave no final reply in {MAX_TURNS} turns"))


class Conversation:
    """The turns so far. What follows a reply is decided once, and stored as its feedback."""

    def __init__(self, meter: Meter, prompt: Callable[[], Prompt], tools: Toolbox | None) -> None:
        self.prompt = _once(meter.files, "prompt", Prompt, lambda: replace(prompt(), reading=READING))
        self.turns: list[Turn] = []
        self.request = Request(self.prompt, ())
        self._meter = meter
        self._draft = tools.draft if tools else None
        self._first_tree = self._draft.tree() if self._draft else ""
        self._failures: Counter[str] = Counter()

    @property
    def can_enforce_schema(self) -> bool:
        """Whether the server would hold the reply to its schema, if only no tools were offered."""
        if self.prompt.is_from_first_release or not self.request.tools:
            return False
        return not PROVIDERS[self._meter.model.backend].schema_with_tools

    @property
    def has_yet_to_edit(self) -> bool:
        """Small models on such servers open by reporting work that they have not done."""
        may_edit = bool(self._draft and self._draft.writable.named)
        return may_edit and not self.turns and self.can_enforce_schema

    def ask_for_final(self, reply: Reply) -> None:
        self._add(reply, self._feedback(lambda: Feedback(complaint=_FINAL, wants_final=True)))

    def complain(self, reply: Reply, complaint: str) -> None:
        self._add(reply, self._feedback(lambda: Feedback(complaint=complaint)))

    def send_again(self, discarded: Reply) -> None:
        def decide() -> Feedback:
            if sum(turn.feedback.again for turn in self.turns[-_MAX_RESENDS:]) == _MAX_RESENDS:
                detail = f"the reply ended with {discarded.stop} {_MAX_RESENDS + 1} times in a row"
                raise Stopped(Failed("invalid_output", detail))
            return Feedback(again=True)

        self._add(replace(discarded, text="", tool_calls=()), self._feedback(decide))

    def hand_over(self, refusal: Reply) -> None:
        """Another model cannot read this one's thinking, so it starts from a summary."""

        def decide() -> Feedback:
            model = self._meter.model
            if model.fallback:
                return Feedback(restart=self._restart("refusal"))
            if model.handover and model.handover.cause == "refusal":
                detail = f"the model refused to answer: {model.handover.instead_of}, and then {model.model}"
            else:
                detail = "the model refused to answer; name another to try as fallback, under [models]"
            raise Stopped(Failed("model_error", detail))

        self._add(refusal, self._feedback(decide))

    def shorten(self, overflow: Reply) -> None:
        def decide() -> Feedback:
            carries_images = self.request.prompt.images != self.prompt.images
            if carries_images or any(turn.feedback.results for turn in self.request.turns):
                return Feedback(restart=self._restart("window"))
            problem = f"the request does not fit the context window of {self._meter.model.model}"
            if overflow.raw is None:
                problem += f" ({overflow.text})"
            raise Stopped(Failed("model_error", f"{problem}. {_LARGER_WINDOW}"))

        self._add(overflow, self._feedback(decide))

    def use_tools(self, reply: Reply, tools: Toolbox) -> None:
        """Leaves the draft at the tree that the stored turn led to, whichever attempt made that turn."""
        draft = tools.draft
        before = draft.tree()
        digest = sha256(msgspec.json.encode(reply.tool_calls)).hexdigest()

        def use() -> Feedback:
            results = _within_one_request([tools.use(call) for call in reply.tool_calls], self.prompt)
            patch = draft.store.diff(before, draft.tree())
            effect = TurnEffect(digest, draft.tree(), patch, tuple(draft.refused))
            made = Feedback(results, effect=effect)
            made = _with_warning(made, reply, self._failures + _failures(reply, made))
            turn = Turn(reply, replace(made, effect=None))
            longer = self.request.followed_by(turn)
            if not pictures.fit(longer.images):
                return replace(made, restart=self._restart("images", turn))
            if window.is_nearly_full(self._meter.model, longer):
                return replace(made, restart=self._restart("window", turn))
            return made

        feedback = self._feedback(use)
        if feedback.effect is None:
            released.repeat_edits(draft, reply, feedback)
        elif feedback.effect.calls_sha256 != digest:
            path = self._meter.files.path(self._feedback_name)
            raise Damaged(f"{path}: it answers other tool calls than those of the stored reply")
        else:
            draft.store.rebuild(before, feedback.effect.tree, feedback.effect.patch)
            draft.move_to(feedback.effect.tree)
            draft.refused = list(feedback.effect.refused)
        if feedback.gives_up:
            raise Stopped(Failed("invalid_output", feedback.gives_up))
        self._failures.update(_failures(reply, feedback))
        self._add(reply, feedback)

    @property
    def _feedback_name(self) -> str:
        return f"{self.request.number:02}.feedback"

    def _feedback(self, make: Callable[[], Feedback]) -> Feedback:
        return _once(self._meter.files, self._feedback_name, Feedback, make)

    def _restart(self, cause: Literal["window", "images", "refusal"], *latest: Turn) -> Restart:
        diff = ""
        if draft := self._draft:
            diff = draft.store.text_diff(self._first_tree, draft.tree()).decode(errors="replace")
        dropped = msgspec.json.encode(
            [(turn.reply.raw, turn.feedback) for turn in (*self.request.turns, *latest)]
        )
        said = summary([*self.turns, *latest], diff, len(dropped))
        images = tuple(image for turn in latest for image in turn.feedback.images)
        if any(turn.feedback.images for turn in self.turns):
            said += "\n\nThe images of earlier results are no longer shown."
        if images:
            names = ", ".join(image.name for image in images)
            said += f"\n\nThe last images in this message are those of your latest calls: {names}."
        return Restart(cause, said, images)

    def _add(self, reply: Reply, feedback: Feedback) -> None:
        turn = Turn(reply, replace(feedback, effect=None))
        self.turns.append(turn)
        if feedback.again:
            self.request = dataclasses.replace(self.request, dropped=self.request.dropped + 1)
            return
        if not feedback.restart:
            self.request = self.request.followed_by(turn)
            return
        # Never a trimmed history: providers check that earlier turns come back as they were.
        user = f"{self.prompt.user}\n\n{feedback.restart.summary}".strip()
        images = self.prompt.images + feedback.restart.images
        self.request = Request(replace(self.prompt, user=user, images=images), (), dropped=len(self.turns))
        if feedback.restart.cause == "refusal":
            self._meter.fall_back()


def _within_one_request(results: list[ToolResult], prompt: Prompt) -> tuple[ToolResult, ...]:
    """A turn's images must fit beside the prompt's, or not even a new start could show them."""
    taken, fitted = prompt.images, []
    for result in results:
        images = pictures.fitting(taken, result.images)
        taken += images
        content = result.content
        if names := ", ".join(image.name for image in result.images if image not in images):
            limit = f"{pictures.MAX_IMAGES} images and {pictures.MAX_MB} MB, with the request's own"
            content += f"\n[Not shown after all: {names}: one turn can hold only {limit}]"
        fitted.append(replace(result, content=content, images=images))
    return tuple(fitted)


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
    if reply.stop == "max_tokens" and is_looping(reply.text):
        raise Invalid("it repeated itself until the token limit, so say each thing once")
    if reply.stop == "max_tokens":
        raise Invalid("it was cut off at the token limit, so keep it shorter")
    if reply.stop != "end_turn" or reply.tool_calls:
        raise Invalid(f"it ended with {reply.stop} and no final answer")
    return reply.text


def _once(files: CallFiles, name: str, kind: type[codec.M], make: Callable[[], codec.M]) -> codec.M:
    """What is stored under `name`; the first attempt to get there makes it."""
    if not files.path(name).exists():
        with suppress(FileExistsError):
            # The intent that follows syncs the folder, before anything depends on this file.
            files.write(name, make(), sync="content")
    stored = files.read(name, kind)
    assert stored
    return stored
