"""Cuts a request at every place where another request could begin."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from agents.gates.prose import PASTED, phrases, read_lists, word_set, words
from agents.gates.verbs import KIND_OF_VERB

_LISTS = read_lists("clauses")
Joint = Literal["start", "item", "line", "sentence", "semicolon", "colon", "comma", "and"]

# The lookahead only saves time: it skips the places where no alternative can begin.
_CUT = re.compile(
    r"""(?:^|(?=[\s,;:(])|(?=\w[.)]))(?:
    (?P<item>(?:^|\n)[ \t]{0,12}(?:(?:[-*•+]|\d{1,2}[.)-]|[a-h]\))[ \t]+(?:\[[ x]?\]\ )?|\[[ x]?\]\ )
        |(?<=\s)\(?(?:\d|[a-h])\)\ |(?<=:\ )1\.\ |(?<=\w\w\ )[2-9]\.\ (?=\w))
    |(?P<line>\n)
    |(?P<sentence>(?<=[.?!])(?<!\.[a-z]\.)(?<!\d\d[,.]\.)[ \t]+)
    |(?P<semicolon>;\ +)
    |(?P<colon>:\ +)
    |(?P<and>,?\ (?:and|y|e|&|\+|plus|but\ also|as\ well\ as|as[ií]\ como|adem[aá]s\ de)[ ]
        |\ (?=(?:then|luego|btw|tmb|tb|oh\ and|ah\ y|also\ (?:add|fix|can|the))\ ))
    |(?P<comma>,\ +))""",
    re.VERBOSE | re.IGNORECASE,
)
_ENCLOSED = re.compile(
    r"`[^`\n]{1,200}`|\"[^\"\n]{1,200}\"|\([^()\n]{2,200}\)|\[[^\[\]\n]{2,200}\]|\{[^{}\n]{1,200}\}"
)
_STRENGTH: tuple[Joint, ...] = ("comma", "and", "colon", "semicolon", "sentence", "line", "item", "start")

ASIDE = phrases(_LISTS["aside"])
APART = phrases(_LISTS["apart"])
_WISH = phrases(_LISTS["wish"])
CONNECTIVE = phrases(", ".join(_LISTS[name] for name in ("apart", "aside", "sequence", "courtesy")))
_PLACING = word_set(_LISTS["placing"])


class Clause(NamedTuple):
    """`lead` is the connectives that open it and `body` the rest, both as plain words."""

    start: int
    end: int
    joint: Joint
    lead: str
    body: tuple[str, ...]
    verb: str
    """The kind of verb that it opens with, or nothing."""


def find_clauses(text: str, spell: Callable[[str], str] = str) -> list[Clause]:
    """`spell` mends each word of a clause, and leaves the clause's place in the text as it is."""
    masked = _ENCLOSED.sub(lambda span: "x" * len(span[0]), text)
    cuts = [(cut.start(), cut.end(), cut.lastgroup) for cut in _CUT.finditer(masked)]
    clauses: list[Clause] = []
    start, joint, carried = 0, _STRENGTH[-1], ""
    for end, following, name in [*cuts, (len(text), len(text), "line")]:
        lead, body = _without_lead(" ".join(map(spell, words(text[start:end]))))
        next_joint = next(kind for kind in _STRENGTH if kind == name)
        if body:
            clauses.append(Clause(start, end, joint, f"{carried} {lead}".strip(), body, _verb(body)))
            joint, carried = next_joint, ""
        else:
            # "Also," and blank lines are no clauses: they only say how the next one is joined.
            if PASTED in text[start:end] and clauses:
                clauses[-1] = clauses[-1]._replace(end=end)
            joint = max(joint, next_joint, key=_STRENGTH.index)
            if next_joint == "item":
                joint = "item"
            carried = f"{carried} {lead}"[-80:]
        start = following
    return clauses


def _without_lead(said: str) -> tuple[str, tuple[str, ...]]:
    at = 0
    while found := CONNECTIVE.match(said, at):
        at = found.end() + 1
    return said[:at].strip(), tuple(said[at:].split())


def _verb(body: tuple[str, ...]) -> str:
    said = " ".join(body)
    if wish := _WISH.match(said):
        rest = said[wish.end() :].split()
        if not rest:
            return ""
        return KIND_OF_VERB.get(rest[0], "add")
    # "In api/users.py fix the 500": the place comes first.
    reach = 7 if body[0] in _PLACING else 1
    for word in body[:reach]:
        if word in KIND_OF_VERB:
            return KIND_OF_VERB[word]
    return ""
