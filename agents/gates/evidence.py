"""Finds what a request supplies: a place, an outcome, a number, a limit."""

import re
from typing import NamedTuple

from agents.gates.prose import PASTED, phrases, plain, prose, read_lists

_LISTS = read_lists("evidence")
# A request says what it wants early on; reading no further bounds the time that a pasted log can take.
READ_CHARS = 6000

FILE = re.compile(
    r"(?<![\w./:~-])(?=[\w/-]{0,200}\.)(?:[\w.-]{1,60}/){0,12}[\w.-]{0,60}\w\."
    r"(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|php|cs|cpp|[ch]|sh|sql|html?|s?css|vue|svelte"
    r"|json|ya?ml|toml|ini|cfg|conf|xml|mdc?|rst|txt|csv|tf|prisma|dart|exs?)\b(?!\.\w)",
    re.IGNORECASE,
)
NAME = re.compile(
    r"`[^`\n]{1,80}`|(?<![\w/])(?![a-z]*+[ ,])(?:--[a-z][\w-]+|[@#]\w[\w./-]*|\.{0,2}/\w[\w./{}:-]*"
    r"|\w{1,60}\([^()\n]{0,60}\)"
    r"|[A-Za-z]\w{0,40}[_./][A-Za-z][\w./-]{0,80}|[A-Za-z][a-z]{1,30}[A-Z][a-z]\w*)"
)
QUOTED = re.compile(r"\"[^\"\n]{1,120}\"|“[^”\n]{1,120}”|«[^»\n]{1,120}»|(?<!\w)'[^'\n]{1,60}'(?!\w)")
_PLACE = phrases(_LISTS["place"])
_OUTCOME = phrases(_LISTS["outcome"])
_CONDITION = phrases(_LISTS["condition"])
_LIMIT = phrases(_LISTS["limit"])
_MEANS = phrases(_LISTS["means"])
_NUMBER = phrases(_LISTS["number"])
_NUMBERING = re.compile(r"^[ \t]*\d+[.)]", re.MULTILINE)
_METRIC = re.compile(
    r"\d ?(?:%|(?:ms|s|secs?|seconds?|seg|segundos?|min|minut[eo]s?|[kmg]b|fps|[rq]ps|x|req\w*|quer\w+"
    r"|consultas|users|usuarios|peticiones|lines|l[ií]neas)\b)|\bp9\d\b|\bO\(|\bN ?\+ ?1\b",
    re.IGNORECASE,
)
_ERROR = re.compile(r"\w(?:Error|Exception|Warning)\b|\b[45][0-2]\d\b|\bTraceback\b")
_HEDGE = phrases(_LISTS["hedge"])
_TASTE = phrases(_LISTS["taste"])
_GROUND = phrases(_LISTS["ground"])
_MUSING = phrases(_LISTS["musing"])


class Evidence(NamedTuple):
    """How many times each kind of detail appears."""

    words: int
    files: int
    names: int
    places: int
    quotes: int
    numbers: int
    metrics: int
    outcomes: int
    conditions: int
    limits: int
    means: int
    errors: int
    pasted: int
    hedges: int
    tastes: int
    grounds: int
    musings: int


def find_evidence(text: str) -> Evidence:
    text = text[:READ_CHARS]
    own = prose(text)
    said = plain(own)
    without_files, files = FILE.subn(" ", own)
    return Evidence(
        words=len(said.split()),
        files=files,
        names=len(NAME.findall(without_files)),
        places=len(_PLACE.findall(said)),
        quotes=len(QUOTED.findall(own)),
        numbers=len(_NUMBER.findall(plain(_NUMBERING.sub("", without_files)))),
        metrics=len(_METRIC.findall(own)),
        outcomes=len(_OUTCOME.findall(said)),
        conditions=len(_CONDITION.findall(said)),
        limits=len(_LIMIT.findall(said)),
        means=len(_MEANS.findall(said)),
        errors=len(_ERROR.findall(text)),
        pasted=own.count(PASTED),
        hedges=len(_HEDGE.findall(said)),
        tastes=len(_TASTE.findall(said)),
        grounds=len({cue[:6] for cue in _GROUND.findall(said)}),
        musings=len(_MUSING.findall(said)),
    )
