"""The variables that the user grants to tests, and how their values are kept out of what is stored."""

import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from io import StringIO
from itertools import groupby
from pathlib import Path
from urllib.parse import quote, unquote

from dotenv import dotenv_values

from blackboard.home import expanded
from schemas.config import TestPolicy
from schemas.errors import PizarraError
from text.decoding import typed_text

_Span = tuple[int, int, str]

_SHORTEST, _SHORTEST_INSIDE_A_WORD = 4, 8
# Hiding NODE_ENV=test would mangle the name of every test, and protect nothing.
_ORDINARY = {
    *("true", "false", "none", "null", "test", "tests", "testing", "debug", "info", "warning", "error"),
    *("local", "localhost", "development", "staging", "production"),
}
_SECRET_NAME = r"pass|pwd|secret|token|key|credential|auth|sig"
# Each finds a password inside a longer value.
_PASSWORDS = (
    re.compile(r"://[^/:@\s]*:([^/\s]+)@"),
    re.compile(r"(?:^|://)[^/:@\s]*:(?!//)(\S+)@"),  # Also Go's `user:password@tcp(host)`.
    re.compile(r"://([^/:@\s]{16,}):?@"),  # A token in the user's place.
    re.compile(r"(?:^|:)\w+/([^/@\s]+)@"),  # Oracle's `user/password@host`.
    re.compile(rf"(?:{_SECRET_NAME})\w*\s*=\s*([^\s;&,'\"{{]+)", re.IGNORECASE),
    re.compile(r"(?:password|pwd)\s*=\s*([^;'\"{]+)", re.IGNORECASE),  # ODBC's runs to the semicolon.
    re.compile(
        rf"""(?:{_SECRET_NAME})\w*["']?\s*[=:]\s*(?:"((?:\\.|[^"\\])+)"|'((?:\\.|[^'\\])+)'|\{{([^}}"]+)\}})""",
        re.IGNORECASE,
    ),
)
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{16,}")
# What stands where a value was shortened, by a test runner or by us, or wrapped by pprint.
_CUT = re.compile(
    r"""(\.{3,}|…|\[\d+ chars\]| \[truncated\]\.{3}|\n\[[\d,]+ characters left out\]\n|['"]\n[-+E ]*b?['"])"""
)
_PIECE_CHARS, _PIECE_OF_WORDS_CHARS = 8, 16


def granted_variables(policy: TestPolicy, repo: Path) -> dict[str, str]:
    found = {}
    if policy.env_file:
        path = repo / policy.folder / expanded(policy.env_file)
        if not path.is_file():
            raise PizarraError(f"the env_file {path} does not exist")
        listed = dotenv_values(stream=StringIO(typed_text(path.read_bytes())), interpolate=False)
        found = {name: value for name, value in listed.items() if name.isidentifier() and value is not None}
    return found | {name: os.environ[name] for name in policy.env if name in os.environ}


def redact(text: str, variables: dict[str, str]) -> str:
    """`text` with `[NAME]` for each value, also where it was escaped, taken apart or cut short."""
    names, pieces = _sought(tuple(variables.items()))
    if not names:
        return text
    patterns = (
        re.escape(form) if len(form) >= _SHORTEST_INSIDE_A_WORD else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(names, key=len, reverse=True)
    )
    spans = [(*found.span(), names[found[0]]) for found in re.finditer("|".join(patterns), text)]
    spans += [*_beside_cuts(text, names), *_pieces_in(text, pieces)]
    shown, done = [], 0
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= done:
            shown += [text[done:start], f"[{name}]"]
        done = max(done, end)
    return "".join(shown) + text[done:]


@lru_cache(maxsize=64)
def _sought(variables: tuple[tuple[str, str], ...]) -> tuple[dict[str, str], dict[str, str]]:
    """The variable's name for each form of a value, and for each piece of a secret.

    A setting such as `shop.settings` has no pieces, or every mention of the shop would be hidden."""
    names: dict[str, str] = {}
    pieces: dict[str, str] = {}
    for name, value in variables:
        secrets = _passwords(value)
        names |= dict.fromkeys(_forms({value, *value.splitlines(), *secrets}), name)
        if (
            not secrets
            and re.search(_SECRET_NAME, name, re.IGNORECASE)
            and not re.match(r"[/~]|\w+://", value)
        ):
            secrets = {value}
        for form in _forms(secrets | set(_RANDOM.findall(value))):
            starts = range(len(form) - _PIECE_CHARS + 1)
            pieces |= dict.fromkeys((form[at : at + _PIECE_CHARS] for at in starts), name)
    return names, pieces


def _passwords(value: str) -> set[str]:
    found = {
        part for pattern in _PASSWORDS for one in pattern.finditer(value) for part in one.groups() if part
    }
    return found | set(map(unquote, found)) | {re.sub(r"\\(.)", r"\1", part) for part in found}


def _forms(parts: set[str]) -> set[str]:
    forms = set()
    for part in parts:
        if len(part.strip()) >= _SHORTEST and part.lower() not in _ORDINARY:
            raw = os.fsencode(part)
            forms |= {part, repr(part)[1:-1], repr(raw)[2:-1], json.dumps(part)[1:-1], quote(raw, safe="")}
    return forms


def _beside_cuts(text: str, names: dict[str, str]) -> Iterator[_Span]:
    """A value's start before a cut, its end after one, and its middle between two."""
    parts, start = _CUT.split(text), 0
    for number, part in enumerate(parts):
        end = start + len(part)
        after_cut, before_cut = number > 0, number < len(parts) - 1
        for form, name in names.items() if number % 2 == 0 and len(part) >= _SHORTEST else ():
            if after_cut and before_cut and part in form:
                yield start, end, name
            if before_cut and (size := _overlap(part, form)):
                yield end - size, end, name
            if after_cut and (size := _overlap(form, part)):
                yield start, start + size, name
        start = end


def _overlap(left: str, right: str) -> int:
    """The length of the longest end of `left` that `right` starts with; 0 if it is too short to matter."""
    at = left.find(right[:_SHORTEST], max(0, len(left) - len(right)))
    while at >= 0 and not right.startswith(left[at:]):
        at = left.find(right[:_SHORTEST], at + 1)
    return len(left) - at if at >= 0 else 0


def _pieces_in(text: str, pieces: dict[str, str]) -> Iterator[_Span]:
    """Stretches of a secret, however they came to be apart from the rest."""
    if not pieces:
        return
    letters = re.escape("".join(sorted(set("".join(pieces)))))
    for run in re.finditer(f"[{letters}]{{{_PIECE_CHARS},}}", text):
        starts = range(run.start(), run.end() - _PIECE_CHARS + 1)
        for name, group in groupby(starts, key=lambda at: pieces.get(text[at : at + _PIECE_CHARS])):
            if name is None:
                continue
            found = list(group)
            start, end = found[0], found[-1] + _PIECE_CHARS
            # With SECRET_KEY=only_for_testing, `test_for_testing` must keep its name.
            if end - start >= _PIECE_OF_WORDS_CHARS or not re.fullmatch(r"[A-Z]?[a-z_ .-]+", text[start:end]):
                yield start, end, name
