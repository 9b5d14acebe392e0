"""The MCP server `reflexivo`, on standard input and output. Its tools are evaluate, submit and status.

`pizarra install claude-code` sets it up.

Example: claude mcp add reflexivo -- pizarra mcp
"""

import argparse

from blackboard.board import open_board
from pizarra.claude_code.server import make_server


def arguments(parser: argparse.ArgumentParser) -> None:
    """It has only `--board`, which every command has."""


def run(args: argparse.Namespace) -> int:
    make_server(open_board(args.board)).run()
    return 0
