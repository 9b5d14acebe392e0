"""Reads the values that several commands take."""

import argparse
from datetime import date

from pizarra.inbox.task_file import read_amount
from schemas.errors import Invalid
from text.decoding import typed_text
from text.reading import read_all, standard_input


def add_id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a task's id, or the start of it")


def amount(text: str) -> float:
    try:
        return read_amount(text)
    except Invalid as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date like 2026-12-01") from None


def text_or_stdin(text: str) -> str:
    if text != "-":
        return text
    return typed_text(read_all(standard_input(), "the text", megabytes=1))
