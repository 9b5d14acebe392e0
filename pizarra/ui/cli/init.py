"""Detect a project's tests, formatters and linters, try them in the sandbox, and write them to the config.

At a repository's root, it does so for each project. It proposes `services` and `prepare` from compose
files and CI. If the tests lack packages or ignored files, it looks for a `setup` and a `lend`.
Settings that the config already has are kept. Exits 1 if the tests cannot run or cannot load.

Example: pizarra init --test "uv run pytest -q" --setup "uv sync"
"""

import argparse

from blackboard.board import open_board
from pizarra.setup.init import Options, init
from text.escape import terminal
from text.reading import typed_line


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", metavar="DIR", help="a repository or a project in one; default: this one")
    parser.add_argument("--test", metavar="COMMAND", help="the test command, in place of the detected one")
    parser.add_argument("--setup", metavar="COMMAND", help="the command that installs the dependencies")
    parser.add_argument("--lend", action="append", metavar="GLOB", help="ignored files to copy (repeatable)")
    parser.add_argument("--fix", metavar="COMMAND", help="the formatter, in place of the detected ones")
    parser.add_argument("--check", action="append", metavar="COMMAND", help="a linter, likewise (repeatable)")
    parser.add_argument("--yes", "-y", action="store_true", help="record failing tests without asking")


def run(args: argparse.Namespace) -> int:
    options = Options(args.repo, args.test, args.setup, args.lend, args.fix, args.check, args.yes)
    init(open_board(args.board), options, _say, _confirm)
    return 0


def _say(text: str) -> None:
    print(terminal(text), flush=True)


def _confirm(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    answer = typed_line().strip().lower()
    print()
    return answer in ("y", "yes", "s", "si", "sí")
