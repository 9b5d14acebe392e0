"""Notices a rewritten file in which a remark such as "rest of the file unchanged" stands for code."""

import re
from difflib import SequenceMatcher

from schemas.errors import Invalid

_MARKS = r"#|//|/\*|<!--|--|;|%|\{/\*|\{#|[\[(<](?=[\w .…]+[])>]$)"
_DOTS = r"\.\.\.(?!\w)|…"
_REMARK = re.compile(rf"^\s*(?:{_MARKS}|{_DOTS}|(?:pass|\w+ .*[:{{])\s+(?:#|//|/\*)).*")
_STANDS_IN = re.compile(
    r"(?i)^\W*(?:\.\.\.|…)"
    r"|\b(?:unchanged|unmodified|omitted|elided|truncated|snip|as before|as is|same as|the same)\b"
    r"|\bno changes?\b|\b(?:rest|remainder) of\b"
    r"|\bsin (?:cambios|modificar)|\bresto del?\b|\bomitid|\bigual(?:es)?\b"
    r"|\b(?:existing|remaining|other|previous|original)\b.*\b(?:code|functions|methods|content|tests|lines"
    r"|imports|implementation|classes|here)\b|\b(?:código|funciones|métodos) (?:existente|anterior|restante)"
    r"|\bdemás\b"
)


def refuse_elision(path: str, old: str, new: str) -> None:
    """Raises Invalid if `new` has such a remark where `old` had lines that are now gone."""
    was, now = ([row for row in text.splitlines() if row.strip()] for text in (old, new))
    known = {row.strip() for row in was}
    remarks = {row for row in now if row.strip() not in known and _is_stand_in(row[:300])}
    if not remarks:
        return
    blocks = SequenceMatcher(None, was, now).get_opcodes()
    lost = sum(max((end - start) - (stop - begin), 0) for _, start, end, begin, stop in blocks)
    if lost:
        remark = next(row for row in now if row in remarks).strip()
        raise Invalid(
            f"refused: the line `{remark[:200]}` seems to stand for text that you left out, and that text "
            f"would be deleted from {path}. Give the whole file, or edit only the part that changes"
        )


def _is_stand_in(row: str) -> bool:
    return bool((remark := _REMARK.search(row)) and _STANDS_IN.search(remark[0]))
