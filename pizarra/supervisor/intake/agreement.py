"""Reads the answer to a request for approval, in English or Spanish."""

import re
from typing import Literal

from agents.gates.prose import plain, word_set

_IDIOMS = re.compile(
    r"\b(no (hay |tengo )?(problem|objection|objecion|pega|worrie|concern)\w*|sin (problema|pega)s?"
    r"|why not|por que no|(of|por) (course|supuesto)|desde luego|go (ahead|on|for it)|carry on|do (it|that)"
    r"|(works?|makes sense)( for| to)? me|makes sense|tiene sentido|ship it|luz verde|green light"
    r"|thumbs up|all right|ya esta|visto bueno)\b"
)
_SIGNS = re.compile(r"[👍👌✅✔]|(?<!\S)\+1\b")
_YES = word_set(
    """
    si sip s yes y yep yup yeah ya ok okay okey k vale dale sure claro adelante perfecto perfect bien bueno
    fine good great correcto correct right alright go proceed procede continue continua sigue acuerdo listo
    approve approved approving apruebo aprobado aprobada aprueba agree agreed accept accepted acepto aceptado
    confirm confirmed confirmo confirmado lgtm sgtm hazlo hagamoslo venga va genial estupendo excelente
    excellent cool absolutely definitely certainly conforme
    """
)
_FILLER = word_set(
    """
    i im it its is this that thats the a all with to me by for and you can lets do just very really totally
    please pls thanks thank ahead looks sounds seems plan change changes as so now then am
    e el la lo los las eso esto ese este esta estoy todo muy con por favor porfa de mi me parece gracias
    muchas puedes hagas pues asi cambio cambios que
    """
)
_DOUBT = word_set(
    """
    maybe perhaps possibly probably guess think suppose hm hmm hmmm um uh eh meh idk dunno know wait later why
    what how quiza quizas tal vez supongo creo puede ser se mm mmm espera luego seguro segura como depende
    depends
    """
)
_OBJECTION = word_set(
    """
    no not nope nah dont never but except instead rather without unless only however though
    nunca ni pero salvo excepto menos sin sino solo aunque mejor
    """
)
_HOLDS_BACK = word_set("no not nope nah don dont never wait hold until nunca espera esperar hasta")


def reading(text: str) -> Literal["yes", "change", "unclear"]:
    """Only "change" costs a new plan, so it takes words that say what to change."""
    said = _IDIOMS.sub("yes", plain(_SIGNS.sub(" yes ", text))).split()
    known = _YES | _FILLER | _DOUBT | _OBJECTION
    content = [word for word in said if word not in known]
    objects = not _OBJECTION.isdisjoint(said)
    if not content:
        is_plain = not objects and "?" not in text and _DOUBT.isdisjoint(said)
        return "yes" if is_plain and not _YES.isdisjoint(said) else "unclear"
    if objects:
        return "change"
    # "Yes, exactly what I wanted" and "Yes, and add a test" cannot be told apart.
    return "unclear" if len(content) < 2 or not _YES.isdisjoint(said[:3]) else "change"


def reading_to_go_without(text: str) -> Literal["yes", "change", "unclear"]:
    """For going on without a cancelled task's work, which both "yes" and "change" do."""
    said = _IDIOMS.sub("yes", plain(text)).split()
    if "?" in text or not _HOLDS_BACK.isdisjoint(said):
        return "unclear"
    # Here "without" is the very thing that was asked, and no objection.
    agrees = not _YES.isdisjoint(said[:2]) and _DOUBT.isdisjoint(said)
    return "change" if agrees and reading(text) == "unclear" else reading(text)
