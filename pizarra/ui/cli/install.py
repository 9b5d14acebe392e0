"""Set up the gates in Claude Code: instructions and the MCP server, and with --hook the hook too.

It shows each change and asks before writing. All else in those files stays.

Example: pizarra install claude-code --hook --lang es
"""

import argparse
from pathlib import Path
from typing import get_args

from blackboard.board import open_board
from blackboard.home import expanded
from blackboard.user_file import consent
from pizarra.claude_code import setup
from schemas.base import Lang
from schemas.errors import Invalid
from workspace.git.repository import find_root


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", choices=["claude-code"])
    add("--hook", action="store_true", help="also check each prompt as it is sent")
    add("--user", action="store_true", help="for all your projects; default: this one")
    add(
        "--lang", choices=get_args(Lang), help="of the instructions; default: as installed, else the locale's"
    )
    add("--instructions", type=Path, metavar="FILE", help="such as AGENTS.md; default: CLAUDE.md")
    add("--uninstall", action="store_true", help="remove the instructions, the server and the hook")
    add("-y", "--yes", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> int:
    places = setup.user_places() if args.user else setup.project_places(_project())
    if args.instructions:
        places = places._replace(instructions=expanded(args.instructions).absolute())
    if args.uninstall:
        changes = setup.uninstalling(places)
    else:
        changes = setup.installing(places, open_board(args.board), args.lang, args.hook)
    if not changes:
        print("Nothing to remove." if args.uninstall else "Already set up; nothing to change.")
        return 0
    for file, text in changes:
        print(file.diff(text), end="\n\n")
    answer = args.yes or consent("Make these changes?")
    if answer is None:
        print("Nothing was changed. With --yes it does not ask.")
        return 1
    if not answer:
        print("Nothing was changed.")
        return 0
    setup.apply(changes)
    print("Done. It takes effect in Claude Code's next session.")
    if not args.user and not args.uninstall:
        print("These files now hold paths of this machine; in a shared repository, prefer --user.")
    return 0


def _project() -> Path:
    try:
        return find_root(Path.cwd())
    except Invalid:
        return Path.cwd()
