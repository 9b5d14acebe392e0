"""Claude Code's UserPromptSubmit hook: reads the event on standard input, and may print a note.

It calls no model and always exits 0. `pizarra install claude-code --hook` sets it up.

Example: echo '{"prompt": "improve the whole app"}' | pizarra hook
"""

import argparse

from pizarra.claude_code.hook import run_hook


def arguments(parser: argparse.ArgumentParser) -> None:
    """It has only `--board`, which every command has."""


def run(args: argparse.Namespace) -> int:
    return run_hook(["--board", args.board] if args.board else [])
