"""The seven smells. A cue counts only when the request does not supply what the cue leaves open."""

import re
from typing import TYPE_CHECKING

from agents.gates.evidence import NAME, QUOTED, READ_CHARS, Evidence, find_evidence
from agents.gates.prose import phrases, plain, prose

if TYPE_CHECKING:
    from schemas.gates import Smell

MAGIC = phrases(
    """
    automatic(?:ally|amente), (?:auto)?magic(?:ally|amente)?, intelligently, smart(?:er|ly), que sepa,
    (?:just|should) knows?, whatever (?:is|s|works|you think is) best, whatever works, como sea mejor,
    (?:however|whatever|as) you (?:think|see fit|like), as appropriate, appropriately, when it makes
    sense, como (?:corresponda|convenga|veas|quieras), lo que (?:veas|creas|te parezca|sea mejor),
    (?:mas|forma) inteligente
    """
)
_CREEP = phrases(
    """
    and also, while (?:youre|you are|were|we are) (?:at it|(?:in )?there), by the way, one more thing, oh
    and, y tambien, y ademas, ya que (?:estas|estamos), de paso, ya puestos, por cierto, aprovecha
    (?:y|para)
    """
)
IMPLICIT = phrases(
    """
    (?:like|as) (?:before|last time|usual|agreed|discussed|we did), in the style of, the way it
    was, (?:we|you) (?:discussed|talked about|agreed), same as (?:before|the other), the other
    (?:one|project|day), you know (?:which|what), (?:in|from|on) the
    (?:call|meeting|thread|slides|ticket|mockup), como (?:antes|siempre|la otra vez|la ultima
    vez|quedamos|dijo|en el otro), (?:del|al) estilo del?, de siempre, (?:que|como)
    (?:hablamos|comentamos|acordamos|dijimos|pidio|dijo), ya sabes, lo del? (?:ayer|ticket|otro dia),
    igual que (?:antes|en el otro), (?:de|en) la (?:reunion|llamada)
    """
)
_IMPROVE = phrases(
    r"""
    improve(?:ments?)?, optimi[sz]e, clean(?: \w+)? up, cleanup, clean the, tidy, polish, enhance,
    moderni[sz]e, revamp, rework, (?:make|be|look)(?: \w+){0,3} (?:better|nicer|cleaner|prettier),
    (?:mejor|optimiz|limpi|moderniz)(?:a|ar|as)(?:l[oa]s?|me)?, mejores (?:el|la), optimices,
    pul(?:e|ir)(?:l[oa]s?)?, mas (?:bonit|limpi|modern)[oa]
    """
)
_WHOLE = phrases(
    """
    (?:whole|entire) (?:app|application|system|code ?base|project|repo|repository|site|platform|thing),
    all (?:of )?the code, everything, across the board, tod[oa] (?:el|la)
    (?:app|aplicacion|sistema|codigo|proyecto|repo|repositorio|web|plataforma),
    (?:app|aplicacion|sistema|codigo|proyecto|web) (?:enter|complet)[oa],
    (?:arregla|mejora|optimiza|revisa|refactoriza|limpia|reescribe)(?:lo)? todo(?! (?:el|lo))
    """
)
BUG = phrases(
    r"""
    (?:doesnt|does not|dont|wont|isnt|not|stopped|nothing) work(?:s|ing)?, fail(?:s|ing|ed)?, broken,
    crash(?:es|ing)?, bugs?, buggy, (?:an|a|has|have) (?:error|problems?|issues?), is wrong, acting up,
    messed up, no (?:\w\w )?(?:funciona|anda|sirve|jala|va|carga|abre)n?, falla(?:n|ndo)?, fallos?,
    rot[oa]s?, se (?:cae|rompio), (?:un|da|dando|tiene) (?:error|problemas?), truena, peta,
    (?:anda|va|sigue|esta) mal
    """
)
_SPEED = phrases(
    r"""
    fast(?:er)?, quicker, slow(?:er|ly)?, sluggish, laggy, takes? (?:forever|ages), memory usage, snappy,
    speed(?: \w+)? up, scalable, scale, performan(?:ce|t), efficient, rapid[oa]s?, lent[oa]s?, lentisim[oa],
    aceler\w+, escalables?, escale, rendimiento, eficiente, consumo de memoria, tardan?
    (?:mucho|demasiado|un siglo)
    """
)


def find_smells(text: str, evidence: Evidence | None = None) -> "tuple[Smell, ...]":
    has = evidence or find_evidence(text)
    own = prose(text[:READ_CHARS])
    said = plain(NAME.sub(" ", QUOTED.sub(" ", own)))
    exact = has.names + has.quotes + has.numbers
    # A colon after the cue introduces the specifics: "clean up views.py: drop the unused imports".
    method = has.means or re.search(r": +\S+ \S+ \S", own)
    specific = bool(
        has.metrics or ((method or has.outcomes or has.conditions) and not has.tastes + has.hedges)
    )
    reproducible = (
        has.errors or has.pasted or has.quotes or exact + has.files + has.conditions + has.outcomes > 1
    )
    checks: tuple[tuple[Smell, re.Pattern[str], object], ...] = (
        ("magic_words", MAGIC, (exact or has.conditions) and not has.tastes),
        ("scope_creep", _CREEP, False),
        ("implicit_context", IMPLICIT, has.files or exact),
        ("vague_improvement", _IMPROVE, specific or exact > 2),
        ("whole_system", _WHOLE, exact or (has.limits and not has.tastes)),
        ("bug_without_repro", BUG, reproducible or (has.conditions and has.words > 9 and not has.hedges)),
        ("performance_without_metric", _SPEED, has.metrics or (method and exact)),
    )
    return tuple(smell for smell, cue, supplied in checks if not supplied and cue.search(said))
