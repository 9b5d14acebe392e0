"""Models read and write plain text with Unix line ends; files keep the form that they had."""

import re
from collections import Counter
from difflib import SequenceMatcher

from blackboard.text import decode
from schemas.errors import Invalid

_LINE_END = re.compile(r"((?<!\r)\r*\n)")


def plain(raw: bytes) -> str:
    return unix(decode(raw).text)


def unix(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def lines(text: str) -> list[str]:
    """As git counts them: `splitlines` would also break at a form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def in_form_of(original: bytes, text: str, *, exact_end: bool = False) -> bytes:
    """`text` with the original's encoding, mark, line ends and, unless `exact_end`, final newline."""
    mark, encoding, old = decode(original)
    text = unix(text if old.startswith("\ufeff") else text.removeprefix("\ufeff"))
    if not exact_end and old and text and old.endswith("\n") != text.endswith("\n"):
        text = text + "\n" if old.endswith("\n") else text.rstrip("\n")
    try:
        return mark + _with_line_ends(old, text).encode(encoding)
    except UnicodeEncodeError as error:
        letter = error.object[error.start]
        raise Invalid(f"the file is in {encoding}, which cannot hold {letter!r}; use an escape") from None


def _with_line_ends(old: str, text: str) -> str:
    pieces = _LINE_END.split(old)
    was, old_ends = pieces[::2], pieces[1::2]
    usual = Counter(old_ends).most_common(1)[0][0] if old_ends else "\n"
    if len(set(old_ends)) < 2:
        return text.replace("\n", usual)
    # Mixed line ends: a line that stays keeps its own, and a new one takes the commonest.
    now = text.split("\n")
    old_ends.append(usual)
    ends = [usual] * len(now)
    for before, after, size in SequenceMatcher(None, was, now, len(was) > 5000).get_matching_blocks():
        ends[after : after + size] = old_ends[before : before + size]
    ends[-1] = ""
    return "".join(row + end for row, end in zip(now, ends, strict=True))
