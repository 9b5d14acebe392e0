"""Finds the words with which a request leaves something open, so that a question can quote them."""

import re

from agents.gates.prose import fold, phrases
from agents.gates.smells import IMPLICIT, MAGIC

_TOKEN = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*")
_ELSEWHERE = phrases(
    r"""
    the (?:\w+ )?(?:thread|meeting|call|deck|slides|minutes|doc|document|spec|figma), the (?:\w+
    )?(?:notes|whiteboard|spreadsheet|policy|decision|guidelines|branding), my (?:notes|notebook|email),
    (?:what|that) \w+ (?:said|sent|asked|described|recommended|started), i mentioned, (?:el|la|del)
    (?:hilo|reunion|llamada|presentacion|acta|documento|figma), lo (?:acordado|platicado|hablado), (?:lo
    |\w+ )?que (?:te dije|pidieron|hablamos|(?:pidio|dijo|mando)(?: el| la)? \w+), (?:del|al) estilo del?
    \w+, in the style of(?: the| that)? \w+, (?:the )?\w+ we (?:discussed|talked about), nuev[oa]s?
    (?:lineamientos|pautas|normativa|imagen de marca)
    """
)
_UNSTATED_RULE = phrases(
    r"""
    (?:when|where|if|as) (?:its )?(?:needed|necessary|appropriate|it makes sense), accordingly, on its own,
    something (?:important|unusual|goes wrong), (?:cuando|donde) (?:haga falta|sea
    necesario|toque|corresponda|proceda), en consecuencia, a quien corresponda, algo
    (?:importante|raro|extrano)
    """
)
_UNLISTED = phrases(
    r"""
    the
    (?:remaining|missing|relevant|important|necessary|unnecessary|main|usual|old|other|new|special|edge|corner)
    \w+(?: (?:cases|ones))?, (?:those|certain|a few|some other) \w+s, (?:l[oa]s)
    (?:viej[oa]s|pendientes|demas), (?:l[oa]s) \w+
    (?:restantes|importantes|relevantes|necesari[oa]s|pertinentes|especiales|nuev[oa]s|que faltan), lo
    (?:importante|necesario|que sobra), (?:es[oa]s|ciert[oa]s|otr[oa]s) \w+s
    """
)
_UNMEASURED = phrases(
    """
    (?:more
    )?(?:sensible|reasonable|suitable|appropriate|acceptable|robust|intuitive|flexible|accurate|useful),
    proper(?:ly)?, sensibly, gracefully, fairer, seamless, production ready, (?:right|correct)
    (?:values?|format|formula|options), (?:mas
    )?(?:razonable|sensat[oa]|adecuad[oa]|aceptable|prudente|robust[oa]|intuitiv[oa]|flexible|amigable|util),
    (?:valores|datos|formato|formula) correct[oa]s?, como es debido, listo para produccion
    """
)
_CUES = {
    "reference": (_ELSEWHERE, IMPLICIT),
    "criterion": (MAGIC, _UNSTATED_RULE),
    "which": (_UNLISTED,),
    "meaning": (_UNMEASURED,),
}


def find_gaps(own: str) -> dict[str, str]:
    """For each topic that the prose leaves open, the words that do, as they were typed."""
    tokens = list(_TOKEN.finditer(own))
    said = " ".join(fold(token[0]).replace("'", "") for token in tokens)
    gaps = {}
    for topic, cues in _CUES.items():
        if found := next(filter(None, (cue.search(said) for cue in cues)), None):
            first, last = (said.count(" ", 0, edge) for edge in found.span())
            gaps[topic] = " ".join(token[0] for token in tokens[first : last + 1])
    return gaps
