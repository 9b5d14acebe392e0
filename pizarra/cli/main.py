"""The entry point. It imports nothing at the top, because the hook runs through it on every prompt."""

import sys


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv

    from pizarra.cli.commands import dispatch

    return dispatch(words)
