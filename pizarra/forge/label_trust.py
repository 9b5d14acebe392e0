"""What a label vouches for: an issue's text as it was when the label was applied."""

from pizarra.forge.client import Forge
from pizarra.forge.errors import ForgeRefusal
from pizarra.forge.payloads import Account, ForgeIssue, IssueEvent


def is_writer(forge: Forge, account: Account | None) -> bool:
    """No, where the forge will not say."""
    try:
        return account is not None and forge.may_write(account.login)
    except ForgeRefusal:
        return False


def since_label(forge: Forge, number: int, label: str) -> list[IssueEvent]:
    """The last labelling and what followed it; nothing if the forge does not tell."""
    try:
        events = list(forge.events(number))
    except ForgeRefusal:
        return []
    for at in reversed(range(len(events))):
        if events[at].adds_label(label):
            return events[at:]
    return []


def may_be_edited(forge: Forge, issue: ForgeIssue, events: list[IssueEvent]) -> bool:
    """By someone who may not write, since the first of `events`. Read `issue` before them."""
    if any(event.is_renaming and not is_writer(forge, event.actor or event.user) for event in events):
        return True
    labelled_at = events[0].created_at if events else issue.created_at
    edits = forge.body_edits(issue) if events else None
    if labelled_at is None or edits is None:
        return bool(labelled_at and issue.updated_at and issue.updated_at > labelled_at)
    # Times are in whole seconds, so an edit in the label's own second may have come after it.
    return any(edit.at >= labelled_at and not is_writer(forge, edit.editor) for edit in edits)
