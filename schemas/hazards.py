"""What in the user's repository stands between a task and a safe delivery."""

from typing import Literal

from schemas.base import Message

HazardKind = Literal[
    "repo_gone", "base_gone", "branch_taken", "base_dropped", "ignored", "filtered", "cancelled", "unapproved"
]


class Hazard(Message, frozen=True):
    """`names` are the paths, the branches or the commit concerned; for `repo_gone`, what git said.

    A base is `dropped` when the repository still holds it and none of the user's refs reaches it.
    `cancelled` names the tasks that this one was to come after. `unapproved` names the old tests that a step
    under its work altered, and that the step's family never came to ask about."""

    kind: HazardKind
    names: tuple[str, ...]

    @property
    def is_about_paths(self) -> bool:
        return self.kind in ("ignored", "filtered")

    @property
    def can_be_approved(self) -> bool:
        return self.is_about_paths or self.kind in ("base_dropped", "cancelled", "unapproved")
