"""Finds what a person wrote in a `needs-you/` file, whatever their editor did to the layout of the rest."""

import html
import re
from difflib import SequenceMatcher

from pizarra.inbox.front_matter import scalar
from schemas.errors import Invalid
from text.decoding import typed_text

# A shorter row may be an answer, even if the notice has the same words somewhere.
_ECHO_WORDS = 4


def added_to(shown: str, body: str) -> str:
    """`shown` is the notice as it was written. All under its closing heading is the person's."""
    asked, _, heading = shown.rstrip().rpartition("\n## ")
    marks = rf"^[ \t]*#+\s*{re.escape(heading)}\b[ \t:#]*|^{re.escape(heading)}[ \t]*\n-+[ \t]*$"
    found = list(re.finditer(marks, body, re.MULTILINE)) if asked else []
    if not found:
        return _inserted(shown, body)
    return f"{_inserted(asked, body[: found[-1].start()])}\n{body[found[-1].end() :].strip()}".strip()


def is_for_entry(raw: bytes, seq: int) -> bool:
    """By rows: an answer that is half written may not be valid YAML yet, and must not be overwritten."""
    try:
        rows = typed_text(raw).split("\n")
    except Invalid:
        return False
    for row in rows:
        key, _, value = row.partition(":")
        if key.rstrip() == "seq" and scalar(value) == str(seq):
            return True
    return False


def _inserted(shown: str, body: str) -> str:
    rows = body.splitlines()
    places = [place for place, row in enumerate(rows) if _words(row)]
    was = [words for row in shown.splitlines() if (words := _words(row))]
    now = [_words(rows[place]) for place in places]
    added: list[str] = []
    for _, old_start, old_end, start, end in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        old = " ".join(was[old_start:old_end])
        if start < end and not _is_rewrapped(old, now[start:end]):
            added += [row for row in rows[places[start] : places[end - 1] + 1] if not _echoes(old, row)]
    return "\n".join(row.rstrip() for row in added).strip()


def _is_rewrapped(old: str, rows: list[str]) -> bool:
    return old.replace(" ", "") == "".join(rows).replace(" ", "")


def _echoes(old: str, row: str) -> bool:
    return len(_words(row).split()) >= _ECHO_WORDS and _words(row) in old


def _words(row: str) -> str:
    """Without what formatters change: padding, marks, escapes, a list's numbers and a fence's language."""
    bare = re.sub(r"^\s*(\d+[.)]\s+(?=\D)|(```+|~~~+)\w*\s*$)", "", html.unescape(row))
    return " ".join(re.findall(r"[^\W_]+", bare))
