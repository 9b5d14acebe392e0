"""A review as a pull-request comment."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import get_args

from schemas.base import Lang
from schemas.replies import Severity
from schemas.review import Finding, NotReviewed, Review
from text import escape
from text.messages import message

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
    if not review.complete:
        blocks.append(f"**{message('review.has_gaps', lang)}**")
    blocks.append(prose(review.summary))
    if placed:
        blocks.append(f"### {message('review.findings', lang)}")
        blocks.append(_listed(placed, _FINDINGS, lang))
    if unplaced:
        blocks.append(f"### {message('review.unconfirmed', lang)}")
        blocks.append(message("review.unconfirmed_means", lang))
        blocks.append(_listed(unplaced, _UNCONFIRMED, lang))
    if review.not_reviewed:
        blocks.append(f"### {message('review.not_reviewed', lang)}")
        blocks.append(_listed(_gaps(review, lang), _GAPS, lang))
    if review.reviewed or review.issues or not review.complete:
        footer = [message("review.files", lang, count=len(review.reviewed))]
        if review.left_out:
            footer.append(message("review.left_out", lang, count=review.left_out))
        blocks += ["---", " ".join([*footer, *review.notes, message("review.informs", lang)])]
    return "\n\n".join(filter(None, blocks)) + "\n"


def prose(text: str) -> str:
    """One line in which code spans are the only markup."""
    text = _cut(escape.one_line(text), _TEXT_CHARS)
    shown, end = "", 0
    for found in _AS_CODE.finditer(text):
        if end and found.start() == end:
            shown += " "  # Two spans that touched would read as one with other ends.
        shown += _plain(text[end : found.start()])
        shown += f"`{found[1] or found[2]}`"
        end = found.end()
    return re.sub(r"^(\d*)([#>+=.)-])", r"\1\\\2", shown + _plain(text[end:]))


def _plain(text: str) -> str:
    escaped = _MARKUP.sub(lambda mark: "&#96;" if mark[0] == "`" else f"\\{mark[0]}", text)
    return escaped.replace("<", "&lt;")


def _headline(review: Review, lang: Lang) -> str:
    counts = Counter(issue.severity for issue in review.issues)
    tally = []
    for severity in get_args(Severity):
        if counts[severity]:
            tally.append(f"{counts[severity]} {message(f'severity.{severity}', lang)}")
    title = message("review.title" if review.complete else "review.incomplete", lang)
    if tally:
        return f"{title}: {', '.join(tally)}"
    if not review.complete:
        return title
    if review.reviewed:
        return f"{title}: {message('review.clean', lang)}"
    return f"{title}: {message('review.nothing', lang)}"


def _finding(issue: Finding, lang: Lang) -> str:
    label = message(f"severity.{issue.severity}", lang).capitalize()
    remarks = [", ".join(issue.found_by)]
    place = proof = ""
    if issue.file:
        line = "" if issue.line is None else f":{issue.line}"[:12]
        place = f" {escape.code(_cut(issue.file, _PATH_CHARS) + line)}"
    if issue.command:
        label += f", {message('review.reproduced', lang)}"
        if "unconfirmed" in issue.flags:
            remarks.append(message("review.outside", lang))
        # Every line is indented, the empty ones too, so that none can end the list's item.
        proof = "\n  ".join(["", *escape.block(_cut(issue.command, _TEXT_CHARS)).split("\n")])
    if "disputed" in issue.flags:
        remarks.append(message("review.disputed", lang))
    return f"**{label}**{place} ({'; '.join(remarks)}): {prose(issue.description)}{proof}"


def _is_set_apart(issue: Finding) -> bool:
    """A fault that was reproduced is real wherever it lies, as in a caller that the change breaks."""
    return "unconfirmed" in issue.flags and not issue.command


def _gaps(review: Review, lang: Lang) -> Iterator[str]:
    """A row for each cause and dozen files, so that one failure is not told once for every file."""
    places: dict[str, list[str]] = {}
    for gap in review.not_reviewed:
        cause = gap.detail
        if gap.role:
            cause = f"{gap.role}, {message(f'gap.{gap.reason}', lang)} ({prose(gap.detail)})"
        names = places.setdefault(cause, [])
        if gap.file:
            names.append(_place(gap))
    for cause, names in places.items():
        for start in range(0, len(names) or 1, 12):
            yield ": ".join(filter(None, (cause, ", ".join(names[start : start + 12]))))


def _place(gap: NotReviewed) -> str:
    lines = f":{gap.lines.first}-{gap.lines.last}" if gap.lines else ""
    return escape.code(_cut(gap.file or "", _PATH_CHARS) + lines)


def _listed(rows: Iterable[str], room: int, lang: Lang) -> str:
    shown = []
    for row in rows:
        room -= len(row) + 3
        if room < 0:
            shown.append(message("review.more", lang))
            break
        shown.append(row)
    return "\n".join(f"- {row}" for row in shown)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
