"""Reads input of unknown length, such as a pipe or a device, and stops as soon as it passes its limit."""

import sys
from io import BytesIO
from pathlib import Path
from typing import IO

from schemas.errors import Invalid

MB = 2**20
# For input with no limit of its own. Nothing that a person types or pastes comes near it.
_USUAL_MB = 20


class TooLarge(Invalid):
    def __init__(self, what: str, megabytes: int) -> None:
        super().__init__(
            f"{what} is too large: it is over the limit of {megabytes} MB; give only the part that matters"
        )


def standard_input() -> IO[bytes]:
    """Empty if it is closed."""
    if sys.stdin is None:
        return BytesIO()
    return sys.stdin.buffer


def read_all(stream: IO[bytes], what: str, megabytes: int = _USUAL_MB) -> bytes:
    data = stream.read(megabytes * MB + 1)
    if len(data) > megabytes * MB:
        raise TooLarge(what, megabytes)
    return data


def read_line(stream: IO[bytes], what: str, megabytes: int = _USUAL_MB) -> bytes:
    """Empty at the end of input."""
    line = stream.readline(megabytes * MB + 1)
    if len(line) > megabytes * MB:
        raise TooLarge(what, megabytes)
    return line


def read_file(path: Path, what: str = "the file") -> bytes:
    with path.open("rb") as file:
        return read_all(file, what)


def typed_line() -> str:
    """The reply to a question at the terminal. Empty at the end of input."""
    if sys.stdin is None:
        return ""
    line = sys.stdin.readline(MB + 1)
    if len(line) > MB:
        raise TooLarge("the answer", 1)
    return line
