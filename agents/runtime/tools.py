"""The tools that models are handed. A role's authority is the set that it gets."""

from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator

from agents.workspace.git import paths
from agents.workspace.git.draft import Draft
from schemas.calls import Tool, ToolCall, ToolResult
from schemas.errors import Invalid
from schemas.validation import explain

_PAGE_CHARS = 40_000
_MAX_ROWS = 200
_TEXT = {"type": "string"}


def _tool(name: str, description: str, optional: tuple[str, ...] = (), **fields: dict[str, Any]) -> Tool:
    required = [field for field in fields if field not in optional]
    parameters = {"type": "object", "properties": fields, "required": required, "additionalProperties": False}
    return Tool(name, description, parameters)


READ = (
    _tool(
        "read_file",
        "Read a tracked file. A long one comes in pages; `line` says where to start.",
        ("line",),
        path=_TEXT,
        line={"type": "integer"},
    ),
    _tool("list_files", "List the tracked files that match a glob, such as src/**/*.py.", glob=_TEXT),
    _tool("search", "Find lines in tracked files by extended regular expression.", pattern=_TEXT),
)
EDIT = (
    _tool("write_file", "Create a file, or replace all of its content.", path=_TEXT, content=_TEXT),
    _tool("edit_file", "Replace `old`, which must occur once, with `new`.", path=_TEXT, old=_TEXT, new=_TEXT),
    _tool("delete_file", "Delete a file.", path=_TEXT),
)
RUN = _tool(
    "run_tests",
    "Run the tests in these files on your edits so far; an empty list runs them all.",
    ("paths",),
    paths={"anyOf": [{"type": "array", "items": _TEXT}, {"type": "null"}]},
)


class Toolbox:
    """Read tools; with `run_tests`, the write tools too."""

    def __init__(self, draft: Draft, run_tests: Callable[[list[str]], str] | None = None) -> None:
        self.offered = (*READ, *EDIT, RUN) if run_tests else READ
        self._draft = draft
        self._run_tests = run_tests

    def use(self, call: ToolCall) -> ToolResult:
        try:
            return ToolResult(call.id, self._use(call) or "(nothing)", is_error=False)
        except Invalid as error:
            return ToolResult(call.id, str(error), is_error=True)

    def redo(self, call: ToolCall) -> None:
        """Repeats the effect of a call whose result is already stored."""
        if any(tool.name == call.name for tool in EDIT):
            self.use(call)

    def _use(self, call: ToolCall) -> str:
        tool = next((tool for tool in self.offered if tool.name == call.name), None)
        if tool is None:
            raise Invalid(f"refused: your role has no tool {call.name}")
        for error in Draft202012Validator(tool.parameters).iter_errors(call.arguments):
            raise Invalid(explain(error))
        given, draft = call.arguments, self._draft
        match call.name:
            case "read_file":
                return _page(draft.read(given["path"]), max(int(given.get("line", 1)), 1))
            case "list_files":
                return _rows(
                    paths.matching(["*" if given["glob"] in ("", ".") else given["glob"]], draft.files)
                )
            case "search":
                return _rows(draft.search(given["pattern"]))
            case "write_file":
                draft.write(given["path"], given["content"])
            case "edit_file":
                draft.replace(given["path"], given["old"], given["new"])
            case "delete_file":
                draft.delete(given["path"])
            case _:
                assert self._run_tests
                return self._run_tests(given.get("paths") or [])
        return "Done."


def _page(text: str, first: int) -> str:
    rest = "\n".join(text.split("\n")[first - 1 :])
    if len(rest) <= _PAGE_CHARS:
        return rest
    page = rest[:_PAGE_CHARS].rpartition("\n")[0] or rest[:_PAGE_CHARS]
    following = first + page.count("\n") + 1
    return f"{page}\n[The file goes on; read it with line={following}.]"


def _rows(rows: list[str]) -> str:
    more = [f"[{len(rows) - _MAX_ROWS} more; narrow the query.]"] if len(rows) > _MAX_ROWS else []
    return "\n".join([row[:300] for row in rows[:_MAX_ROWS]] + more)
