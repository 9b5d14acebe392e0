"""Run both gates on one request.

Example: pizarra gate "optimiza toda la app"
"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from agents.gates.evaluate import evaluate
from blackboard.board import open_board
from pizarra.claude_code.gate import judge, record
from schemas.errors import Invalid, PizarraError
from schemas.gates import GateResult
from text.decoding import typed_text
from text.escape import terminal
from text.messages import message
from text.reading import read_all, read_file, read_line, standard_input

Judge = Callable[[str, str | None], GateResult]


def arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("text", nargs="?", metavar="TEXT", help="the request; - reads it from standard input")
    source.add_argument(
        "--jsonl",
        action="store_true",
        help="read a {text, prev_assistant} object a line and print a result a line; keeps no history",
    )
    parser.add_argument("--prev", type=Path, metavar="FILE", help="a file with the assistant's previous turn")
    parser.add_argument(
        "--model", action="store_true", help="judge as a task is judged: one paid call for each request"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace) -> int:
    previous = _read(args.prev) if args.prev else None
    if args.jsonl:
        return _run_lines(_judge(args) if args.model else evaluate, previous)
    if args.text == "-":
        text = typed_text(read_all(standard_input(), "the text"))
    else:
        text = _encodable(args.text)
    result = _judge(args)(text, previous)
    if args.json:
        print(_json(result))
    else:
        for line in [*_lines(result), *_source(result)]:
            print(terminal(line))
    record(open_board(args.board), "cli", text, result)
    return 0


def _judge(args: argparse.Namespace) -> Judge:
    if not args.model:
        return partial(judge, open_board(args.board), Path.cwd())

    from pizarra.ui.cli.gate_model import judge_as_task  # Late: it loads all that a model call needs.

    return partial(judge_as_task, open_board(args.board), Path.cwd())


def _run_lines(judged: Judge, previous: str | None) -> int:
    """A bad line gets an error in its place, so that the output stays in step with the input."""
    failed = False
    # A line over the limit ends the run, since it may have no end to skip to.
    lines = iter(partial(read_line, standard_input(), "a line of standard input"), b"")
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            text, turn = _request(line)
            print(_json(judged(text, turn or previous)), flush=True)
        except Invalid as error:
            failed = True
            print(json.dumps({"error": f"line {number}: {error}"}), flush=True)
            print(f"pizarra: standard input, line {number}: {error}", file=sys.stderr)
    return int(failed)


def _request(line: bytes) -> tuple[str, str | None]:
    try:
        row = json.loads(typed_text(line))
    except (ValueError, RecursionError):
        raise Invalid("not valid JSON") from None
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        raise Invalid('expected an object such as {"text": "…"}')
    if not isinstance(row.get("prev_assistant"), str | None):
        raise Invalid('"prev_assistant" must be text or null')
    return _encodable(row["text"]), row.get("prev_assistant")


def _lines(result: GateResult) -> list[str]:
    if not result.dimensions:
        return [f"{result.action}  {result.questions[0] if result.questions else result.confidence}"]
    bonus = f" (with +{result.context_bonus} for the previous turn)" if result.context_bonus else ""
    lines = [
        f"{result.action}  {result.score}/5{bonus}  {result.category}  {' '.join(result.smells)}".rstrip(),
        ", ".join(f"{name} {grade}" for name, grade in msgspec.structs.asdict(result.dimensions).items()),
    ]
    if not result.questions:
        lines.append(result.confidence)
        for number, part in enumerate(result.parts, start=1):
            lines.append(f"  {number}. {' '.join(part.split())}")
        return lines
    asking = [message("question.opening", result.lang)]
    for number, question in enumerate(result.questions, start=1):
        asking.append(f"  {number}. {question.text}")
        for letter, option in zip("abcdef", question.options, strict=False):
            asking.append(f"     {letter}) {option}")
    template = [f"  {line}" for line in result.reformulation.splitlines()]
    if not template:
        return [*lines, "", *asking]
    if result.action == "reformulate":
        return [*lines, "", message("question.put_it_this_way", result.lang), *template, "", *asking]
    return [*lines, "", *asking, "", message("question.or_fill_in", result.lang), *template]


def _source(result: GateResult) -> list[str]:
    if result.model_failure:
        return ["", f"Judged offline: {result.model_failure}"]
    if result.model:
        return ["", f"Judged by {result.model}"]
    return []


def _json(result: GateResult) -> str:
    # ASCII only, so that no control character of the request reaches a terminal.
    return json.dumps(msgspec.to_builtins(result))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _read(path: Path) -> str:
    try:
        return typed_text(read_file(path))
    except OSError as error:
        raise PizarraError(f"{path}: {error.strerror}") from None
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None
