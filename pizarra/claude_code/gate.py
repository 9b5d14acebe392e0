"""Both gates on a prompt typed in a coding agent, with the repository's files and the user's memory."""

from pathlib import Path

from agents.gates.evaluate import evaluate
from agents.workspace.git import repository
from blackboard.board import Board
from blackboard.memory import keeps_together, read_memory
from schemas.errors import PizarraError
from schemas.gates import GateResult


def judge(board: Board, folder: Path, prompt: str, previous: str | None) -> GateResult:
    repo, files = None, []
    try:
        repo = repository.find_root(folder)
        files = repository.tracked_files(repo, "HEAD")
    except PizarraError:
        pass  # Outside a repository, or before its first commit, the questions just have no choices.
    memory = read_memory(board, repo)
    return evaluate(
        prompt, previous or None, files=files, memory=memory, may_split=not keeps_together(memory)
    )
