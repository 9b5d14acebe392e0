"""The MCP server. Its caller is a model, so it offers nothing that needs a person's authority."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from msgspec.structs import replace

from blackboard.board import Board
from blackboard.home import expanded
from blackboard.inbox import is_in_inbox
from blackboard.lock import is_supervised
from pizarra.claude_code.gate import judge, record
from pizarra.claude_code.settings import SERVER
from pizarra.inbox.post import post_task, project_here
from pizarra.tasks import labels
from pizarra.tasks.listing import Listing, Reader
from pizarra.tasks.status_json import status_json
from pizarra.tasks.summary import Member, load_summary
from schemas.errors import Invalid, PizarraError
from schemas.inbox import Task
from workspace.git.repository import person

# Claude Code cuts a tool's output at 25,000 tokens.
_MAX_TASKS = 30
_MAX_DETAIL_CHARS = 500

log = logging.getLogger("pizarra")


class _Strict(MCPServer[Any]):
    """The SDK drops an unknown argument in silence; a model would believe that its `test` or budget held."""

    async def call_tool(self, name: str, arguments: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(f"{name} takes only {', '.join(known)}; not {', '.join(unknown)}")
        return await super().call_tool(name, arguments, *args, **kwargs)


def make_server(board: Board) -> MCPServer[Any]:
    server = _Strict(SERVER, log_level="WARNING")
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)

    @server.tool(annotations=reads)
    def evaluate(prompt: str, prev_assistant_preview: str | None = None) -> dict[str, Any]:
        """Judges whether a user's request is clear, and is one thing. Give the request word for word, and the
        end of your previous turn. `action` is pass (go on in silence), note (go on, minding `confidence`),
        clarify (ask `questions`), reformulate (offer `reformulation`, then ask) or split (ask in which order
        to do `parts`)."""
        with _explained():
            result = judge(board, Path.cwd(), prompt, prev_assistant_preview)
        try:
            record(board, "mcp", prompt, result)
        except PizarraError as error:
            log.warning("%s", error)
        return dict(msgspec.to_builtins(result))

    @server.tool()
    def submit(
        task: str,
        repo: str | None = None,
        acceptance: tuple[str, ...] = (),
        files: tuple[str, ...] = (),
        prev_assistant_preview: str | None = None,
        working: bool = False,
    ) -> dict[str, Any]:
        """Hands a task to Pizarra's agents, which deliver a tested, reviewed git branch. It spends the user's
        money, so use it only when they ask. Work starts from the last commit of `repo` (default: this one).
        With `working` it starts from the uncommitted work too, and delivers a patch in place of a branch.
        `acceptance` lists criteria; `files` lists globs that bound the change. The test command and the
        budget come from the user's config."""
        with _explained():
            if not task.strip():
                raise Invalid("task is empty; say what should be done")
            folder = expanded(repo) if repo else project_here(board)
            if folder is None:
                raise Invalid(f"{Path.cwd()} is no repository to work in; give `repo`")
            # Posted as JSON, where `task` is only ever text: front matter in it sets nothing.
            request = Task(
                task=task,
                repo=str(folder),
                acceptance=acceptance,
                files=files,
                working=working,
                prev_assistant_preview=prev_assistant_preview,
                by=f"{person(folder if folder.is_dir() else board.root, os.getuid())} via MCP",
            )
            return {"id": post_task(board, request), "supervisor_running": is_supervised(board)}

    @server.tool(annotations=reads)
    def status(task_id: str | None = None) -> dict[str, Any]:
        """Where one task stands, or else the open and recent ones. Nothing moves until the user starts the
        supervisor (`pizarra run`). Only the user can move a waiting task (`pizarra answer ID TEXT`).
        `tests`, `review`, `evidence` and `unproven` cover all that merging `branch` would bring: tell the
        user unless they are passed, approved, proven and 0. A task that was divided has `steps`; one of them
        that `needs_you` is answered by its own id."""
        with _explained():
            reader = Reader(board)
            reader.projection.refresh()
            if task_id and is_in_inbox(board, task_id):
                queued, found = [task_id], []
            elif task_id:
                queued, found = [], list(filter(None, [load_summary(board, board.find(task_id))]))
            else:
                queued, found = sorted(path.stem for path in board.inbox.glob("[!.]*")), reader.latest()
                ids = {task.id for task in found}
                found = [task for task in found if task.head not in ids]
            listing = Listing.covering(reader, {task.branch for task in found})
            tasks = []
            for task in found[-_MAX_TASKS:]:
                shown = replace(listing.current(task), detail=task.detail[:_MAX_DETAIL_CHARS])
                tasks.append(msgspec.to_builtins(status_json(shown)))
                if shown.members:
                    tasks[-1]["steps"] = [_step(member) for member in shown.members]
            return {
                "tasks": tasks,
                "older_left_out": len(found) - len(tasks),
                "in_inbox": queued[:_MAX_TASKS],
                "supervisor_running": is_supervised(board),
            }

    return server


def _step(member: Member) -> dict[str, object]:
    return {
        "id": member.id,
        "name": member.name,
        "after": member.follows,
        "standing": labels.member_label(member),
        "needs_you": member.needs_you,
        "cost_usd": float(member.cost.usd),
        "note": labels.member_note(member)[:200],
    }


@contextmanager
def _explained() -> Iterator[None]:
    """The SDK hides the text of any other exception."""
    try:
        yield
    except (PizarraError, OSError, ValueError, RuntimeError) as error:
        raise ToolError(str(error)) from None
