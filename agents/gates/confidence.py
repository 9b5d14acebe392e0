"""Words the note that the planner inherits: how sure the gates are, and what stays open."""

from collections.abc import Sequence

from msgspec.structs import asdict

from schemas.base import Lang
from schemas.gates import Dimensions, Smell

UNJUDGED = "Not judged: the gates read Spanish and English only. Ask if the request is unclear."
CONTINUATION: dict[Lang, str] = {"en": "Continues the previous turn.", "es": "Continúa el turno anterior."}

_CLEAR = ("Clear enough to start.", "Lo bastante claro para empezar.")
_OPEN = ("Still open: {}.", "Queda abierto: {}.")
_PARTS = ("It asks for {} independent changes.", "Pide {} cambios independientes.")
_MISSING = ("{} is not in the repository", "{} no está en el repositorio")
_DOUBTS = {
    "magic_words": ("the rule that decides", "la regla que decide"),
    "scope_creep": ("which change comes first", "qué cambio va primero"),
    "implicit_context": ("the reference that it relies on", "la referencia en la que se apoya"),
    "vague_improvement": ("a measurable goal", "un objetivo medible"),
    "whole_system": ("where to start", "por dónde empezar"),
    "bug_without_repro": ("the steps that show the failure", "los pasos que muestran el fallo"),
    "performance_without_metric": ("the figure to reach", "la cifra que alcanzar"),
    "clarity": ("the exact outcome", "el resultado exacto"),
    "context": ("where the change goes", "dónde va el cambio"),
    "constraints": ("what must not change", "qué no debe cambiar"),
    "verifiability": ("how to tell that it is done", "cómo saber que está hecho"),
    "scope": ("how far it reaches", "hasta dónde llega"),
}


def note(lang: Lang, dimensions: Dimensions, smells: Sequence[Smell], passes: bool, missing: str) -> str:
    side = lang == "es"
    grades = asdict(dimensions)
    weakest = [] if passes else sorted((name for name in grades if grades[name] < 4), key=grades.__getitem__)
    doubts = [_DOUBTS[name][side] for name in smells or weakest[:2]]
    if missing:
        doubts.insert(0, _MISSING[side].format(missing))
    return _OPEN[side].format("; ".join(doubts)) if doubts else _CLEAR[side]


def split_note(lang: Lang, count: int) -> str:
    return _PARTS[lang == "es"].format(count)
