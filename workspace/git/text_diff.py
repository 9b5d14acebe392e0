"""git calls a file binary for one zero byte. This shows as text what is text, so that it can be read."""

import mimetypes
import re
from collections.abc import Callable
from difflib import unified_diff

from schemas.errors import Invalid
from text.decoding import decode
from workspace.git import encoding
from workspace.git.lexers import lexer_for

_MAX_BYTES = 5_000_000
_BINARY = re.compile(
    rb"(?m)^(?P<header>diff --git (?P<both>.+)\n(?:(?!diff --git |index ).+\n){0,6}"
    rb"index (?P<old>[0-9a-f]+)\.\.(?P<new>[0-9a-f]+).*\n)Binary files (?P<sides>.+) differ\n"
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")


def as_text(diff: bytes, run_git: Callable[..., bytes]) -> bytes:
    """`diff` was made with `--full-index`, in the repository of `run_git`. The result is not a patch."""

    def side(blob: bytes) -> tuple[str, list[str]]:
        if not blob.strip(b"0"):
            return "nothing", []
        if int(run_git("cat-file", "-s", blob.decode())) > _MAX_BYTES:
            raise Invalid("it is too large")
        return _lines(run_git("cat-file", "blob", blob.decode()))

    def shown(found: re.Match[bytes]) -> bytes:
        try:
            (was, old), (now, new) = side(found["old"]), side(found["new"])
        except Invalid:
            return found[0]
        if not old and not new:
            return found[0]
        # If only the encoding changes, the first line stands for all.
        rows = list(unified_diff(old, new, lineterm=""))[2:] or ["@@ -1 +1 @@", f"-{old[0]}", f"+{new[0]}"]
        rows[0] += f" shown as text, from {was} to {now}"
        names = b"--- %b\n+++ %b\n" % _sides(found["sides"], found["both"])
        return found["header"] + names + "".join(f"{row}\n" for row in rows).encode()

    return _BINARY.sub(shown, diff)


def _sides(sides: bytes, both: bytes) -> tuple[bytes, bytes]:
    """A name may hold " and " too, so the header's names decide where the first one ends."""
    pairs = ((sides[: at.start()], sides[at.end() :]) for at in re.finditer(b" and ", sides))
    return next((old, new) for old, new in pairs if b"/dev/null" in (old, new) or both == old + b" " + new)


def _lines(raw: bytes) -> tuple[str, list[str]]:
    # First, since one zero byte in the right place makes code look like UTF-16, in Chinese.
    text = raw.decode(errors="replace")
    if "\0" in text and len(_CONTROL.findall(text)) + text.count("\ufffd") <= max(len(text) // 10, 1):
        return "text with zero bytes (␀)", encoding.lines(encoding.unix(text).replace("\0", "␀"))
    return decode(raw).encoding, encoding.lines(encoding.plain(raw))


def is_named_as_text(path: str) -> bool:
    """Whether the name is that of code or prose, which nobody should approve without reading."""
    if path.endswith(".mo"):  # Compiled translations share their suffix with Modelica.
        return False
    kind = mimetypes.MimeTypes().guess_type(path)[0] or ""
    return kind.startswith("text/") or lexer_for(path) is not None
