"""Shows parts of a file to a model, and says what is left out."""

from collections import Counter, defaultdict
from difflib import get_close_matches

LINE_CHARS = 2_000
_NEAREST_LINES = 40
_COMPARED_CHARS = 200


def numbered(index: int, line: str, limit: int = LINE_CHARS) -> str:
    if len(line) > limit:
        line = f"{line[: limit // 2]}{_gap(len(line) - limit)}{line[-limit // 2 :]}"
    return f"{index + 1}\t{line}"


def around(line: str, column: int, limit: int) -> str:
    start = max(0, min(column - limit // 3, len(line) - limit))
    return _gap(start) + line[start : start + limit] + _gap(len(line) - start - limit)


def some(names: list[str], limit: int = 30) -> str:
    listed = ", ".join(names[:limit])
    if len(names) > limit:
        listed += f" and {len(names) - limit:,} more"
    return listed


def nearest(lines: list[str], wanted: list[str]) -> str:
    """The numbered lines that are most like `wanted`, or nothing if none are."""
    places = defaultdict(list)
    for index, line in enumerate(lines):
        places[_key(line)].append(index)
    keys = [_key(line) for line in wanted[:_NEAREST_LINES]]
    if not any(key and key in places for key in keys):
        longest = max(keys, key=len)
        for close in get_close_matches(longest, list(places)[:20_000], n=1, cutoff=0.5):
            keys[keys.index(longest)] = close
    # Each line votes for where the passage starts, and a rare line counts for more.
    votes: Counter[int] = Counter()
    for offset, key in enumerate(keys):
        for index in places[key] if key else ():
            votes[max(index - offset, 0)] += 1 + 1000 * len(key) // len(places[key])
    if not votes:
        return ""
    [(start, _)] = votes.most_common(1)
    shown = range(max(start - 1, 0), min(start + len(keys) + 1, len(lines)))
    return "\n".join(numbered(index, lines[index], 400) for index in shown)


def _key(line: str) -> str:
    return "".join(line[:_COMPARED_CHARS].split())


def _gap(count: int) -> str:
    if count > 0:
        return f"[… {count:,} characters left out …]"
    return ""
