"""The seven smells in a person's words. It imports nothing heavy, because the hook reads it."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from schemas.gates import Smell


class Described(NamedTuple):
    """Each pair is English, then Spanish. `topic` is the gates' name for the question that settles it."""

    topic: str
    cue: tuple[str, str]
    missing: tuple[str, str]


SMELLS: "dict[Smell, Described]" = {
    "magic_words": Described(
        "criterion", ("automatically", "automáticamente"), ("the deciding rule", "la regla que decide")
    ),
    "scope_creep": Described(
        "first",
        ("while you're at it", "ya que estás"),
        ("the order of the changes", "el orden de los cambios"),
    ),
    "implicit_context": Described(
        "reference", ("like before", "como antes"), ("the reference", "la referencia")
    ),
    "vague_improvement": Described(
        "goal", ("improve", "mejora"), ("a measurable goal", "un objetivo medible")
    ),
    "whole_system": Described(
        "start", ("the whole app", "toda la app"), ("where to begin", "el punto de partida")
    ),
    "bug_without_repro": Described(
        "steps",
        ("doesn't work", "no funciona"),
        ("the steps, and the expected and actual result", "los pasos, lo esperado y lo que ocurre"),
    ),
    "performance_without_metric": Described(
        "metric", ("fast", "rápido"), ("a number to reach", "una cifra que alcanzar")
    ),
}
