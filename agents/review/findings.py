"""What code, and no model, decides about findings: where they lie, which repeat, and which must be kept."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from schemas.replies import Issue, MergedIssue, Severity
from schemas.review import ChangedFile, Finding, Flag, Outline, PanelIssue

_NEAR_LINES = 3
# Shares of words in common: to be taken for one finding, and to be taken for a rewording.
_SAME, _ALIKE = 0.8, 0.4


class Places:
    """The files and lines that a change shows."""

    def __init__(self, outline: Outline) -> None:
        self._files: dict[str, list[ChangedFile]] = defaultdict(list)
        for file in outline.files:
            self._files[_composed(file.path)].append(file)
        for file in outline.files:
            self._files.setdefault(_composed(file.old_path), [file])

    def check(self, issue: Issue | MergedIssue, found_by: tuple[str, ...]) -> Finding:
        name = _composed(issue.file or "")
        spellings = (name, name.strip(), re.sub(r"^(\./|[ab]/|/)", "", name))
        files = next((self._files[spelling] for spelling in spellings if spelling in self._files), [])
        hunks = [hunk for file in files for hunk in file.hunks]
        # A rename or a new mode has no lines, so the file is the whole place.
        line = issue.line if hunks or not files else None
        exists = files and (line is None or any(hunk.first <= line <= hunk.last for hunk in hunks))
        path = issue.file or None
        if files:
            path = files[0].path
        flags: tuple[Flag, ...] = () if exists else ("unconfirmed",)
        return Finding(issue.description.strip(), issue.severity, path, line, found_by, flags)


def gather(places: Places, verdicts: Iterable[tuple[str, Sequence[PanelIssue]]]) -> list[Finding]:
    """The reviewers' findings, in the order in which the synthesis is shown them."""
    said = ((role, issue) for role, issues in verdicts for issue in issues)
    return merged(_reproduced_by(places.check(issue, (role,)), issue.command) for role, issue in said)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The reproduced first, and then the worst.

    Those that say the same of the same line become one, with the higher severity."""
    at_place: dict[tuple[str | None, int | None], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=_rank):
        here = at_place[finding.file, finding.line]
        twin = next((n for n, other in enumerate(here) if _likeness(finding, other) >= _SAME), None)
        if twin is None:
            here.append(finding)
        else:
            both = replace(here[twin], found_by=_finders([here[twin], finding]))
            here[twin] = _reproduced_by(both, finding.command)
    distinct = [finding for here in at_place.values() for finding in here]
    return sorted(distinct, key=lambda finding: (not finding.command, _rank(finding)))


def reconcile(
    places: Places, found: list[Finding], shown: int, issues: Sequence[MergedIssue]
) -> tuple[list[Finding], int]:
    """The synthesis's issues, with what it may not drop put back; and how many findings it did drop.

    It was shown the first `shown` of `found`; the others stand as they are."""
    kept, covered, upheld, carried = [], set(), set(), set()
    for issue in issues:
        finding = places.check(issue, ())
        sources = _sources(finding, issue.sources or (), found[:shown])
        covered |= sources
        originals = [found[number] for number in sources]
        if issue.severity == "critical":
            # Moving a finding to a place that does not exist would hide it as well.
            upheld |= {n for n in sources if _is_astray(found[n]) or not _is_astray(finding)}
        elif any(o.severity == "critical" and o.line == finding.line for o in originals):
            continue  # The critical one comes back in its stead.
        for number in _retold(finding, sources, issue.sources or (), found):
            finding = _reproduced_by(finding, found[number].command)
            carried.add(number)
        kept.append(replace(finding, found_by=_finders(originals) or ("synthesis",)))
    dropped = 0
    for number, finding in enumerate(found[:shown]):
        if (finding.severity == "critical" and number not in upheld) or (
            finding.command and number not in covered
        ):
            kept.append(replace(finding, flags=(*finding.flags, "disputed")))
        elif finding.command and number not in carried:
            kept.append(finding)
        elif number not in covered:
            dropped += 1
    return merged([*kept, *found[shown:]]), dropped


def _sources(issue: Finding, cited: Sequence[int], found: list[Finding]) -> set[int]:
    """The findings that `issue` stands for: those it cites, or else each reviewer's closest at its place."""
    in_file = {number: finding for number, finding in enumerate(found) if finding.file == issue.file}
    if named := {number - 1 for number in cited} & in_file.keys():
        return named
    near = [number for number, finding in in_file.items() if _is_near(issue, finding)]
    near.sort(key=lambda number: (_likeness(issue, found[number]), -number))
    return set({role: number for number in near for role in found[number].found_by}.values())


def _retold(issue: Finding, sources: set[int], cited: Sequence[int], found: list[Finding]) -> list[int]:
    """The sources whose proof `issue` may claim. Another fault on the same line does not share it."""
    closest = max(sources, key=lambda n: (_likeness(issue, found[n]), -n), default=None)
    return [number for number in sorted(sources) if number + 1 in cited or number == closest]


def _reproduced_by(finding: Finding, command: str | None) -> Finding:
    if finding.command or not command:
        return finding
    return replace(finding, command=command, flags=("reproduced", *finding.flags))


def _is_astray(finding: Finding) -> bool:
    return "unconfirmed" in finding.flags


def _is_near(one: Finding, other: Finding) -> bool:
    if one.line is not None and one.line == other.line:
        return True
    if one.line is not None and other.line is not None and abs(one.line - other.line) > _NEAR_LINES:
        return False
    return _likeness(one, other) >= _ALIKE


def _likeness(one: Finding, other: Finding) -> float:
    first, second = (set(re.findall(r"\w+", finding.description.casefold())) for finding in (one, other))
    if first or second:
        return len(first & second) / len(first | second)
    return 1


def _finders(findings: list[Finding]) -> tuple[str, ...]:
    return tuple(sorted({role for finding in findings for role in finding.found_by}))


def _rank(finding: Finding) -> tuple[int, bool, str, int]:
    severity = get_args(Severity).index(finding.severity)
    return severity, _is_astray(finding), finding.file or "", finding.line or 0


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)
