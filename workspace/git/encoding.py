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
_CLOSE = 0.65
_LEGACY = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),
)


def plain(raw: bytes) -> str:
    return unix(decode(raw).text)


def unix(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def lines(text: str) -> list[str]:
    """As git counts them: `splitlines` would also break at a form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def in_form_of(original: bytes, text: str, *, exact_end: bool = False) -> bytes:
    """`text` with the original's encoding, mark, line ends and, unless `exact_end`, final newline."""
    mark, encoding, old = decode(original)
    text = unix(text if old.startswith("\ufeff") else text.removeprefix("\ufeff"))
    if not exact_end and old and text and old.endswith("\n") != text.endswith("\n"):
        text = text + "\n" if old.endswith("\n") else text.rstrip("\n")
    if not mark and encoding in ("utf_8", "cp1252") and (added := _foreign(text) - _foreign(unix(old))):
        _check_encoding(original, encoding, text, "".join(added))
    try:
        return mark + _with_line_ends(old, text).encode(encoding)
    except UnicodeEncodeError as error:
        letter = error.object[error.start]
        raise Invalid(f"the file is in {encoding}, which cannot hold {letter!r}; use an escape") from None


def _foreign(text: str) -> Counter[str]:
    return Counter() if text.isascii() else Counter(_FOREIGN.findall(text))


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
    elif encoding == "utf_8" or _reads_as_cp1252(original):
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


def _reads_as_cp1252(raw: bytes) -> bool:
    import chardet  # Late: nearly every file is UTF-8.

    if not raw.decode(errors="ignore").isascii():
        return False  # Some of it is UTF-8.
    # The code around these words would outvote them.
    words = b" ".join(word for word in raw.split() if not word.isascii())
    guesses = chardet.detect_all(words, ignore_threshold=True, include_encodings=_LEGACY)
    # A few Spanish words fit Windows-1250 about as well, so a close second counts.
    close = [one["encoding"] for one in guesses if one["confidence"] >= _CLOSE * guesses[0]["confidence"]]
    return any(name and words.decode(name, "replace") == words.decode("cp1252") for name in close)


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
