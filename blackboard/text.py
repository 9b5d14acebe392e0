"""Reads text as people's editors save it."""

import codecs
import re
import unicodedata

from schemas.errors import Invalid

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BINARY = re.compile(r"[\x00-\x06\x0e-\x19]")


def decode(raw: bytes) -> tuple[bytes, str, str]:
    """The byte order mark, the encoding and the text, such that encoding the text gives back the bytes."""
    mark, marked = next(((mark, name) for mark, name in _MARKS if raw.startswith(mark)), (b"", ""))
    for encoding in [marked] if marked else _candidates(raw):
        try:
            text = raw[len(mark) :].decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text and (encoding == "utf-8" or not _BINARY.search(text)):
            return mark, encoding, text
    raise Invalid("this is a binary file, not text in UTF-8, UTF-16 or Windows-1252")


def _candidates(raw: bytes) -> list[str]:
    # UTF-16 with no mark: in Latin text, nearly every other byte is zero.
    for encoding, high_bytes in (("utf-16-le", raw[1::2]), ("utf-16-be", raw[::2])):
        if high_bytes.count(0) > 0.8 * len(high_bytes):
            return [encoding]
    return ["utf-8", "cp1252", "latin-1"]


def typed_text(raw: bytes) -> str:
    """What a person typed, with composed accents and Unix line ends."""
    text = re.sub(r"\r+\n?", lambda end: "\n" if "\n" in end[0] else "\n" * len(end[0]), decode(raw)[2])
    return unicodedata.normalize("NFC", text).lstrip("\ufeff").rstrip("\x1a")
