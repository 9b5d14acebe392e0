"""Keeps text from users, repositories and models as text, wherever it is shown."""

import re

# Control characters, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def terminal(text: str) -> str:
    return _UNSAFE.sub("\ufffd", _COLOURS.sub("", text.replace("\r\n", "\n")))


def one_line(text: str) -> str:
    return terminal(" ".join(text.split()))


def markdown(text: object) -> str:
    """One line that opens no tag, link, image, heading, table cell or code fence."""
    line = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", one_line(str(text)))
    line = re.sub(r"\](?=[(\[:])", "&#93;", line).replace("|", "&#124;")
    return re.sub(r"^(?=[#>]|```|~~~)", r"\\", line)


def code(text: object) -> str:
    """An inline code span that `text` cannot close."""
    line = one_line(str(text))
    marks = _more_backticks(line, 1)
    return f"{marks} {line} {marks}" if "`" in line else f"`{line}`"


def block(text: str) -> str:
    marks = _more_backticks(text, 3)
    return f"{marks}text\n{terminal(text).rstrip()}\n{marks}"


def _more_backticks(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))
