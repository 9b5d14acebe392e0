"""A review as a pull-request comment."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import get_args

from pizarra.reports.review.wording import words
from schemas.base import Lang
from schemas.replies import Severity
from schemas.review import Finding, NotReviewed, Review
from text import escape

# Characters for each list. Together they stay under GitHub's limit of 65,536 for a comment.
_FINDINGS, _UNCONFIRMED, _GAPS = 28_000, 8_000, 14_000
_TEXT_CHARS, _PATH_CHARS = 1_500, 300
# Code spans; and what a forge would turn into a link, or a notification to someone.
_AS_CODE = re.compile(r"`([^`]+)`|((?:(?:https?|ftp)://|www\.|@|#(?=\d))[^\s`]*[^\s`.,;:)])", re.I)
_MARKUP = re.compile(r"[\\`*\[\]~$|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")


def markdown(review: Review, lang: Lang) -> str:
    placed = [_finding(issue, lang) for issue in review.issues if not _is_set_apart(issue)]
    unplaced = [_finding(issue, lang) for issue in review.issues if _is_set_apart(issue)]
    blocks = [f"## {_headline(review, lang)}"]
    blocks += [] if review.complete else [f"**{words('has_gaps', lang)}**"]
    blocks += [prose(review.summary)]
    if placed:
        blocks += [f"### {words('findings', lang)}", _listed(placed, _FINDINGS, lang)]
    if unplaced:
        blocks += [f"### {words('unconfirmed', lang)}", words("unconfirmed_means", lang)]
        blocks += [_listed(unplaced, _UNCONFIRMED, lang)]
    if review.not_reviewed:
        blocks += [f"### {words('not_reviewed', lang)}", _listed(_gaps(review, lang), _GAPS, lang)]
    if review.reviewed or review.issues or not review.complete:
        footer = [words("files", lang).format(len(review.reviewed))]
        footer += [words("left_out", lang).format(review.left_out)] if review.left_out else []
        blocks += ["---", " ".join([*footer, *review.notes, words("informs", lang)])]
    return "\n\n".join(filter(None, blocks)) + "\n"


def prose(text: str) -> str:
    """One line in which code spans are the only markup."""
    text = _cut(escape.one_line(text), _TEXT_CHARS)
    shown, end = "", 0
    for found in _AS_CODE.finditer(text):
        # Two spans that touched would read as one with other ends.
        shown += _plain(text[end : found.start()]) or " " * bool(end)
        shown += f"`{found[1] or found[2]}`"
        end = found.end()
    return re.sub(r"^(\d*)([#>+=.)-])", r"\1\\\2", shown + _plain(text[end:]))


def _plain(text: str) -> str:
    escaped = _MARKUP.sub(lambda mark: "&#96;" if mark[0] == "`" else f"\\{mark[0]}", text)
    return escaped.replace("<", "&lt;")


def _headline(review: Review, lang: Lang) -> str:
    counts = Counter(sorted((issue.severity for issue in review.issues), key=get_args(Severity).index))
    tally = ", ".join(f"{count} {words(severity, lang)}" for severity, count in counts.items())
    if not review.complete:
        return words("incomplete", lang) + (f": {tally}" if tally else "")
    return f"{words('review', lang)}: {tally or words('clean' if review.reviewed else 'nothing', lang)}"


def _finding(issue: Finding, lang: Lang) -> str:
    line = "" if issue.line is None else f":{issue.line}"[:12]
    place = f" {escape.code(_cut(issue.file, _PATH_CHARS) + line)}" if issue.file else ""
    label, remarks, proof = words(issue.severity, lang).capitalize(), [", ".join(issue.found_by)], ""
    if issue.command:
        label += f", {words('reproduced', lang)}"
        remarks += [words("outside", lang)] if "unconfirmed" in issue.flags else []
        # Every line is indented, the empty ones too, so that none can end the list's item.
        proof = "\n  ".join(["", *escape.block(_cut(issue.command, _TEXT_CHARS)).split("\n")])
    remarks += [words("disputed", lang)] if "disputed" in issue.flags else []
    return f"**{label}**{place} ({'; '.join(remarks)}): {prose(issue.description)}{proof}"


def _is_set_apart(issue: Finding) -> bool:
    """A fault that was reproduced is real wherever it lies, as in a caller that the change breaks."""
    return "unconfirmed" in issue.flags and not issue.command


def _gaps(review: Review, lang: Lang) -> Iterator[str]:
    """A row for each cause and dozen files, so that one failure is not told once for every file."""
    places: dict[str, list[str]] = {}
    for gap in review.not_reviewed:
        cause = f"{gap.role}, {words(gap.reason, lang)} ({prose(gap.detail)})" if gap.role else gap.detail
        places.setdefault(cause, []).extend([_place(gap)] if gap.file else [])
    for cause, names in places.items():
        for start in range(0, len(names) or 1, 12):
            yield ": ".join(filter(None, (cause, ", ".join(names[start : start + 12]))))


def _place(gap: NotReviewed) -> str:
    lines = f":{gap.lines.first}-{gap.lines.last}" if gap.lines else ""
    return escape.code(_cut(gap.file or "", _PATH_CHARS) + lines)


def _listed(rows: Iterable[str], room: int, lang: Lang) -> str:
    shown = []
    for row in rows:
        if (room := room - len(row) - 3) < 0:
            shown.append(words("more", lang))
            break
        shown.append(row)
    return "\n".join(f"- {row}" for row in shown)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
