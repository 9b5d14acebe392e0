"""Models read and write plain text with Unix line ends; files keep the form that they had."""

import re
from collections import Counter
from difflib import SequenceMatcher

from schemas.errors import Invalid
from text.decoding import decode

_LINE_END = re.compile(r"((?<!\r)\r*\n)")
# With the character that follows, which in Shift-JIS and its like can be the second half of a letter.
_FOREIGN = re.compile(r"(?:[^\x00-\x7f]+[@-~]?)+")
# Python's and Ruby's comment, XML's prolog and CSS's rule.
_DECLARATIONS = ("#", "<?xml", "@charset")
# Other code pages, shown as Windows-1252, give runs of accents, or characters that Western prose lacks.
_NOT_WESTERN = re.compile(
    r"(?i)[à-ÿ]{3}|[^\x00-\x7fà-åç-ïñ-öù-üßœ¡¿ªº°²½±µ§©®™€£«»·…•\xa0\xb4\xd7\u2013-\u201e]"
)


def plain(raw: bytes) -> str:
    return unix(decode(raw).text)


def unix(text: str) -> str:
    if "\r" not in text:
        return text
    return _LINE_END.sub("\n", text)


def lines(text: str) -> list[str]:
    """As git counts them: `splitlines` would also break at a form feed."""
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def in_form_of(original: bytes, text: str, *, exact_end: bool = False) -> bytes:
    """`text` with the original's encoding, mark, line ends and, unless `exact_end`, final newline."""
    mark, encoding, old = decode(original)
    text = unix(text)
    if not old.startswith("\ufeff"):
        text = text.removeprefix("\ufeff")
    if old and text and not exact_end:
        if not old.endswith("\n"):
            text = text.rstrip("\n")
        elif not text.endswith("\n"):
            text += "\n"
    if not mark and encoding in ("utf_8", "cp1252") and (added := _foreign(text) - _foreign(unix(old))):
        _check_encoding(original, encoding, text, "".join(added))
    try:
        return mark + _with_line_ends(old, text).encode(encoding)
    except UnicodeEncodeError as error:
        letter = error.object[error.start]
        raise Invalid(f"the file is in {encoding}, which cannot hold {letter!r}; use an escape") from None


def _foreign(text: str) -> Counter[str]:
    return Counter(_FOREIGN.findall(text))


def _check_encoding(original: bytes, encoding: str, text: str, added: str) -> None:
    """Raises Invalid unless `encoding` is surely the one in which the file's readers will take `added`."""
    from charset_normalizer.utils import any_specified_encoding  # Late, as in `decode`.

    if encoding == "utf_8" and not original.isascii():
        return
    heading = [row for row in text[:500].split("\n")[:2] if row.startswith(_DECLARATIONS)]
    if declared := any_specified_encoding("\n".join(heading).encode()):
        if added.encode(declared, "replace") == added.encode(encoding, "replace"):
            return
        cause = f"the file says that it is in {declared}, but its bytes read as {encoding}"
    elif encoding == "utf_8" or _is_western(original):
        return
    else:
        row = original.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        cause = (
            f"the file is not valid UTF-8 (see line {row}), and is not clearly Windows-1252: it may be in "
            "another encoding, such as Shift-JIS, or be UTF-8 with a stray byte"
        )
    raise Invalid(
        f"{cause}. So {added[:20].strip()!r} could become other characters. Add only ASCII, with escapes "
        "for the rest, and leave the other characters alone; or report that the file must become UTF-8"
    )


def _is_western(raw: bytes) -> bool:
    has_utf_8 = not raw.decode(errors="ignore").isascii()
    return not has_utf_8 and not _NOT_WESTERN.search(raw.decode("cp1252"))


def _with_line_ends(old: str, text: str) -> str:
    pieces = _LINE_END.split(old)
    was, old_ends = pieces[::2], pieces[1::2]
    usual = Counter(old_ends).most_common(1)[0][0] if old_ends else "\n"
    if len(set(old_ends)) < 2:
        return text.replace("\n", usual)
    # Mixed line ends: a line that stays keeps its own, and a new one takes the commonest.
    now = text.split("\n")
    old_ends.append(usual)
    ends = [usual] * len(now)
    for before, after, size in SequenceMatcher(None, was, now, len(was) > 5000).get_matching_blocks():
        ends[after : after + size] = old_ends[before : before + size]
    ends[-1] = ""
    return "".join(row + end for row, end in zip(now, ends, strict=True))
