"""Claude Code's UserPromptSubmit hook: reads the event on standard input, and may print a note.

It calls no model and always exits 0. `pizarra install claude-code --hook` sets it up.

Example: echo '{"prompt": "improve the whole app"}' | pizarra hook
"""

import argparse


def arguments(parser: argparse.ArgumentParser) -> None:
    """Only its help comes from here: `main` runs the hook before any parser is loaded."""
