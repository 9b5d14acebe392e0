"""For `doctor`: starts each project's services, and runs its `prepare` on the base."""

from blackboard.board import Board
from blackboard.home import expanded
from pizarra.tasks.settings import test_policy
from schemas.config import Config
from schemas.errors import PizarraError
from workspace.git import repository
from workspace.git.store import Store
from workspace.runners.suite import Suite
from workspace.sandbox.checkout import Sandbox


def try_services(board: Board, config: Config, entry: str) -> str:
    """`entry` is a key of `repos`."""
    own, path = config.repos[entry], expanded(entry).resolve()
    repo = repository.find_root(path)
    base = repository.resolve_base(repo, own.base or "HEAD")
    store, policy = (
        Store(board.work, repo),
        test_policy(config, repo, None, "/".join(path.relative_to(repo).parts)),
    )
    sandbox = Sandbox(board, store, base, policy, "doctor", lambda: None)
    run = Suite(sandbox).run(store.copy_commit(base), "true")
    if run.code != 0:
        raise PizarraError(f"{entry}: {run.output.strip()[-2000:]}")
    tried = list(own.services)
    if own.prepare:
        tried.append("prepare")
    return f"{entry}: {', '.join(tried)} in {run.seconds:.1f} s"
