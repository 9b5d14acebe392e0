"""Propose changes to the memory file, each with its evidence, and ask y or n for each.

Nothing is written before a y. What you refuse does not come back; what you leave unanswered does.

Example: pizarra curate --transcript ~/.claude/projects/-home-ana-shop/SESSION.jsonl
"""

import argparse
from pathlib import Path

from blackboard.board import open_board
from blackboard.curations import lock_path
from blackboard.home import expanded
from blackboard.queues import try_lock
from blackboard.user_file import UserFile, consent
from pizarra.curation.proposals import applied
from pizarra.curation.session import Session
from pizarra.inbox.post import repository_here
from schemas.curation import Proposal
from schemas.errors import PizarraError
from text.escape import terminal
from workspace.git.repository import find_root


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--repo", type=Path, metavar="DIR", help="whose git log to read; default: this repository")
    add("--since", metavar="REV_OR_TIME", help='a commit, 2026-12-01 or "3 days ago"; default: what is new')
    add("--transcript", type=Path, metavar="FILE", help="a Claude Code session to read too")
    add("--memory", type=Path, metavar="FILE", help="default: memory.md on the board")


def run(args: argparse.Namespace) -> int:
    board = open_board(args.board)
    repo = find_root(expanded(args.repo)) if args.repo else repository_here()
    if not (lock := try_lock(lock_path(board))):
        raise PizarraError(f"another `pizarra curate` is running on {board.root}")
    try:
        session = Session(board, repo, expanded(args.memory or board.memory).resolve())
        proposals = session.propose(args.since, expanded(args.transcript) if args.transcript else None)
        print(terminal(session.account))
        _ask_about(session, proposals)
    finally:
        lock.release()
    return 0


def _ask_about(session: Session, proposals: list[Proposal]) -> None:
    written = unanswered = 0
    for number, proposal in enumerate(proposals, 1):
        if not _show(proposal, f"{number} of {len(proposals)}", UserFile(session.memory)):
            continue
        answer = consent("Write it?")
        if answer is None:
            unanswered += 1
        elif not answer:
            session.refuse(proposal)
        elif session.accept(proposal):
            written += 1
        else:
            print("The file was edited in the meantime, and this no longer applies.")
    if not proposals:
        print("Nothing to propose.")
        return
    summary = f"\n{written} of {len(proposals)} written to {session.memory}."
    if unanswered:
        summary += f" {unanswered} unanswered will be proposed again."
    print(terminal(summary))


def _show(proposal: Proposal, place: str, file: UserFile) -> bool:
    if (text := applied(proposal, file.text)) is None:
        return False
    if not proposal.old:
        kind = "Add"
    elif proposal.new:
        kind = "Change"
    else:
        kind = "Remove"
    where = proposal.repo or "all repositories"
    print(terminal(f"\n{place}. {kind}, for {where}. Evidence, by a {proposal.source}:"))
    for item in proposal.evidence:
        print(terminal(f"  {item}"))
    print(file.diff(text))
    return True
