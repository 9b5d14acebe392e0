"""Shortens a diff's very long lines. Only text that both sides have is left out, and each gap says so."""

import re
from os.path import commonprefix

_LONG_CHARS = 2_000
_KEPT_CHARS = 300
# The lines that a hunk removes at one place, and those that it adds there.
_REPLACEMENT = re.compile(r"(?m)((?:^[-\\].*\n)+)((?:^\+.*\n)*)")
_LONG_CONTEXT = re.compile(rf"(?m)^ .{{{_LONG_CHARS},}}")


def shortened(patch: bytes) -> str:
    # Bytes that are not UTF-8 must stay distinct until the sides have been compared.
    diff = patch.decode(errors="surrogateescape")
    diff = _REPLACEMENT.sub(_replacement, _LONG_CONTEXT.sub(lambda row: _unchanged(row[0]), diff))
    return diff.encode(errors="surrogateescape").decode(errors="replace")


def _replacement(found: re.Match[str]) -> str:
    removed, added = found[1].split("\n"), found[2].split("\n")
    for old, new in zip(_long(removed), _long(added), strict=False):
        before, after = _differing(removed[old][1:], added[new][1:])
        removed[old], added[new] = f"-{before}", f"+{after}"
    return "\n".join(removed) + "\n".join(added)


def _long(rows: list[str]) -> list[int]:
    return [index for index, row in enumerate(rows) if len(row) > _LONG_CHARS]


def _differing(old: str, new: str) -> tuple[str, str]:
    head = _shared_start(old, new)
    old, new = old[len(head) :], new[len(head) :]
    tail = _shared_start(old[::-1], new[::-1])[::-1]
    old, new = old.removesuffix(tail), new.removesuffix(tail)
    # With an edit near each end, what is shared lies between them.
    for place in _probes(len(old)):
        if (same := _find_near(new, old[place : place + _KEPT_CHARS], place)) >= 0:
            left, right = _differing(old[:place], new[:same]), _differing(old[place:], new[same:])
            old, new = left[0] + right[0], left[1] + right[1]
            break
    head, tail = _unchanged(head), _unchanged(tail)
    return head + old + tail, head + new + tail


def _probes(length: int) -> list[int]:
    """Where to look for shared text: in the middle, or around it if there is an edit there too."""
    if length > _LONG_CHARS:
        return [length * eighths // 8 for eighths in (4, 3, 5, 2, 6, 1)]
    return []


def _shared_start(one: str, other: str) -> str:
    return commonprefix([one, other])  # noqa: RUF071 - these are texts, not paths.


def _find_near(text: str, part: str, place: int) -> int:
    """Encoded data repeats itself, so the first occurrence may be the wrong one."""
    found = (text.find(part, place), text.rfind(part, 0, place + len(part)))
    return min((at for at in found if at >= 0), key=lambda at: abs(at - place), default=-1)


def _unchanged(text: str) -> str:
    if len(text) <= _LONG_CHARS:
        return text
    gap = f"[… {len(text) - 2 * _KEPT_CHARS:,} unchanged characters left out …]"
    return text[:_KEPT_CHARS] + gap + text[-_KEPT_CHARS:]
