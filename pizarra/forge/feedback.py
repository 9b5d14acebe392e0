"""What the agents are shown of a pull request's failed checks and reviews. All of it is others' text."""

from pizarra.forge.client import CommitCheck, Forge
from pizarra.forge.payloads import ForgeReview
from text import escape
from text.clipping import clip
from text.secrets import hide, redact, without_tokens

_LOGS_CHARS, _MAX_LOGS = 16_000, 8
_COMMENT_CHARS, _HUNK_LINES = 4000, 6
# An inbox file has a limit.
_ALL_CHARS = 150_000


def of_checks(forge: Forge, head: str, checks: tuple[CommitCheck, ...]) -> str:
    parts, room = [], _LOGS_CHARS // min(len(checks), _MAX_LOGS)
    for index, check in enumerate(checks):
        parts.append(f"Failed check: {_output(forge, escape.one_line(check.name), 200)}")
        if check.description:
            parts.append(_output(forge, check.description, _COMMENT_CHARS))
        if index < _MAX_LOGS and (log := forge.log_of(head, check)):
            parts.append(f"Its log:\n{_output(forge, log, room)}")
    return clip("\n\n".join(parts), _ALL_CHARS)


def of_review(forge: Forge, number: int, review: ForgeReview) -> str:
    parts = []
    if review.body:
        parts.append(f"Summary:\n{_words(review.body)}")
    for note in filter(review.is_author_of, forge.review_comments(number, review.id)):
        place = escape.one_line(note.path)
        if line := forge.line_of(note):
            place += f", line {line}"
        hunk = _words("\n".join(note.diff_hunk.splitlines()[-_HUNK_LINES:]))
        parts.append(f"Comment {note.id}, on {place}:\n{_words(note.body or '')}\nThe diff there:\n{hunk}")
    return clip("\n\n".join(parts), _ALL_CHARS)


def _output(forge: Forge, text: str, room: int) -> str:
    """CI holds secrets that this machine has never seen, so whatever looks like one is taken out."""
    return clip(redact(escape.terminal(hide(text, [forge.token]))), room)


def _words(text: str) -> str:
    return clip(without_tokens(escape.terminal(text)), _COMMENT_CHARS)
