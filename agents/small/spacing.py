"""What a small model changes besides the code as it copies a file out: blank lines and comments."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from pygments.token import Comment, String

from workspace.git.lexers import lexer_for

_BLANK_LINES = re.compile(r"(?i)\b(?:(?:blank|empty) lines?|newlines?|l[ií]neas? (?:en blanco|vac[ií]as?))\b")
_COMMENTS = re.compile(r"(?i)\b(?:(?:un)?comment(?:s|ed)?|docstrings?|jsdoc|(?:des)?coment(?:ari|ad)\w+)\b")


class Row(NamedTuple):
    """`gap` is the blank lines before it."""

    gap: str
    text: str

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())


def with_blank_lines(old: str, new: str, asked: str) -> str:
    if _BLANK_LINES.search(asked):
        return new
    was, now = _rows(old), _rows(new)
    matcher = SequenceMatcher(None, [row.text for row in was], [row.text for row in now], autojunk=False)
    places = {
        begin + offset: start + offset
        for _, start, end, begin, stop in matcher.get_opcodes()
        if end - start == stop - begin
        for offset in range(end - start)
    }
    rows = []
    for at, row in enumerate(now):
        # A new line above may belong to this one, as a decorator does, unless it ends a block.
        stands_apart = at in places and at > 0 and (at - 1 in places or now[at - 1].indent > row.indent)
        gap = was[places[at]].gap if stands_apart else ""
        rows.append(max(row.gap, gap, key=lambda blank: blank.count("\n")) + row.text)
    return "\n".join(rows) + new[len("\n".join(row.gap + row.text for row in now)) :]


def _rows(text: str) -> list[Row]:
    rows, gap = [], ""
    for line in text.split("\n"):
        if line.strip():
            rows.append(Row(gap, line))
            gap = ""
        else:
            gap += f"{line}\n"
    return rows


def changes_only_comments(path: str, old: str, new: str, asked: str) -> bool:
    """False if the request is about comments, or the file is not code."""
    lexer = lexer_for(path)
    if not lexer or _COMMENTS.search(asked):
        return False
    codes = []
    for text in (old, new):
        code = ""
        for token, value in lexer.get_tokens(text):
            is_comment = token in Comment and token not in (Comment.Preproc, Comment.PreprocFile)
            if not (is_comment or token in String.Doc):
                code += value
        codes.append(code.split())
    return codes[0] == codes[1] and old.split() != new.split()
