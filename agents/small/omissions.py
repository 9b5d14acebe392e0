"""Finds what a file that was written out again has lost. It compares lines, and knows no language."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise

_WORD = re.compile(r"\w+")
# The indentation and any marks before the first word, which tell code from a comment or a docstring.
_OPENING = re.compile(r"\s*[^\w\s]*")
_REMARK_AFTER = re.compile(r"\S\s+(?:#|//|/\*|--)")


def omissions(old: str, new: str, *, base: str, asked: str = "", elsewhere: str = "") -> list[list[str]]:
    """The passages of `old` that `new` neither keeps, edits nor replaces.

    `base` is the file before the task, `asked` the request, and `elsewhere` the reply's other files."""
    was, now = _lines(old), _lines(new)
    fewer = Counter(map(str.strip, was)) - Counter(map(str.strip, now + _lines(elsewhere)))
    heads = {line for line, after in pairwise(was) if line[0].isalpha() and after[0] in " \t{"}
    kept = set(_WORD.findall(new))
    named = set(_WORD.findall(asked)) - kept
    passages = []
    for _, start, end, begin, stop in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        removed, added = was[start:end], now[begin:stop]
        if removed == added:
            continue
        gone = [line for line in removed if line.strip() in fewer]
        blocks = {line: _WORD.findall(line) for line in gone if line in heads}
        if not added:
            # A block that the request names may go, and so may lines that the task itself added.
            if blocks and all(named.intersection(words[1:]) for words in blocks.values()):
                continue
            gone = [line for line in gone if line.strip() in base]
        lost = _unreplaced(gone, added)
        # Another function in its place looks like an edit, except that a name is missing.
        lost += [line for line, words in blocks.items() if set(words) - kept - named]
        if lost:
            passages.append([line for line in gone if line in lost])
    return passages


def _unreplaced(gone: list[str], added: list[str]) -> list[str]:
    """A line is edited if half of its text comes back, and replaced by a new line of the same shape."""
    words = Counter(_WORD.findall("\n".join(added)))
    shapes = Counter(map(_shape, added))
    lost = []
    for line in gone:
        own = Counter(_WORD.findall(line))
        if 2 * _length(own & words) >= _length(own):
            words -= own
        elif shapes[_shape(line)]:
            shapes[_shape(line)] -= 1
        else:
            lost.append(line)
    return lost


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def _shape(line: str) -> tuple[str, bool]:
    return _OPENING.findall(line)[0], bool(_REMARK_AFTER.search(line))


def _length(words: Counter[str]) -> int:
    return sum(map(len, words.elements()))
