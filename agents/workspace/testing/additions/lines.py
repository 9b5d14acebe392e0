"""The rules for files that no grammar reads: data, snapshots, and tests in other languages."""

import json
import re

_ENTRY = re.compile(r"^(?=exports\[`|# name: )", re.M)
_IMPORT = re.compile(r"\s*(import|using|use) [\w.\\]*\b(\w+);?$")
_OPENER = re.compile(
    r"\s*(@(Parameterized)?Test\b|\[(Fact|Theory|Test|TestMethod)\]|@test |TEST(_F)?\(|TEST_CASE\("
    r"|(it|test|describe|context)[ (]['\"]|(public )?(def|func|function|fun|void) test)"
)
_REACHING = re.compile(r"\b(only|focus)\b|/\*|\*/|\"\"\"|^\s*(=begin|#\s*(if|define|undef)|__END__)", re.M)


def rows_alteration(old: str, new: str, row: str) -> str | None:
    """`row` matches the start of a new row."""
    before, after = old.splitlines(), new.splitlines()
    for number, line in enumerate(before):
        if after[number : number + 1] != [line]:
            return f"old line {number + 1} is changed, moved or removed"
    added = [line for line in after[len(before) :] if line.strip()]
    if added and not re.match(row, added[0]):
        return f"line {len(before) + 1}: what is appended is not a new row"
    return None


def json_alteration(old: str, new: str) -> str | None:
    try:
        before, after = json.loads(old), json.loads(new)
    except (ValueError, RecursionError):
        return "it is changed, and is not JSON"
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        changed = [key for key in before if not _gains_rows(before[key], after[key], only_records=True)]
        return f"the value of {json.dumps(changed[0][:60])} is changed" if changed else None
    return None if _gains_rows(before, after, only_records=False) else "an old value is changed"


def _gains_rows(old: object, new: object, only_records: bool) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        are_records = all(isinstance(row, dict | list) for row in new)
        if are_records or not only_records:
            new = new[: len(old)]
    # As text, since Python holds 1 and true equal.
    return json.dumps(old) == json.dumps(new)


def snapshot_alteration(old: str, new: str) -> str | None:
    """A file of named snapshots may gain names."""
    before, after = ([entry.strip() for entry in _ENTRY.split(text)] for text in (old, new))
    titles = {re.split(r"`\] = |\n", entry)[0] for entry in after}
    if len(before) > 1 and set(before) <= set(after) and len(titles) == len(after):
        return None
    return "an old snapshot is changed"


def code_alteration(old: str, new: str) -> str | None:
    """Only imports of new names and whole new cases may be inserted."""
    before = [line.rstrip() for line in old.splitlines() if line.strip()]
    numbered = [(n, line.rstrip()) for n, line in enumerate(new.splitlines(), 1) if line.strip()]
    after = [line for _, line in numbered]
    start = 0
    for line in [*before, None]:
        try:
            end = len(after) if line is None else after.index(line, start)
        except ValueError:
            return f"`{str(line).strip()[:60]}` is changed or removed"
        if end > start and not _is_insertion_free(after, start, end, old):
            return f"line {numbered[start][0]}: what is added is not a whole new case"
        start = end + 1
    return None


def _is_insertion_free(lines: list[str], start: int, end: int, old: str) -> bool:
    imports = [_IMPORT.match(line) for line in lines[start:end]]
    if all(found and not re.search(rf"\b{found[2]}\b", old) for found in imports):
        return True
    # Cases begin alike, so the first lines of a new one may have been taken for the next one's.
    while not _OPENER.match(lines[start]) and start and lines[start - 1] == lines[end - 1]:
        start, end = start - 1, end - 1
    added, text = lines[start:end], "\n".join(lines[start:end])
    depth = _indent(added[0])
    outer = [line.strip() for line in added if _indent(line) <= depth]
    title = next((line for line in outer if not line.startswith(("@T", "@P", "["))), "")
    takes_annotation = start > 0 and re.match(r"\s*[@\[]", lines[start - 1])
    splits_a_case = end < len(lines) and _indent(lines[end]) > depth
    return bool(
        _OPENER.match(added[0])
        and re.fullmatch(r"end|\}\)?;?", outer[-1])
        and all(_indent(line) >= depth for line in added)
        and all(_OPENER.match(x) or re.match(r"end$|[{}]|(public )?(void|fun) ", x) for x in outer)
        and text.count("{") == text.count("}")
        and title not in old
        and not (takes_annotation or splits_a_case or _REACHING.search(text))
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
