"""Refuses text that holds a task's fields in a form that would be taken for prose, and so ignored."""

import re
from collections.abc import Collection, Iterator

from pizarra.inbox.front_matter import field_name, key_of, scalar
from schemas.errors import Invalid

# `test: …` or `files: …` may well open a sentence; these do not.
SURE_FIELDS = ("repo", "repository", "budget", "budget_usd", "skip_gates", "task_id")
_RULE = re.compile(r"[-\u2013\u2014+=*_. ]+")
_CODE = re.compile(r"^[ \t]*(```|~~~).*?^[ \t]*\1", re.MULTILINE | re.DOTALL)


def refuse_stray_fields(text: str, known: Collection[str]) -> None:
    """For text with no front matter. It looks at the top, under a title, and after each rule."""
    # Code further down is an example of something; at the very top it stands for front matter.
    top = len(text) - len(text.lstrip())
    prose = _CODE.sub(lambda code: _blanked(code) if code.start() > top else code[0], text)
    rows = [(number, row.rstrip()) for number, row in enumerate(prose.split("\n"), 1) if row.strip()]
    for start in range(len(rows)):
        after_rule = bool(start and _RULE.fullmatch(rows[start - 1][1]))
        if start > 1 and not after_rule:
            continue
        for number, key, value in _pairs(rows[start : start + 40]):
            sure = field_name(key) in SURE_FIELDS and _is_setting(value)
            if sure or (after_rule and start <= 2 and key in known):
                raise Invalid(
                    f'line {number}: "{key}" looks like a field, but the front matter is not closed, '
                    "not opened or not at the top. Put the fields first, as `name: value`, between two lines "
                    "of `---`; if this is part of the request, put it in a code block under the first line"
                )


def _blanked(code: re.Match[str]) -> str:
    return "code" + "\n" * code[0].count("\n")


def _pairs(rows: list[tuple[int, str]]) -> Iterator[tuple[int, str, str]]:
    """The `key: value` rows that `rows` open with."""
    for place, (number, row) in enumerate(rows):
        # What was meant as fields may follow a rule on its line, or be written as in TOML.
        pair = row.lstrip("-\u2013\u2014 ")
        if "=" in pair.partition(":")[0]:
            pair = pair.replace("=", ":", 1)
        if key := key_of(pair):
            yield number, key, pair.partition(":")[2]
        elif not place or not row.startswith((" ", "\t", "- ", "#")):
            return


def _is_setting(value: str) -> bool:
    """One word, a path or an amount; not a sentence, as in `Budget: show it on the home page`."""
    said = (scalar(value) or value).lower().removesuffix(" usd")
    return said.startswith(("~", "/", "$")) or len(said.split()) == 1
