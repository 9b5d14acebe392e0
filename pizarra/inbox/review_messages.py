"""What the author of a change under review says about it."""

import re
from email import message_from_string, policy
from pathlib import Path
from textwrap import dedent

from schemas import codec
from text.clipping import clip
from text.secrets import without_tokens
from workspace.git.command import git, records

_MAX_COMMITS, _MESSAGE_CHARS = 50, 4_000
_MAIL_START = re.compile(r"(?m)^From [0-9a-f]{40,64} .*\n")
_MAIL_END = re.compile(r"(?m)^(---$|diff --git )")
_LOGGED = re.compile(r"(?m)^commit [0-9a-f]{7,64}\b.*\n(?:\w+: .*\n)+\n((?: {4}.*\n|\n)+)")


def commit_messages(repo: Path, base: str, head: str | None, diff: bytes) -> str:
    """Those of the range, oldest first; or those that `git format-patch` or `git show` put in the diff."""
    found = _in_range(repo, base, head) if head else _in_text(diff.decode(errors="replace"))
    kept = [clip(without_tokens(message.strip()), _MESSAGE_CHARS) for message in found if message.strip()]
    return "\n\n---\n\n".join(kept)


def _in_range(repo: Path, base: str, head: str) -> list[str]:
    # A first commit is its own base.
    commits = ("--no-walk", head) if base == head else (f"--max-count={_MAX_COMMITS}", f"{base}..{head}")
    options = ("-z", "--reverse", "--no-show-signature", "--no-notes", "--encoding=UTF-8", "--format=%B")
    return records(git(repo, "log", *options, *commits, "--"))


def _in_text(text: str) -> list[str]:
    text = text.replace("\r\n", "\n")
    if mails := _MAIL_START.split(text)[1:]:
        return [_in_mail(mail) for mail in mails[-_MAX_COMMITS:]]
    return [dedent(message) for message in _LOGGED.findall(text)[:_MAX_COMMITS]]


def _in_mail(mail: str) -> str:
    headers, _, body = _MAIL_END.split(mail, maxsplit=1)[0].partition("\n\n")
    subject = message_from_string(headers[:_MESSAGE_CHARS], policy=policy.default).get("Subject", "")
    return f"{codec.encodable(str(subject))}\n\n{body}"
