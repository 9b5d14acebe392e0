"""Finds the delivery that a follow-up would leave out."""

from pizarra.tasks.listing import Listing
from pizarra.tasks.record import TaskRecord


def later_work(listing: Listing, task: TaskRecord) -> str | None:
    """The latest task that goes on from the work of `task`, unless its branch was thrown away."""
    delivered = task.state.delivered
    if not delivered:
        return None
    merge = listing.merges.get(delivered.branch)
    if merge and merge.by:
        return merge.by
    latest, commits = task.id, {delivered.commit: task.id}
    for card in sorted(listing.cards.values(), key=lambda card: card.updated_at):
        is_step = card.head and not card.is_part
        if not card.delivery or is_step or commits.keys().isdisjoint(card.holds):
            continue
        # Once a branch is merged, any new task may hold its commit. Only its revisions go on from it.
        is_revision = card.parent in commits.values() and card.delivery.branch in listing.merges
        if delivered.patch or is_revision:
            latest = commits[card.delivery.commit] = card.id
    return None if latest == task.id else latest
