"""Show each user's history at the gates.

Example: pizarra stats --user ana
"""

import argparse
import json

from blackboard import history
from blackboard.board import open_board
from blackboard.history import UserState
from text.escape import terminal

_BAR = 20


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", default="", help="only users whose name or e-mail contains this")
    parser.add_argument("--json", action="store_true", help="print an array with an object per user")


def run(args: argparse.Namespace) -> int:
    db = open_board(args.board).root / history.FILE_NAME
    states = [history.user_state(db, user) for user in history.users(db) if args.user.lower() in user.lower()]
    if args.json:
        print(json.dumps([_record(state) for state in states], indent=1))
    elif states:
        print("\n\n".join("\n".join(map(terminal, _lines(state))) for state in states))
    else:
        whose = f' for "{terminal(args.user)}"' if args.user else ""
        print(f'No evaluations{whose} yet. Try: pizarra gate "improve the app"')
    return 0


def _record(state: UserState) -> dict[str, object]:
    waiting = [clarification._asdict() for clarification in state.open_clarifications]
    return state._asdict() | {"open_clarifications": waiting}


def _lines(state: UserState) -> list[str]:
    actions = ", ".join(f"{count} {action}" for action, count in state.actions.items())
    lines = [
        state.user,
        f"  evaluations    {sum(state.actions.values())} ({actions})",
        f"  last scores    {' '.join(f'{score:.1f}' for score in state.scores) or 'none'}",
        f"  trend          {state.trend}",
    ]
    if state.overrides:
        lines.append(f"  kept together  {state.overrides}")
    most = max(state.smells.values(), default=1)
    for smell, count in state.smells.items():
        lines.append(f"  {smell:27}{count:4} {'#' * max(1, _BAR * count // most)}")
    for waiting in state.open_clarifications:
        lines.append(f"  waiting for an answer: {waiting.task_id}  {' '.join(waiting.questions[:1])}")
    if state.trend == "rising":
        lines.append("  Recent requests have been getting clearer.")
    return lines
