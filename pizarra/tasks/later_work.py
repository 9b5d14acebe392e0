"""Finds the delivery that a follow-up would leave out."""

from pizarra.tasks.listing import Listing
from pizarra.tasks.record import TaskRecord


def later_work(listing: Listing, task: TaskRecord) -> str | None:
    """The latest task whose work holds that of `task`, and is still to be taken."""
    delivered = task.state.delivered
    if not delivered:
        return None
    if not delivered.patch:
        merge = listing.merges.get(delivered.branch)
        return merge.by if merge else None
    # A patch has no branch whose fate could be looked up.
    latest, commits = None, {delivered.commit}
    for card in sorted(listing.cards.values(), key=lambda card: card.updated_at):
        if card.delivery and card.id != task.id and commits.intersection(card.holds):
            latest = card.id
            commits.add(card.delivery.commit)
    return latest
