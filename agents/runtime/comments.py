"""Notices a rewritten file that has lost a comment or a docstring, while the code that it explains stays."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from typing import Literal

from pygments.token import Comment, String

from agents.runtime.step import Step
from agents.workspace.git.draft import Draft
from agents.workspace.git.lexers import lexer_for
from schemas.errors import Invalid

_MENTION = re.compile(r"(?i)\b(?:(?:un)?comment(?:s|ed)?|docstrings?|jsdoc|(?:des)?coment(?:ari|ad)\w+)\b")
Sort = Literal["code", "comment", "docstring"]
_IN_A_LINE: tuple[Sort, ...] = ("comment", "code", "docstring")
# Comparing takes quadratic time at worst, and no model rewrites a longer file whole.
_MAX_CHARS = 200_000


@dataclass(frozen=True)
class Fragment:
    """The code of one line, or its comment."""

    kind: Sort
    text: str


def refuse_lost_comments(step: Step, path: str, old: str, new: str, *, may_shrink: bool = False) -> None:
    """Only the base's comments are guarded: an agent may drop those that the task itself added."""
    lost = lost_comments(path, old, new, may_shrink=may_shrink)
    if lost:
        on_base = Draft(step.store, step.base_tree).text(path)
        lost = [text for text in lost if text in on_base]
    if not lost or _MENTION.search(step.asked):
        return
    advice = "Use edit_file for what must change" if step.tools else "Write it again with them"
    quoted = "\n".join(text[:200] for text in lost[:5])
    raise Invalid(f"refused: nobody asked you to drop these comments from {path}:\n{quoted}\n{advice}")


def changes_only_comments(step: Step, path: str, old: str, new: str) -> bool:
    """False if the request is about comments, or the file is not code."""
    was, now = _fragments(path, old), _fragments(path, new)
    old_code, new_code = ([piece for piece in pieces if piece.kind == "code"] for pieces in (was, now))
    return was != now and old_code == new_code and not _MENTION.search(step.asked)


def lost_comments(path: str, old: str, new: str, *, may_shrink: bool = False) -> list[str]:
    """One that is reworded, moved, or deleted together with its code is not lost.

    With `may_shrink`, the rule of reading 3, any remark in its place counts as a rewording."""
    was, now = _fragments(path, old), _fragments(path, new)
    kept = set(now)
    if all(piece.kind == "code" or piece in kept for piece in was):
        return []
    surviving: set[int] = set()
    missing: list[int] = []
    for tag, start, end, begin, stop in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        code = [piece.text for piece in now[begin:stop] if piece.kind == "code"]
        is_reworded = len(code) < stop - begin and (
            may_shrink or not _shrinks(was[start:end], now[begin:stop])
        )
        for at in range(start, end):
            if was[at].kind == "code":
                if tag == "equal" or get_close_matches(was[at].text, code, 1):
                    surviving.add(at)
            elif was[at] not in kept and not is_reworded:
                missing.append(at)
    return [was[at].text for at in missing if (subject := _subject(was, at)) is None or subject in surviving]


def _shrinks(old: list[Fragment], new: list[Fragment]) -> bool:
    """Whether the comments have fewer lines than before, and less than half of the text."""
    was, now = ([piece.text for piece in pieces if piece.kind != "code"] for pieces in (old, new))
    return len(now) < len(was) and 2 * len("".join(now)) < len("".join(was))


def _subject(pieces: list[Fragment], at: int) -> int | None:
    """The code that a docstring follows or a comment precedes. None for what is about the whole file."""
    is_docstring = pieces[at].kind == "docstring"
    places = range(at, -1, -1) if is_docstring else range(at, len(pieces))
    return next((place for place in places if pieces[place].kind == "code"), None)


def _fragments(path: str, text: str) -> list[Fragment]:
    """A comment at the end of a line is put before that line's code."""
    lexer = lexer_for(path)
    if not lexer or len(text) > _MAX_CHARS:
        return []
    rows: list[dict[Sort, str]] = [{}]
    for token, value in lexer.get_tokens(text):
        kind: Sort = "code"
        if token in String.Doc:
            kind = "docstring" if lexer.name == "Python" else "comment"
        elif token in Comment and token not in (Comment.Preproc, Comment.PreprocFile):
            kind = "comment"
        for number, part in enumerate(value.split("\n")):
            if number:
                rows.append({})
            rows[-1][kind] = rows[-1].get(kind, "") + part
    pieces = (Fragment(kind, row.get(kind, "").strip()) for row in rows for kind in _IN_A_LINE)
    return [piece for piece in pieces if piece.text]
