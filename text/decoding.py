"""Reads text as people's editors save it."""

import re
import unicodedata
from codecs import BOM_UTF8
from typing import NamedTuple

from schemas.errors import Invalid

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Decoded(NamedTuple):
    """`mark + text.encode(encoding)` gives back the bytes."""

    mark: bytes
    encoding: str
    text: str


def decode(raw: bytes) -> Decoded:
    from charset_normalizer import from_bytes  # Late: most runs of the hook read no file of the user's.

    # No sample is judged, so that UTF-8 that looks chaotic cannot lose to a neater misreading.
    found = from_bytes(raw, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if found is None or "\0" in str(found) or (raw.startswith(BOM_UTF8) and not found.bom):
        raise Invalid(
            "this is a binary file, or text that is not in UTF-8, Windows-1252, "
            "or UTF-16 with a byte order mark"
        )
    text, encoding = str(found), found.encoding
    if encoding in ("utf_16", "utf_32"):  # These two would write this machine's byte order, not the file's.
        encoding += "_le" if raw[0] == 0xFF else "_be"
    return Decoded(raw.removesuffix(text.encode(encoding)), encoding, text)


def typed_text(raw: bytes) -> str:
    """What a person typed, with composed accents and Unix line ends."""
    text = re.sub(r"(?<!\r)\r+\n|\r", "\n", decode(raw).text)
    return unicodedata.normalize("NFC", text).lstrip("\ufeff").rstrip("\x1a")
