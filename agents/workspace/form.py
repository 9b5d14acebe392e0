"""Models read and write plain text with Unix line ends; files keep the form that they had."""

from difflib import SequenceMatcher

from blackboard.text import decode
from schemas.errors import Invalid


def plain(raw: bytes) -> str:
    return decode(raw)[2].replace("\r\n", "\n")


def in_form_of(original: bytes, text: str) -> bytes:
    """`text` with the original's encoding, byte order mark, line ends and final newline."""
    mark, encoding, old = decode(original)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if old and text and old.endswith("\n") != text.endswith("\n"):
        text = text + "\n" if old.endswith("\n") else text.rstrip("\n")
    try:
        return mark + _with_line_ends(old, text).encode(encoding)
    except UnicodeEncodeError as error:
        letter = error.object[error.start]
        raise Invalid(f"the file is in {encoding}, which cannot hold {letter!r}; use an escape") from None


def _with_line_ends(old: str, text: str) -> str:
    windows, every = old.count("\r\n"), old.count("\n")
    if windows in (0, every):
        return text.replace("\n", "\r\n") if windows else text
    # Mixed line ends: a line that stays keeps its own, and a new one takes the commoner.
    was, now = old.split("\n"), text.split("\n")
    ends = ["\r" if windows * 2 > every else ""] * len(now)
    matcher = SequenceMatcher(None, [row.removesuffix("\r") for row in was], now, autojunk=len(was) > 5000)
    for before, after, size in matcher.get_matching_blocks():
        ends[after : after + size] = ["\r" * row.endswith("\r") for row in was[before : before + size]]
    ends[-1] = ""
    return "\n".join(row + end for row, end in zip(now, ends, strict=True))
