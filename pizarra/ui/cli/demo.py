"""The demo: a real bug, a vague request and a bundle, on a copy of the example repository."""

import shlex
import shutil
import tempfile
from pathlib import Path

from blackboard import atomic
from blackboard.board import Board
from blackboard.lock import take_board
from pizarra.supervisor.loop import Options
from pizarra.tasks.settings import Settings
from pizarra.tasks.summary import load_summary
from pizarra.ui.cli.foreground import run_board
from schemas.config import Backend
from text.escape import terminal
from workspace.git import repository
from workspace.sandbox import isolation

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the examples inside the package.
_EXAMPLES = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "examples"
_BUG, _VAGUE, _BUNDLE = "fix-total", "mejora-la-tienda", "three-things"


def demonstrate(board: Board, backend: Backend | None) -> int:
    """0 if the bug is fixed. The other two tasks are meant to stop at the gates."""
    take_board(board).release()
    isolation.is_sandboxed(Settings(board).config.sandbox)  # A refusal leaves no tasks behind.
    if not backend and not Settings(board).provider.has_credentials():
        print("There is no Anthropic key, so the demo uses the embedded model.")
        backend = "local"
    settings = Settings(board, backend)
    board.new_repos.mkdir(exist_ok=True)
    repo = Path(tempfile.mkdtemp(prefix="shop-", dir=board.new_repos))
    shutil.copytree(
        _EXAMPLES / "shop", repo, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    repository.create(repo)
    ids = {name: f"{name}-{repo.name[-4:]}" for name in (_BUG, _VAGUE, _BUNDLE)}
    for name, task_id in ids.items():
        fields = f"---\nid: {task_id}\nrepo: {_quoted(repo)}\n---\n".encode()
        atomic.create(
            board.inbox / f"{task_id}.md", fields + (_EXAMPLES / "tasks" / f"{name}.md").read_bytes()
        )
    run_board(board, settings, Options(repo, once=True, only=frozenset(ids.values())))
    for task_id in reversed(ids.values()):
        report, patch = board.outbox / f"{task_id}.md", board.outbox / f"{task_id}.patch"
        for path in (board.notice(task_id), report, patch):
            if path.exists():
                print(terminal(f"\n==> {path}\n\n{path.read_text(errors='replace').rstrip()}"))
    flags = f"--board {shlex.quote(str(board.root))}"
    if backend:
        flags += f" --backend {backend}"
    print(terminal(f"\nAnswer a waiting task as its file says, then go on with: pizarra run --once {flags}"))
    fixed = load_summary(board, ids[_BUG])
    return 0 if fixed and fixed.branch else 3


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
