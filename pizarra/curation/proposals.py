"""Makes proposals that are safe to show and to write, and tells which ones are still worth asking about."""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal

from agents.gates.prose import plain, word_set, words
from blackboard import memory
from schemas.curation import MAX_LINE_CHARS, Decision, Proposal
from text.escape import one_line
from text.secrets import has_secret, redact

_MAX_EVIDENCE = 5
_READ_CHARS = 20_000
_FILLER = word_set("a an the please always of el la los las un una de por favor siempre")
_NEGATION = word_set("no not never dont without nunca sin ni jamas")


def make(
    source: Literal["rule", "model"],
    evidence: Sequence[str],
    *,
    new: str = "",
    old: str = "",
    repo: Path | None = None,
    about: str = "",
) -> Proposal | None:
    """None if it holds a secret, or is no single line. `about` names a finding whose wording may vary."""
    new = memory.statement(one_line(new)).lstrip("# ")
    if new == old or max(len(new), len(old)) > MAX_LINE_CHARS or has_secret(new) or has_secret(old):
        return None
    # Claude Code loads the file that a bare `@path` names, and hides what follows `<!--`.
    new = re.sub(r"(?<![\w`])@[^\s`]+", r"`\g<0>`", new).replace("<!--", "&lt;!--").replace("```", "`")
    shown = tuple(quote(item, 240) for item in evidence[-_MAX_EVIDENCE:] if item.strip())
    key = sha256((about or f"{repo}\n{plain(old)}\n{plain(new)}").encode(errors="replace")).hexdigest()[:16]
    if not shown or len(new) > MAX_LINE_CHARS:
        return None
    return Proposal(key, source, str(repo) if repo else None, old, new, shown)


def quote(text: str, limit: int) -> str:
    """One line with no secret. Redacted before it is cut, since half a key is not recognised."""
    safe = one_line(redact(text[:_READ_CHARS]))
    return safe if len(safe) <= limit else safe[: limit - 1] + "…"


def alike(one: str, other: str) -> bool:
    """Nearly the same words in the same order, with the same numbers and negations."""
    first = [word for word in words(one) if word not in _FILLER]
    second = [word for word in words(other) if word not in _FILLER]
    differing = set(first) ^ set(second)
    if any(word in _NEGATION or not word.isalpha() for word in differing):
        return False
    shared = [word for word in first if word not in differing]
    if shared != [word for word in second if word not in differing]:
        return False
    return len(differing) * 4 <= len(shared)


def still_open(
    found: Iterable[Proposal | None], decided: Sequence[Decision], path: Path, text: str
) -> list[Proposal]:
    """Without repeats, those that were decided, and those that the memory `text` has made pointless."""
    settled = [d.proposal for d in decided if not d.accepted or d.memory == str(path)]
    kept: list[Proposal] = []
    for proposal in filter(None, found):
        repeated = any(_same(proposal, other) for other in (*settled, *kept))
        if not repeated and applied(proposal, text) is not None:
            kept.append(proposal)
    return kept


def applied(proposal: Proposal, text: str) -> str | None:
    """The memory with the proposal in it; None if that is said already, or the line to change is gone."""
    repo = Path(proposal.repo) if proposal.repo else None
    known = memory.applying(text, repo).splitlines()
    if not proposal.old and any(alike(proposal.new, memory.statement(line)) for line in known):
        return None
    return memory.edited(text, repo, proposal.old, proposal.new)


def _same(one: Proposal, other: Proposal) -> bool:
    overlap = one.repo == other.repo or None in (one.repo, other.repo)
    return one.key == other.key or (overlap and one.old == other.old and alike(one.new, other.new))
