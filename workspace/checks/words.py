"""Compares two versions of a file by their words and signs, whatever its language."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

_MAX_DIFFED_LINES = 10_000
_WORD = re.compile(r"\w+|[<>=!]=+|\S")
# What formatters take away: a last comma, semicolon or backslash, and parentheses that call nothing.
_LAYOUT = re.compile(r"[,;\\](?=\s*($|[)\]}]))|(?<![\w)\]])\(|\)")


def removal(old: str, new: str) -> str | None:
    """Where `new` lacks a word of `old`, or None if they are all there, in order."""
    before, after = old.split("\n"), new.split("\n")
    lost = _first_lost(before, after)
    if lost is None:
        return None
    if len(before) <= _MAX_DIFFED_LINES:
        # Later words stand in for a lost one for a while, so a diff knows better where it was.
        for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
            within = _first_lost(before[start:end], after[new_start:new_end])
            if within is not None:
                lost = start + within
                break
    return f"old line {lost + 1} is changed or removed: {before[lost].strip()[:80]}"


def _first_lost(before: list[str], after: list[str]) -> int | None:
    """A line's words must stay in one paragraph, or those of the next new case could pass for them."""
    paragraphs = iter(re.split(r"\n\s*\n", "\n".join(after)))
    unread: Iterator[str] = iter(())
    for number, line in enumerate(before):
        wanted = _words(_LAYOUT.sub(" ", line))
        while not all(word in unread for word in wanted):
            paragraph = next(paragraphs, None)
            if paragraph is None:
                return number
            unread = iter(_words(paragraph))
    return None


def _words(text: str) -> list[str]:
    return _WORD.findall(text.replace("'", '"'))
