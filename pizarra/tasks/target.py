"""Which of the user's branches a task's work is meant for."""

from dataclasses import dataclass

from pizarra.tasks.card import Card
from workspace.git.branches import LOCAL, REMOTE, Branch


@dataclass(frozen=True)
class Target:
    """`branches` are the target and its copies on the remote, or here. Work may land on any of them.

    Unless `is_own`, one of them is not the branch that the task started from, and may have had the same
    change before there was any task."""

    branches: tuple[Branch, ...]
    is_own: bool

    @property
    def name(self) -> str:
        return self.branches[0].name if self.branches else ""

    @property
    def heads(self) -> tuple[str, ...]:
        return tuple(branch.tip for branch in self.branches)


def named_target(card: Card, cards: dict[str, Card], branches: dict[str, Branch]) -> str | None:
    """The branch that the task started from or, if that was other work, the one that this work did."""
    seen = {card.id}
    while True:
        if card.target and "/pizarra/" not in card.target:
            return card.target
        if branch := _users(branches, card.onto):
            return branch.ref
        earlier = card.comes_from or ""
        if earlier not in cards or earlier in seen:
            return None
        seen.add(earlier)
        card = cards[earlier]


def find_target(
    branches: dict[str, Branch], named: str | None, configured: str | None, remote: str | None = None
) -> Target:
    """A task with no branch, or whose branch is gone, goes to the `base` setting, or else the usual ones.

    `remote` is the setting of that name: work that is pushed to a fork lands there."""
    if own := _users(branches, named):
        chosen = [own]
    elif standing := _users(branches, configured):
        chosen = [standing]
    else:
        chosen = _usual(branches)
    refs = [ref for branch in chosen for ref in _copies(branches, branch.ref)]
    upstreams = [branch.upstream for branch in chosen if branch.upstream and branch.upstream not in refs]
    if named and not own:
        refs += _copies(branches, named)
    if remote:
        refs += [f"{REMOTE}{remote}/{ref.removeprefix(LOCAL)}" for ref in refs if ref.startswith(LOCAL)]
    found = (_users(branches, ref) for ref in dict.fromkeys(refs + upstreams))
    # A local branch may be ahead of the remote one that the task named.
    is_own = own is not None and own.ref.startswith(LOCAL) and not upstreams
    return Target(tuple(filter(None, found)), is_own)


def _usual(branches: dict[str, Branch]) -> list[Branch]:
    """The branch that is checked out, and the main one."""
    local = [b for b in branches.values() if b.ref.startswith(LOCAL) and _users(branches, b.ref)]
    found = [branch for branch in local if branch.is_current]
    remote = _users(branches, "origin/HEAD")
    names = ["main", "master"]
    if remote:
        names = [remote.name.partition("/")[2], *names, remote.ref]
    for name in names:
        if main := _users(branches, name):
            return [*found, main]
    return found or local[:1]


def _copies(branches: dict[str, Branch], ref: str) -> list[str]:
    """`ref`, and the branch of the same name on the other side of a push."""
    if ref.startswith(REMOTE):
        return [ref, LOCAL + ref.removeprefix(REMOTE).partition("/")[2]]
    name = ref.removeprefix(LOCAL)
    found = [ref, f"{REMOTE}origin/{name}"]
    if ref in branches and branches[ref].upstream.endswith(f"/{name}"):
        found.append(branches[ref].upstream)
    return found


def _users(branches: dict[str, Branch], name: str | None) -> Branch | None:
    """The branch of that name, unless it is a delivery."""
    if not name:
        return None
    for ref in (name, LOCAL + name, REMOTE + name):
        if (branch := branches.get(ref)) and "/pizarra/" not in branch.ref:
            return branches.get(branch.points_to, branch)
    return None
