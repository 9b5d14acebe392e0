"""Both gates on a prompt outside a task, with the repository's files and the user's memory."""

import os
from pathlib import Path

from agents.gates.evaluate import evaluate
from blackboard import history
from blackboard.board import Board
from blackboard.memory import keeps_together, read_memory
from schemas.errors import PizarraError
from schemas.gates import GateResult
from text.secrets import without_tokens
from workspace.git import repository
from workspace.git.command import git, records


def judge(board: Board, folder: Path, prompt: str, previous: str | None) -> GateResult:
    files, memory = surroundings(board, folder)
    return evaluate(
        prompt, previous or None, files=files, memory=memory, may_split=not keeps_together(memory)
    )


def surroundings(board: Board, folder: Path) -> tuple[list[str], str]:
    """The tracked files of the repository around `folder`, and the memory that applies there."""
    repo, files = None, []
    try:
        repo = repository.find_root(folder)
        files = records(git(repo, "ls-files", "-z"))
    except PizarraError:
        pass  # Outside a repository, the questions just have no choices.
    return files, read_memory(board, repo)


def record(board: Board, source: str, text: str, result: GateResult) -> None:
    db, user = board.root / history.FILE_NAME, repository.person(Path.cwd(), os.getuid())
    history.record_evaluation(
        db,
        user=user,
        source=source,
        text=without_tokens(text),
        action=result.action,
        score=result.score,
        smells=result.smells,
    )
