"""Lays a family out in waves: each task lies below all that it follows, and those of one wave run together.

Lines between 50 tasks would fit no screen, so each row names what it follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from schemas.trail import Part


@dataclass(frozen=True)
class GraphNode:
    """`name` is short, and `follows` holds such names. `rail` is what a row of text starts with."""

    part: Part
    name: str
    follows: tuple[str, ...]
    wave: int
    rail: str


def lay_out(rounds: Iterable[Sequence[Part]], *, is_chain: bool = False) -> list[GraphNode]:
    """Each round of parts starts from all the work of the rounds before. A split's parts are a chain."""
    waves: dict[str, int] = {}
    names: dict[str, str] = {}
    parts: list[Part] = []
    for own in rounds:
        done = max(waves.values(), default=0)
        for part in own:
            parts.append(part)
            names[part.id] = part.name or str(len(parts))
            waves[part.id] = len(parts) if is_chain else done + 1
        # A plan may list a step before one that it follows.
        while _push_down(own, waves):
            pass
    last = max(waves.values(), default=0)
    nodes = []
    for wave in range(1, last + 1):
        together = [part for part in parts if waves[part.id] == wave]
        for index, part in enumerate(together):
            follows = () if is_chain else tuple(names[one] for one in part.after if one in names)
            number = "" if index else str(wave)
            rail = f"{number:>{len(str(last))}} {_branch(index, len(together))}"
            nodes.append(GraphNode(part, names[part.id], follows, wave, rail))
    return nodes


def _push_down(parts: Sequence[Part], waves: dict[str, int]) -> bool:
    """Whether any part moved. None goes lower than there are parts, so even a cycle comes to rest."""
    has_moved = False
    for part in parts:
        lowest = max((waves.get(one, 0) for one in part.after), default=0)
        if waves[part.id] <= lowest < len(waves):
            waves[part.id], has_moved = lowest + 1, True
    return has_moved


def _branch(index: int, count: int) -> str:
    if count == 1:
        return "─"
    if index == 0:
        return "┬"
    return "└" if index == count - 1 else "├"
