"""Posts a review's findings on a pull request, leaving out those that it has posted there before."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import get_args

from agents.review import names
from agents.review.diff import read_diff
from pizarra.forge.client import Forge, LineComment
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import Writing
from pizarra.reports.review.markdown import prose
from schemas.base import Lang
from schemas.replies import Severity
from schemas.review import Finding, Review
from text import escape
from text.messages import message

_REVIEW_MARK = "<!-- pizarra review -->"
_POSTED = re.compile(r"(?m)^(.*) <!-- pizarra finding (\w+) (\w+) (critical|warning|info) -->")
# The share of words in common for two findings to be one, wherever in the file they are.
_SAME_WORDS = 0.8
# The same, for two that are on no line of the diff, and so have only their words to be told by.
_SAME_WORDS_OFF_LINE = 0.3
NO_LINE = "none"
# These keep a review within what a forge takes. The rest is posted by the next run.
_MAX_COMMENTS, _MAX_BODY_CHARS = 100, 50_000


@dataclass(frozen=True)
class Remark:
    """A finding as it is posted. `file` and `code` are hashes: a line's text outlasts its number."""

    text: str
    file: str
    code: str
    severity: str

    @property
    def marked(self) -> str:
        return f"{self.text} <!-- pizarra finding {self.file} {self.code} {self.severity} -->"


def post(forge: Forge, number: int, head: str, review: Review, diff: bytes, lang: Lang) -> int:
    """How many findings were new."""
    lines = _new_lines(diff)
    remarks = {issue: _remark(issue, lines, lang) for issue in review.issues}
    is_ours = _authorship(forge)
    reviews = [one for one in forge.reviews(number) if _REVIEW_MARK in (one.body or "") and is_ours(one)]
    earlier = []
    for writing in [*reviews, *forge.line_comments(number)]:
        posted = _POSTED.findall(writing.body or "")
        if posted and is_ours(writing):
            earlier += [Remark(*found) for found in posted]
    fresh = unsaid(remarks, earlier)
    if reviews and not fresh:
        # Gitea stores a review's comments first, as pending, and a kill may have come before the rest.
        is_pending = any(one.state == "PENDING" and is_ours(one) for one in forge.reviews(number))
        if not is_pending:
            return 0
    on_lines = [issue for issue in fresh if (issue.file, issue.line) in lines][:_MAX_COMMENTS]
    placed = [LineComment(issue.file or "", issue.line or 0, fresh[issue].marked) for issue in on_lines]
    others = {issue: remark for issue, remark in fresh.items() if issue not in on_lines}
    try:
        forge.post_review(number, head, _body(review, others, not reviews, lang), placed)
    except ForgeRefusal as refusal:
        # The forge's diff can differ from ours, and it refuses a whole review for one line outside its own.
        if refusal.status != 422 or not placed:
            raise
        forge.post_review(number, head, _body(review, fresh, not reviews, lang), [])
    return len(fresh)


def unsaid(remarks: dict[Finding, Remark], earlier: list[Remark]) -> dict[Finding, Remark]:
    """Each earlier remark stands for one finding at most, the likest: a model words it anew each time."""
    pairs = []
    for issue, new in remarks.items():
        for number, old in enumerate(earlier):
            if _may_repeat(new, old):
                pairs.append((_likeness(new, old), issue, number))
    fresh, used = dict(remarks), set()
    for _, issue, number in sorted(pairs, key=lambda pair: -pair[0]):
        if issue in fresh and number not in used:
            del fresh[issue]
            used.add(number)
    return fresh


def _may_repeat(new: Remark, old: Remark) -> bool:
    worst_first = get_args(Severity)
    is_no_worse = worst_first.index(new.severity) >= worst_first.index(old.severity)
    if new.file != old.file or not is_no_worse:
        return False
    if new.code == old.code == NO_LINE:
        return _shared(new, old) >= _SAME_WORDS_OFF_LINE
    return new.code == old.code or _shared(new, old) >= _SAME_WORDS


def _likeness(new: Remark, old: Remark) -> float:
    return _shared(new, old) + (new.code == old.code)


def _shared(new: Remark, old: Remark) -> float:
    first, second = (set(re.findall(r"\w+", one.text.partition(":** ")[2].casefold())) for one in (new, old))
    if not first | second:
        return 1
    return len(first & second) / len(first | second)


def _authorship(forge: Forge) -> Callable[[Writing], bool]:
    """A pull request's author must not be able to silence a finding by posting its mark."""

    @cache
    def is_trusted(login: str) -> bool:
        # An app's token may not ask who it is.
        with suppress(ForgeRefusal):
            if login.endswith("[bot]") or login == forge.login():
                return True
        with suppress(ForgeRefusal):
            return forge.may_write(login)
        return False

    return lambda writing: writing.user is not None and is_trusted(writing.user.login)


def _new_lines(diff: bytes) -> dict[tuple[str | None, int | None], str]:
    """The lines that the diff shows of each file's new version."""
    found: dict[tuple[str | None, int | None], str] = {}
    for file in read_diff(diff):
        for hunk in file.hunks:
            kept = (row[1:] for row in hunk.rows if not row.startswith(("-", "\\")))
            found |= {(file.path, at): names.readable(row) for at, row in enumerate(kept, hunk.new_start)}
    return found


def _remark(issue: Finding, lines: dict[tuple[str | None, int | None], str], lang: Lang) -> Remark:
    severity = message(f"severity.{issue.severity}", lang).capitalize()
    text = f"**{severity}:** {prose(issue.description)}"
    if issue.command:
        text += f" {message('review.reproduced_with', lang)} {escape.code(issue.command[:500])}"
    if "disputed" in issue.flags:
        text += f" ({message('review.disputed', lang)})"
    row = lines.get((issue.file, issue.line))
    code = NO_LINE if row is None else _digest(" ".join(row.split()))
    return Remark(text, _digest(issue.file or ""), code, issue.severity)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]


def _body(review: Review, listed: dict[Finding, Remark], is_first: bool, lang: Lang) -> str:
    """Only the first review has the summary, which would repeat the findings."""
    if not review.complete:
        blocks = [f"## {message('review.incomplete', lang)}", f"**{message('review.has_gaps', lang)}**"]
    elif review.issues:
        blocks = [f"## {message('review.title', lang)}"]
    else:
        blocks = [f"## {message('review.title', lang)}: {message('review.clean', lang)}"]
    if is_first:
        blocks.append(prose(review.summary))
    footer = " ".join([*review.notes, message("review.informs", lang)])
    blocks += ["\n".join(_rows(listed)), footer, _REVIEW_MARK]
    return "\n\n".join(filter(None, blocks))


def _rows(listed: dict[Finding, Remark]) -> Iterator[str]:
    room = _MAX_BODY_CHARS
    for issue, remark in listed.items():
        row = f"- {remark.marked}"
        if issue.file:
            place = f"{issue.file}:{issue.line}" if issue.line else issue.file
            row = f"- {escape.code(place[:300])} {remark.marked}"
        room -= len(row)
        if room < 0:
            return
        yield row
