"""File names as diff tools write them: quoted or not, with a prefix or none, with a date or none."""

import codecs
import re

from schemas.errors import Invalid
from text.decoding import decode

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ABSENT = re.compile(r"^/dev/null(\s|$)|\t\((nonexistent|revision 0)\)$|\t(1970-01-01|1969-12-31) ")
_DATE = re.compile(r" +(\d{4}-\d\d-\d\d \d\d:\d\d.*|\((revision \d+|working copy)\))$")


def readable(text: str) -> str:
    """`text` with letters in place of the bytes that are not UTF-8."""
    return re.sub("[\udc80-\udcff]+", _letters, text)


def _letters(escaped: re.Match[str]) -> str:
    try:
        return decode(escaped[0].encode(errors="surrogateescape")).text
    except Invalid:  # One unreadable word must not keep the rest of the diff from its reviewers.
        return "\ufffd" * len(escaped[0])


def unquote(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    if not re.fullmatch(r'"(?:[^\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*"', name):
        raise Invalid(f"the file name {readable(name)[:200]} has an escape that no diff tool writes")
    escaped = name[1:-1].encode(errors="surrogateescape")
    return codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="surrogateescape")


def quote(name: str) -> str:
    plain = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"
        for byte in name.encode(errors="surrogateescape")
    )
    return f'"{"".join(plain)}"'


def side(field: str) -> tuple[str, bool]:
    """The name after `---` or `+++`, and whether the file exists on that side."""
    # A space that is part of a name has a tab after it.
    field = field.rstrip(" ")
    return unquote(_DATE.sub("", field.partition("\t")[0])), not _ABSENT.search(field)


def without_prefix(old: str, new: str) -> str:
    """The file's path, given its name on both sides."""
    if "/dev/null" in (old, new):
        return old.removeprefix("a/") if new == "/dev/null" else new.removeprefix("b/")
    return _shared(old, new) or (new[2:] if (old[:2], new[:2]) == ("a/", "b/") else new).removeprefix("./")


def in_git_header(names: str) -> str | None:
    """The path in `diff --git OLD NEW`. With spaces in it, only the halves' agreement shows where it ends."""
    for space in re.finditer(" ", names[:10_000]):
        if path := _shared(unquote(names[: space.start()]), unquote(names[space.end() :])):
            return path
    return None


def _shared(old: str, new: str) -> str | None:
    if old == new:
        return new.removeprefix("./")
    rest = new.removeprefix("./").partition("/")[2]
    return rest if rest and rest == old.removeprefix("./").partition("/")[2] else None
