"""Recognises a turn in a conversation, which leans on the turn before it."""

import re

from agents.gates.prose import word_set, words

MAX_CONTINUATION_WORDS = 6
MAX_BONUS_WORDS = 15
PREVIEW_CHARS = 1024

_CUES = word_set(
    """
    si yes yep yeah yup no nope ok okay okey vale dale va venga sure claro listo perfecto perfect great
    genial bien good fine correcto correct exacto exactly agreed acuerdo lgtm approved aprobado apruebo
    confirmo confirm confirmed thanks gracias adelante go proceed procede continue continua continuar
    sigue segui seguimos sigamos next siguiente do haz hazlo hazlos hazla hazlas hacelo hace hagamoslo
    ejecuta ejecutalo execute aplica aplicalo aplicalos apply retry reintenta going plan recomendado
    recomendada recommended recomendacion recommendation recomendaciones recommendations propuesto
    propuesta proposed sugerido suggested suggestion suggestions sugerencia sugerencias option opcion
    options opciones both ambas ambos first second third last primero primera segundo segunda tercero
    tercera ultimo ultima juntas juntos together ship try
    """
)
_GLUE = word_set(
    """
    and or then the it that this them those these all one ones two three with on ahead please pls lets let
    us to for keep carry sounds looks now just only your you as step steps run implement use start again
    thank what said of me el la lo los las eso esto ese esa con de del al por favor porfa pues ya ahora
    luego solo todo todos todas que tu paso pasos punto puntos implementa usa empieza vamos esta parece
    dices dijiste propones recomiendas recommend suggest dos tres muy u o
    """
)
_CHOICE = re.compile(r"\d{1,2}[a-h]?|[a-hy]")
_MARKER = re.compile(r"^[ \t]*(?:[-*] |\d+[.)] |\|.*\|[ \t\r]*$)", re.MULTILINE)


def is_continuation(text: str) -> bool:
    """True for "1 y 2", "sí" or "do the plan": a choice or a go-ahead that adds nothing of its own."""
    if len(text) > 200 or len(text.split()) > MAX_CONTINUATION_WORDS:
        return False
    said = words(text)
    own = [word for word in said if word not in _GLUE]
    if not own:
        return said in (["all"], ["todo"], ["todas"], ["todos"], ["all", "of", "them"], ["run", "it"])
    return all(word in _CUES or _CHOICE.fullmatch(word) for word in own)


def context_bonus(text: str, prev_assistant: str | None) -> float:
    """A short prompt after a list of options is probably about that list."""
    if not prev_assistant or len(text.split()) > MAX_BONUS_WORDS:
        return 0.0
    return 1.0 if len(_MARKER.findall(prev_assistant[-PREVIEW_CHARS:])) >= 2 else 0.0
