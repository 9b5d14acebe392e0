"""Finds a command's module, parses its arguments and shows its errors.

A command is a module in this package with `arguments(parser)` and `run(args)`. Its docstring is its help.
The decisions about a task share one module, which has a help for each.
"""

import argparse
import io
import logging
import os
import sys
from difflib import get_close_matches
from importlib import import_module

from schemas.errors import PizarraError
from text.escape import terminal

COMMANDS = {
    "run": "run the board",
    "init": "detect and try a repository's test settings",
    "submit": "add a task",
    "status": "list open and recent tasks",
    "show": "tell one task's story",
    "answer": "answer a question, guide a task or raise its budget",
    "approve": "approve a plan, or work that alters tests",
    "tell": "guide a task that is running",
    "accept": "deliver escalated work as it is",
    "cancel": "stop a task",
    "revise": "follow up on delivered work or an answer, or mend what a review found",
    "integrate": "put several deliveries on one branch",
    "review": "review a range of commits or a diff",
    "dismiss": "set a review's critical findings, or a patch, aside",
    "web": "serve the dashboard on loopback",
    "curate": "propose changes to the memory file",
    "install": "set up the gates in Claude Code",
    "hook": "Claude Code's UserPromptSubmit hook",
    "mcp": "the MCP server, on standard input and output",
    "gate": "run both gates on one request",
    "stats": "show the gates' history",
    "costs": "show spending",
    "audit": "check trails, or export them",
    "replay": "run a task again from its stored replies",
    "doctor": "check the set-up",
    "agent": "run one agent by hand",
    "gc": "free disk space",
}
_DECISIONS = ("answer", "approve", "tell", "accept", "cancel", "revise", "dismiss")

log = logging.getLogger("pizarra")


def dispatch(words: list[str]) -> int:
    try:
        return _run(words)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _run(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        return _without_command(words)
    command = words[0]
    if command in _DECISIONS:
        module = import_module("pizarra.ui.cli.decisions")
        help_text = module.HELP[command]
    else:
        module = import_module(f"pizarra.ui.cli.{command}")
        help_text = module.__doc__ or ""
    description, _, example = help_text.partition("Example")
    parser = argparse.ArgumentParser(
        prog=f"pizarra {command}",
        description=description,
        epilog=f"Example{example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(command=command, usage_error=parser.error)
    module.arguments(parser)
    parser.add_argument("--board", metavar="DIR", help="default: $PIZARRA_BOARD, else ~/.pizarra")
    parse = parser.parse_intermixed_args if command == "answer" else parser.parse_args
    try:
        args = parse(words[1:])
    except SystemExit:
        print(end="", flush=True)  # The help's reader may be gone, and at exit that could not be handled.
        raise
    _set_up_output()
    try:
        code: int = module.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        raise
    except (PizarraError, OSError) as error:
        log.error("%s", error)
        return 1
    return code


def _without_command(words: list[str]) -> int:
    if words == ["--version"]:
        from importlib.metadata import version

        print(f"pizarra {version('pizarra')}", flush=True)
        return 0
    rows = "\n".join(f"  {name:11}{summary}" for name, summary in COMMANDS.items())
    usage = f'usage: pizarra COMMAND [--help]\n\n{rows}\n\nExample: pizarra submit "Fix the total in cart.py"'
    if words and words[0] in ("-h", "--help"):
        print(usage, flush=True)
        return 0
    print(usage, file=sys.stderr)
    if words:
        advice = "".join(f'; did you mean "{name}"?' for name in get_close_matches(words[0], COMMANDS, n=1))
        print(terminal(f'\npizarra: "{words[0]}" is not a command{advice}'), file=sys.stderr)
    return 2


class _Escaped(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return terminal(super().format(record))


class _Stderr(logging.Handler):
    """Looks the stream up each time, because a live display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except OSError:
            self.handleError(record)


def _set_up_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    handler = _Stderr()
    handler.setFormatter(_Escaped("pizarra: %(message)s"))
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
