"""Fills in the decisions that the first release did not store, as that release made them.

These rules are frozen: a change here would change what an old trail means.
"""

import re

from msgspec.structs import replace

from schemas.gates import Question
from schemas.outcomes import Reflected
from schemas.trail import Answered, Event, KindName, Submitted

_YES = {"yes", "y", "ok", "approve", "approved", "sí", "si", "s", "vale", "apruebo", "aprobado", "adelante"}


def decided(event: Event) -> Event:
    if isinstance(event, Answered) and event.approved is None:
        return replace(event, approved=event.text.strip(" \n.!¡").lower() in _YES)
    if isinstance(event, Reflected) and not event.asks:
        return replace(event, asks=tuple(map(_question, event.questions)))
    return event


def kind_name(submitted: Submitted) -> KindName:
    if submitted.review:
        return "review"
    if submitted.whole_request:
        return "part"
    return "revision" if submitted.parent else "change"


def _question(line: str) -> Question:
    text, _, choices = line.partition(" (1) ")
    return Question(text, tuple(re.split(r" \(\d\) ", choices)) if choices else ())
