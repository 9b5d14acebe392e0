"""Free disk space: checkouts, compilers' caches, cached copies, environments, and files that no trail names.

It then lists the delivered branches that you have merged, and the snapshots of uncommitted work that nothing
needs, and asks before it deletes them. It never touches a trail, an artifact that one names, unmerged work,
or a branch that is checked out.

Example: pizarra gc
"""

import argparse
from pathlib import Path

from blackboard.board import Board, open_board
from blackboard.lock import AlreadyRunning, take_board
from blackboard.user_file import consent
from pizarra.garbage import caches, free, merged_branches, spent_snapshots, strays
from text.escape import one_line
from workspace.git import snapshots
from workspace.git.branches import delete_branch
from workspace.git.command import GitError


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    freed = free(strays(board))
    try:
        lock = take_board(board)
    except AlreadyRunning:
        print("The running supervisor may need the cached repositories; stop it to free those too.")
    else:
        try:
            freed += free(caches(board))
        finally:
            lock.release()
    print(f"Freed {freed / 1e6:.1f} MB.")
    _offer_branches(board)
    _offer_snapshots(board)
    return 0


def _offer_snapshots(board: Board) -> None:
    if not (offered := spent_snapshots(board)):
        return
    print("No open task or waiting patch needs these snapshots of uncommitted work:")
    for repo, ref, _ in offered:
        print("  " + one_line(f"{ref} in {repo}"))
    if not consent("Delete them? The patches stay, but their tasks may no longer be revised."):
        print("They are kept.")
        return
    # The question may have stood for a long time.
    for repo, ref, commit in sorted(set(offered) & set(spent_snapshots(board))):
        snapshots.drop(repo, ref, commit)
        print(f"Deleted {ref}.")


def _offer_branches(board: Board) -> None:
    if not (offered := merged_branches(board)):
        return
    print("These branches are merged:")
    for merge in offered:
        print("  " + one_line(f"pizarra/{merge.task_id} in {merge.repo}"))
    if not consent("Delete them?"):
        print("They are kept.")
        return
    # The question may have stood for a long time.
    still_merged = set(merged_branches(board))
    for merge in offered:
        assert merge.branch
        if merge not in still_merged:
            print(f"Kept {merge.branch.name}: things have changed since it was listed.")
            continue
        try:
            delete_branch(Path(merge.repo), merge.branch.name, merge.branch.tip)
        except GitError as error:
            print(one_line(f"Kept {merge.branch.name}: {error}"))
        else:
            print(f"Deleted {merge.branch.name}, which was at {merge.branch.tip[:12]}.")
