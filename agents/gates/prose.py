"""Separates a request's own words from what was pasted into it, and spells them one way."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

# Stands where code or a log was, so that sentences keep their shape.
PASTED = "\u2423"

_MARKS = re.compile("[\u0300-\u036f\u200b-\u200d\ufeff]")
_WORD = re.compile(r"[^\W_]+")
_FENCE = re.compile(r"\s*(```|~~~)")
_OUTPUT = re.compile(
    r"""\s*+(?:>>>|\$\ |In\ ?\[\d|Out\[\d|Traceback\ \(|File\ "|at\ [\w.$<>/]+\ ?\(|\[?\d{4}-\d\d-\d\d[T\ ]\d
    |\[?(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)[\]:]|npm\ ERR|[\w.]{0,80}(?:Error|Exception):
    |(?:def|class|function)\ \w+\ ?[(:]|(?:const|let|var)\ \w+\ =|import\ [\w.]+(?:\ as\ \w+)?$
    |from\ [\w.]+\ import\ |[\w.\[\]]{1,80}\ [+-]?=\ \S+$|[{}\])]+[,;]?$|@@\ |diff\ --git)""",
    re.VERBOSE,
)
_INDENTED = re.compile(r"(?: {4}|\t)\s*+(?![-*\s]|\d+[.)])")


def fold(text: str) -> str:
    """Lower case without accents: people leave both out, and the outcome must not depend on it."""
    if text.isascii():
        return text.lower()
    return _MARKS.sub("", unicodedata.normalize("NFD", text.lower())).replace("\u2019", "'")


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text).replace("'", ""))


def stems(said: list[str]) -> set[str]:
    """Rough ones, enough to match the forms of a word in either language."""
    return {word[:5].removesuffix("s") for word in said}


def read_lists(name: str) -> dict[str, str]:
    """The text under each `[heading]` of `lists/NAME.txt`, for `word_set` or `phrases`."""
    # Not TOML: the hook cannot afford to import its parser.
    text = (Path(__file__).parent / "lists" / f"{name}.txt").read_text(encoding="utf-8")
    pieces = re.split(r"\n\[(\w+)\]\n", re.sub("#.*", "", f"\n{text}"))
    return dict(zip(pieces[1::2], map(str.strip, pieces[2::2]), strict=True))


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def phrases(listing: str) -> re.Pattern[str]:
    """Matches any of the comma-separated patterns as whole words, in text that `plain` has spelled."""
    patterns = re.split(r", ", " ".join(listing.split()))
    return re.compile(rf"\b(?=\w)(?:{'|'.join(patterns)})\b", re.ASCII)


@lru_cache(maxsize=32)
def plain(text: str) -> str:
    """The words alone, one space apart."""
    return " ".join(words(text))


# Every rule starts from the prose of the same request.
@lru_cache(maxsize=4)
def prose(text: str) -> str:
    """The text with each run of code, traceback or log lines replaced by one `PASTED` line."""
    return "\n".join(PASTED if pasted else run for pasted, run in _runs(text)).strip()


def pasted_blocks(text: str) -> list[str]:
    """What `prose` replaced, in order."""
    return [run for pasted, run in _runs(text) if pasted]


def _runs(text: str) -> list[tuple[bool, str]]:
    lines: list[tuple[bool, str]] = []
    fenced = pasted = False
    for line in _without_comments(text.replace(PASTED, " ")).splitlines():
        fence = _FENCE.match(line)
        if fence and fence[1] not in line[fence.end() :]:
            fenced = not fenced
        pasted = fenced or bool(fence) or _is_output(line, after_output=pasted)
        lines.append((pasted, line))
    return [(pasted, "\n".join(line for _, line in run)) for pasted, run in groupby(lines, itemgetter(0))]


def _is_output(line: str, after_output: bool) -> bool:
    if not line:
        return False
    if _OUTPUT.match(line) or (after_output and _INDENTED.match(line)):
        return True
    return line.rstrip().endswith((");", "{", "};"))


def _without_comments(text: str) -> str:
    """Issue templates leave their instructions behind in HTML comments."""
    first, *rest = text.split("<!--")
    return first + "".join(piece.split("-->", 1)[-1] for piece in rest)
