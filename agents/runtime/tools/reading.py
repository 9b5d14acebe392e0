"""The tools that read a draft."""

from agents.runtime.step import Step
from agents.runtime.tools.base import ToolUse
from agents.workspace.git import paths
from agents.workspace.git.draft import Draft

_PAGE_CHARS = 40_000
_MAX_ROWS = 200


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


def _rows(rows: list[str]) -> str:
    more = [f"[{len(rows) - _MAX_ROWS} more; narrow the query.]"] if len(rows) > _MAX_ROWS else []
    return "\n".join([row[:300] for row in rows[:_MAX_ROWS]] + more)
