"""Words the note that the planner inherits: how sure the gates are, and what stays open."""

from collections.abc import Sequence

from msgspec.structs import asdict

from schemas.base import Lang
from schemas.gates import Dimensions, Smell
from text.messages import message

UNJUDGED = "Not judged: the gates read Spanish and English only. Ask if the request is unclear."


def note(lang: Lang, dimensions: Dimensions, smells: Sequence[Smell], passes: bool, missing: str) -> str:
    names: Sequence[str] = smells
    if not smells and not passes:
        grades = asdict(dimensions)
        names = sorted((name for name in grades if grades[name] < 4), key=grades.__getitem__)[:2]
    doubts = [message(f"doubt.{name}", lang) for name in names]
    if missing:
        doubts.insert(0, message("confidence.missing_file", lang, file=missing))
    if not doubts:
        return message("confidence.clear", lang)
    return message("confidence.open", lang, doubts="; ".join(doubts))
