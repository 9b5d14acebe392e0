"""One step's talk with its model, as a person reads it: the prompt, then each turn with its tools' output."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, zip_longest

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from blackboard import artifacts
from blackboard.calls import CallFiles, step_files
from pizarra.audit.check import check_task
from pizarra.tasks.amount import Amount
from pizarra.ui.web.site import page, site_of
from pizarra.ui.web.task_page import id_in
from schemas.calls import Call, Feedback, Prompt, Restart, StoredReply, ToolResult
from schemas.errors import Damaged

Fields = dict[str, str]


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: Fields
    result: ToolResult | None


@dataclass(frozen=True)
class ShownTurn:
    """`said` has the fields of a final reply; other words stand under no name.

    `restart` is what the next turn starts from, in place of the turns so far."""

    model: str
    said: Fields
    tools: list[ToolUse]
    complaint: str
    restart: Restart | None


def show(request: Request) -> Response:
    task_id, step = id_in(request), request.path_params["step"]
    try:
        files, prompt = _opened(request)
        # Its files are read by name, so only the audit can tell that they are what the role wrote.
        check_task(files.board, task_id)
    except Damaged as damage:
        return page(request, "damaged", task_id=task_id, damage=str(damage), raw={}, error="", is_still=True)
    calls = files.calls()
    return page(
        request,
        "conversation",
        task_id=task_id,
        step=step,
        role=calls[0].role if calls else "agent",
        handovers=dict.fromkeys((call.model, call.handover) for call in calls if call.handover),
        cost=Amount.of(calls),
        prompt=prompt,
        turns=list(_turns(files, calls)),
    )


def image(request: Request) -> Response:
    """Found by its hash. Its type is one of the four that were checked, none of which can hold a script."""
    files, prompt = _opened(request)
    images = list(prompt.images)
    for number in count(1):
        if not (feedback := files.read(f"{number:02}.feedback", Feedback)):
            break
        images += feedback.images
    for found in images:
        if found.file.sha256 == request.path_params["sha256"]:
            return Response(artifacts.read(files.board, found.file), media_type=found.media_type)
    raise HTTPException(404, "This conversation has no such image.")


def _opened(request: Request) -> tuple[CallFiles, Prompt]:
    task_id, step = id_in(request), request.path_params["step"]
    files = step_files(site_of(request).board, task_id, step)
    prompt = files.read("prompt", Prompt) if re.fullmatch(r"\d+-[\w-]{1,60}", step, re.ASCII) else None
    if prompt is None:
        raise HTTPException(404, f"{task_id} has no such conversation.")
    return files, prompt


def _turns(files: CallFiles, calls: list[Call]) -> Iterator[ShownTurn]:
    models = {call.id.partition("/")[2]: call.model for call in calls}
    for number in count(1):
        if not (stored := files.read(f"{number:02}.reply", StoredReply)):
            return
        feedback = files.read(f"{number:02}.feedback", Feedback) or Feedback()
        pairs = zip_longest(stored.reply.tool_calls, feedback.results)
        tools = [ToolUse(call.name, _fields(call.arguments), result) for call, result in pairs if call]
        try:
            said = _fields(json.loads(stored.reply.text))
        except (ValueError, RecursionError):
            said = _fields(stored.reply.text)
        model = models.get(f"{number:02}-{stored.try_number}", "")
        yield ShownTurn(model, said, tools, feedback.complaint or feedback.gives_up, feedback.restart)


def _fields(value: object) -> Fields:
    """Empty ones are left out."""
    named = value if isinstance(value, dict) else {"": value}
    return {name: text for name, item in named.items() if (text := _text(item))}


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {_text(item)}" for item in value)
    if isinstance(value, dict):
        return "; ".join(f"{name}: {text}" for name, text in _fields(value).items())
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value)
