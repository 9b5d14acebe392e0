"""The tools that models are handed. The table of roles says which ones each role gets.

A tool is a class. Its docstring is its description, and its fields are its arguments.
"""

from dataclasses import dataclass
from functools import cache
from inspect import cleandoc

import msgspec
from jsonschema import Draft202012Validator

from agents.runtime.step import Step
from agents.workspace.git import paths
from agents.workspace.git.draft import Draft
from agents.workspace.testing.detect import part_of
from blackboard.clipping import clip
from schemas.calls import Tool, ToolCall, ToolResult
from schemas.errors import Invalid
from schemas.roles import ROLES
from schemas.validation import explain, snake_case

_PAGE_CHARS = 40_000
_MAX_ROWS = 200


class ToolUse(msgspec.Struct, forbid_unknown_fields=True):
    def run(self, step: Step, draft: Draft) -> str:
        """What the model is told. Invalid is an error that it is told too."""
        raise NotImplementedError


class ReadFile(ToolUse):
    """Read a tracked file. A long one comes in pages; `line` says where to start."""

    path: str
    line: int = 1

    def run(self, step: Step, draft: Draft) -> str:
        first = max(self.line, 1)
        rest = "\n".join(draft.read(self.path).split("\n")[first - 1 :])
        if len(rest) <= _PAGE_CHARS:
            return rest
        page = rest[:_PAGE_CHARS].rpartition("\n")[0] or rest[:_PAGE_CHARS]
        following = first + page.count("\n") + 1
        return f"{page}\n[The file goes on; read it with line={following}.]"


class ListFiles(ToolUse):
    """List the tracked files that match a glob, such as src/**/*.py."""

    glob: str

    def run(self, step: Step, draft: Draft) -> str:
        return _rows(paths.matching(["*" if self.glob in ("", ".") else self.glob], draft.files))


class Search(ToolUse):
    """Find lines in tracked files by extended regular expression."""

    pattern: str

    def run(self, step: Step, draft: Draft) -> str:
        return _rows(draft.search(self.pattern))


class WriteFile(ToolUse):
    """Create a file, or replace all of its content."""

    path: str
    content: str

    def run(self, step: Step, draft: Draft) -> str:
        draft.write(self.path, self.content)
        return "Done."


class EditFile(ToolUse):
    """Replace `old`, which must occur once, with `new`."""

    path: str
    old: str
    new: str

    def run(self, step: Step, draft: Draft) -> str:
        draft.replace(self.path, self.old, self.new)
        return "Done."


class DeleteFile(ToolUse):
    """Delete a file."""

    path: str

    def run(self, step: Step, draft: Draft) -> str:
        draft.delete(self.path)
        return "Done."


class RunTests(ToolUse):
    """Run the tests in these files on your edits so far; an empty list runs them all."""

    paths: list[str] | None = None

    def run(self, step: Step, draft: Draft) -> str:
        if not step.test_command:
            raise Invalid("this repository has no test command")
        command = part_of(step.test_command, [_target(given, draft) for given in self.paths or ()], draft)
        run = step.suite.run(draft.tree(), command)
        return f"$ {command}\n{run.ending}\n{clip(run.output, 10_000)}"


TOOLS = {snake_case(tool.__name__): tool for tool in ToolUse.__subclasses__()}


def offered(step: Step) -> tuple[Tool, ...]:
    return tuple(map(_described, ROLES[step.item.role].tools)) if step.profile.uses_tools else ()


@dataclass(frozen=True)
class Toolbox:
    step: Step
    draft: Draft

    def use(self, call: ToolCall) -> ToolResult:
        try:
            if call.name not in [tool.name for tool in offered(self.step)]:
                raise Invalid(f"refused: your role has no tool {call.name}")
            for error in Draft202012Validator(_described(call.name).parameters).iter_errors(call.arguments):
                raise Invalid(explain(error))
            said = msgspec.convert(call.arguments, TOOLS[call.name], strict=False).run(self.step, self.draft)
        except (Invalid, msgspec.ValidationError) as error:
            return ToolResult(call.id, str(error), is_error=True)
        return ToolResult(call.id, said or "(nothing)", is_error=False)


@cache
def _described(name: str) -> Tool:
    (parameters,) = msgspec.json.schema(TOOLS[name])["$defs"].values()
    del parameters["title"]
    return Tool(name, cleandoc(parameters.pop("description")), parameters)


def _target(given: str, draft: Draft) -> str:
    path, separator, name = given.partition("::")
    path = paths.clean(path)
    tracked = path in draft.files or any(other.startswith(f"{path}/") for other in draft.files)
    if path.startswith(("-", "@")) or not tracked or not name.isprintable():
        raise Invalid(f"{given} is not a tracked file or folder")
    return path + separator + name


def _rows(rows: list[str]) -> str:
    more = [f"[{len(rows) - _MAX_ROWS} more; narrow the query.]"] if len(rows) > _MAX_ROWS else []
    return "\n".join([row[:300] for row in rows[:_MAX_ROWS]] + more)
