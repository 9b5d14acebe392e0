"""Guide a task that is running. Every later step sees the text, and so does the review that delivers it.

Example: pizarra tell fix-total "Leave the public signature as it is"
"""

import argparse

from pizarra.ui.cli import values
from pizarra.ui.cli.decisions import add_id, decide
from schemas.inbox import Answer


def arguments(parser: argparse.ArgumentParser) -> None:
    add_id(parser)
    parser.add_argument(
        "text", nargs="+", metavar="TEXT", help="the guidance; - reads it from standard input"
    )


def run(args: argparse.Namespace) -> int:
    text = values.text_or_stdin(" ".join(args.text))
    if not text.strip():
        args.usage_error("give the guidance as TEXT")
    return decide(args, Answer("tell", args.id, text=text))
