"""Work on a snapshot has no branch whose fate could be looked up. It waits while its patch applies."""

import shlex
from contextlib import suppress
from pathlib import Path

from blackboard.board import Board
from pizarra.tasks.card import Card
from workspace.git.command import GitError, git

# Each costs a git process at every look, since no stamp tells that a checkout has changed.
_LOOKED_AT = 20


def waiting_patches(board: Board, cards: dict[str, Card]) -> dict[str, str]:
    """By task, the command that applies its work to the checkout as that is now."""
    patches = {}
    for card in cards.values():
        if card.delivery and card.delivery.is_patch and (card.is_part or not card.head):
            patches[card.delivery.commit] = card
    held = {commit for card in patches.values() for commit in card.holds}
    latest = [card for commit, card in patches.items() if commit not in held]
    latest.sort(key=lambda card: card.updated_at)
    found = {}
    for card in latest[-_LOOKED_AT:]:
        if any(board.dismissal(task_id).exists() for task_id in (card.id, card.head or card.id)):
            continue
        with suppress(GitError, OSError):
            if command := _command(board, card, builds_on_a_patch=card.base in patches):
                found[card.id] = command
    return found


def _command(board: Board, card: Card, builds_on_a_patch: bool) -> str | None:
    assert card.delivery
    repo, patch = board.repo_now(Path(card.repo)), board.outbox / f"{card.id}.patch"
    if not (repo / ".git").exists():
        return None
    in_repo = f"git -C {shlex.quote(str(repo))}"
    if _applies(repo, patch.read_bytes()):
        return f"{in_repo} apply {shlex.quote(str(patch))}"
    # The person may have applied the earlier patch, whose work this one includes.
    new_part = ("diff-tree", "-p", "--binary", card.base[:12], card.delivery.commit[:12])
    if builds_on_a_patch and _applies(repo, git(repo, *new_part)):
        return f"{in_repo} {' '.join(new_part)} | {in_repo} apply"
    return None


def _applies(repo: Path, patch: bytes) -> bool:
    try:
        git(repo, "apply", "--check", stdin=patch)
    except GitError:
        return False
    return True
