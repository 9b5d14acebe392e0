"""The Reflexive agent asks whether a request is clear. It passes or it asks; it never proposes a solution."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from agents.gates.evaluate import evaluate
from agents.gates.repository import outline
from agents.model.structured import read_reply, reply_schema
from agents.runtime.conversation import step_meter, take_turns
from agents.runtime.projects import require_services
from agents.runtime.prompting import render_prompt
from agents.runtime.step import Step
from blackboard.memory import keeps_together, read_memory
from schemas.calls import Prompt
from schemas.errors import Invalid
from schemas.gates import Dimensions, GateReply, GateResult, Question
from schemas.outcomes import Failed, Reflected
from schemas.work import GateItem, Guidance, NeedsFunds, Stopped
from text.messages import message
from workspace.git import repository

_LANGUAGES = {"en": "English", "es": "Spanish", "other": "the language of the request"}

# Has a prompt answered and the reply read, as `take_turns` does.
Talk = Callable[[Callable[[], Prompt], Callable[[str], GateReply]], GateReply]


@dataclass(frozen=True)
class Case:
    """A request and what comes with it. `files` are the repository's; `bounds` are the task's globs."""

    text: str
    previous: str | None
    files: Sequence[str]
    memory: str
    criteria: Sequence[str] = ()
    bounds: Sequence[str] = ()
    attached: Sequence[str] = ()
    guidance: Sequence[Guidance] = ()
    is_issue: bool = False


def reflect(step: Step[GateItem]) -> Reflected:
    item, task, repo = step.item, step.task, Path(step.item.repo)
    case = Case(
        task.task,
        task.prev_assistant_preview,
        repository.tracked_files(repo, item.base),
        read_memory(step.board, repo),
        task.acceptance,
        task.files,
        [attachment.name for attachment in item.attachments],
        item.guidance,
        task.issue is not None,
    )
    if item.model:
        require_services(step)
        result = with_model(case, item.model.model, partial(take_turns, step_meter(step, item.model)))
    else:
        result = by_rules(case)
    saved, asks = step.save("gate.json", result), result.questions
    return Reflected(saved, result.action, result.category, tuple(map(str, asks)), asks, result.model_failure)


def by_rules(case: Case) -> GateResult:
    result = _evaluate(case, None)
    if result.skipped and not case.previous and not case.guidance:
        question = Question(message("question.nothing_to_continue", result.lang), ())
        return replace(result, action="clarify", questions=(question,))
    return result


def with_model(case: Case, model: str, talk: Talk) -> GateResult:
    """The model decides, in one call. If that fails in any way, the rules' result stands and says why."""
    offline = by_rules(case)
    if offline.skipped:
        return offline
    try:
        reply = talk(partial(_prompt, case, _LANGUAGES[offline.lang]), _read)
    except Stopped as stopped:
        if isinstance(stopped.outcome, NeedsFunds):
            return replace(offline, model_failure="the budget has no room for the call")
        return replace(offline, model_failure=stopped.outcome.detail)
    return replace(_evaluate(case, reply), model=model)


def _evaluate(case: Case, reply: GateReply | None) -> GateResult:
    return evaluate(
        case.text,
        case.previous,
        files=case.files,
        criteria=case.criteria,
        answers=[said.text for said in case.guidance],
        asked=[question.text for said in case.guidance for question in said.questions],
        memory=case.memory,
        reply=reply,
        may_split=not keeps_together(case.memory),
        is_issue=case.is_issue,
    )


def _prompt(case: Case, language: str) -> Prompt:
    schema = reply_schema(GateReply)
    # Providers refuse numeric bounds; the reply is checked against them when it is read.
    for name in Dimensions.__struct_fields__:
        schema["properties"][name] = {"type": "integer", "enum": [1, 2, 3, 4, 5]}
    paths = outline(case.text, case.files)
    return render_prompt("reflexive", schema, case=case, paths=paths, language=language)


def _read(text: str) -> GateReply:
    try:
        return read_reply(GateReply, text)
    except Invalid as error:
        # Invalid itself would buy a second try, and the rules have an answer ready.
        raise Stopped(Failed("invalid_output", f"the reply was unusable: {error}")) from None
