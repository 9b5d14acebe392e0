"""Reads a numeric range over a list, such as "haz 1 a 5", as that many parts."""

import re

from agents.gates.prose import fold
from text.messages import message

MAX_PARTS = 20

_RANGE = re.compile(
    r"\W*(?:(?:ok|vale|now|ahora|please|por favor),? )?"
    r"(?:(?P<english>do|fix|implement|apply|address)|haz|hace|implementa|aplica|arregla|corrige|ejecuta|resuelve)"
    r"(?: (?:the|el|los|las|del|de|la|from|desde))*"
    r"(?: (?:items|points|tasks|steps|issues|findings|puntos|tareas|pasos|hallazgos|mejoras))?"
    r"(?: (?:del|de|la|from))* #?(?P<first>\d\d?) ?(?:-|a|al|a la|hasta el|to|through) ?#?(?P<last>\d\d?)"
    r"(?P<source> (?:of|from|in|de|del|en) [^\n]{1,80}?)?(?:,? (?:please|por favor))?\W*"
)
_ITEM = re.compile(r"^[ \t]{0,8}(\d\d?)[.)] +(\S.*)", re.MULTILINE)


def range_parts(text: str, prev_assistant: str | None) -> tuple[str, ...]:
    """The list, in the text or in the previous turn, gives the parts their words."""
    lines = [line for line in text.splitlines() if line.strip() and len(line) < 200 and not _ITEM.match(line)]
    for line in lines[:2]:
        found = _RANGE.fullmatch(fold(line))
        if found and 0 < int(found["last"]) - int(found["first"]) < MAX_PARTS:
            items = dict(_ITEM.findall(text) or _ITEM.findall(prev_assistant or ""))
            source = line[found.start("source") : found.end("source")] if found["source"] else ""
            lang = "en" if found["english"] else "es"
            parts = []
            for number in range(int(found["first"]), int(found["last"]) + 1):
                unlisted = message("parts.numbered_item", lang, number=number) + source
                parts.append(items.get(str(number), unlisted).strip())
            return tuple(parts)
    return ()
