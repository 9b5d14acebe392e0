"""The entry point. It imports nothing at the top, because the hook runs through it on every prompt."""

import sys


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    # Before the argument parser: it is slow to import, and its exit code 2 would block the prompt.
    if words[:1] == ["hook"] and words[1:] not in (["-h"], ["--help"]):
        from pizarra.claude_code.hook import run_hook

        code = run_hook(words[1:])
        if argv is None:
            import os

            # Nothing is left open or buffered, and the prompt would wait for the interpreter's clean-up.
            os._exit(code)
        return code

    from pizarra.ui.cli.commands import dispatch

    return dispatch(words)
