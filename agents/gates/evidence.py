"""Finds what a request supplies: a place, an outcome, a number, a limit."""

import re
from typing import NamedTuple

from agents.gates.prose import PASTED, phrases, plain, prose

# A request says what it wants early on; reading no further bounds the time that a pasted log can take.
READ_CHARS = 6000

FILE = re.compile(
    r"(?<![\w./:~-])(?=[\w/-]{0,200}\.)(?:[\w.-]{1,60}/){0,12}[\w.-]{0,60}\w\."
    r"(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|php|cs|cpp|[ch]|sh|sql|html?|s?css|vue|svelte"
    r"|json|ya?ml|toml|ini|cfg|conf|xml|mdc?|rst|txt|csv|tf|prisma|dart|exs?)\b(?!\.\w)",
    re.IGNORECASE,
)
NAME = re.compile(
    r"`[^`\n]{1,80}`|(?<![\w/])(?![a-z]*+[ ,])(?:--[a-z][\w-]+|[@#]\w[\w./-]*|\.{0,2}/\w[\w./{}:-]*"
    r"|\w{1,60}\([^()\n]{0,60}\)"
    r"|[A-Za-z]\w{0,40}[_./][A-Za-z][\w./-]{0,80}|[A-Za-z][a-z]{1,30}[A-Z][a-z]\w*)"
)
# "@schema.prisma" hands a coding agent a file, and with it context that the words leave out.
MENTION = re.compile(r"(?<!\w)@[\w/.]")
QUOTED = re.compile(r"\"[^\"\n]{1,120}\"|“[^”\n]{1,120}”|«[^»\n]{1,120}»|(?<!\w)'[^'\n]{1,60}'(?!\w)")
_PLACE = phrases(
    """
    pages?, screens?, forms?, buttons?, endpoints?, tables?, columns?, fields?, functions?, methods?,
    class, commands?, modules?, header, footer, sidebar, menu, modal, dialog, dropdown, list, tab, readme,
    changelog, dockerfile, makefile, branch, commit, script, paginas?, pantallas?, formularios?,
    boton(?:es)?, tablas?, columnas?, campos?, funcion(?:es)?, metodos?, clase, comandos?, modulos?,
    cabecera, pie, barra, desplegable, lista(?:do)?, pestana, rama, login, checkout, cart, carrito
    """
)
_OUTCOME = phrases(
    """
    should(?:nt)?, must, expected, expects?, instead, rather than, so that, returns?, raises?, throws?,
    prints?, shows?, displays?, acceptance, debe(?:n|ria|rian)?, t(?:iene|ienen|endria) que, esperad[oa],
    espero, en (?:vez|lugar) de, para que, devuelv[ae]n?, devolver, lan[zc][ae], imprim[ae], muestr[ae]n?,
    mostrar?, aceptacion
    """
)
_CONDITION = phrases(
    r"""
    when(?:ever)?, if, after, (?<!like )(?<!as )before, unless, until, every, each, because, steps,
    reproduce, cuando, si, tras, despues de, antes de, hasta que, cada, porque, al
    \w+[aei]r(?:se|l[oa]s?)?, pasos, reproducir\w*
    """
)
_LIMIT = phrases(
    r"""
    only, without, keep(?:ing)?, dont, do not, never, at (?:most|least), except, using, same, existing,
    default, solo, sin, manten\w*, conserva\w*, no (?:toques|cambies), nunca, maximo, minimo, salvo,
    excepto, usando, mism[oa]s?, existentes?, por defecto
    """
)
_MEANS = phrases(
    r"""
    by \w+ing, us(?:e|ing), so (?:that|it), replac\w+, usa(?:ndo)?, mediante, para que,
    \w{3,}(?<!cu)(?:ando|iendo)(?:l[oa]s?)?
    """
)
_NUMBER = phrases(
    r"""
    \d\w*, two, three, four, five, ten, twenty, hundred, twice, half, zero, dos, tres, cuatro, cinco,
    diez, veinte, cien, mitad, cero
    """
)
_NUMBERING = re.compile(r"^[ \t]*\d+[.)]", re.MULTILINE)
_METRIC = re.compile(
    r"\d ?(?:%|(?:ms|s|secs?|seconds?|seg|segundos?|min|minut[eo]s?|[kmg]b|fps|[rq]ps|x|req\w*|quer\w+"
    r"|consultas|users|usuarios|peticiones|lines|l[ií]neas)\b)|\bp9\d\b|\bO\(|\bN ?\+ ?1\b",
    re.IGNORECASE,
)
_ERROR = re.compile(r"\w(?:Error|Exception|Warning)\b|\b[45][0-2]\d\b|\bTraceback\b")
_HEDGE = phrases(
    """
    some(?:thing|how|where|times)?, stuff, things?, whatever, a (?:bit|little), (?:kind|sort) of, etc,
    various, not sure, no idea, idk, tbd, maybe, weird, odd, strange, certain, algo, cos(?:it)?as?,
    algun[oa]?s?, un poc?q?u?(?:it)?o, a veces, no se (?:bien|como|cuando|que|si), ni idea, rar[oa]s?,
    extran[oa], ciert[oa]s?, vari[oa]s, tema, asunto, lo del?, lo que, demas, por definir
    """
)
_TASTE = phrases(
    r"""
    better, best, nice(?:r|ly)?, good, great, proper(?:ly)?, right, appropriate(?:ly)?, sensibl[ey],
    reasonable, suitable, relevant, important, necessary, needed, usual, modern, professional, intuitive,
    robust, smart(?:er)?, clean(?:er)?, useful, feels?, more \w+(?:ble|ive|al|ent|ant|ful|ly),
    mejor(?:es)?, bien, bonit[oa], correct[oa]s?, adecuad[oa]s?, razonables?, sensat[oa]s?, oportun[oa]s?,
    pertinentes?, relevantes?, importantes?, necesari[oa]s?, correspond\w+, convenga, haga falta, de
    siempre, tipic[oa], modern[oa], profesional, intuitiv[oa], inteligente, util(?:es)?, mas
    \w+(?:ble|iv[oa]|al|nte)
    """
)
# What a full report gives: the expected result against the actual one, a way to see it, and its cause.
_GROUND = phrases(
    r"""
    expect\w*, instead, rather than, reproduc\w+, example, e g, because, caused by, due to, the
    (?:problem|issue|reason|cause) is, esper(?:ad)?o, esperaba, en (?:vez|lugar) de, ejemplo, porque, se debe
    a, (?:el problema|la causa) es
    """
)
# Its author has not decided what should happen.
_MUSING = phrases(
    r"""
    not sure, maybe, perhaps, might, i (?:dont know|guess|wonder), no idea, thoughts, either, alternativ\w+,
    or at least, quizas?, tal vez, a lo mejor, no estoy segur[oa], supongo, me pregunto, o bien, o al menos
    """
)


class Evidence(NamedTuple):
    """How many times each kind of detail appears."""

    words: int
    files: int
    names: int
    places: int
    quotes: int
    numbers: int
    metrics: int
    outcomes: int
    conditions: int
    limits: int
    means: int
    errors: int
    pasted: int
    hedges: int
    tastes: int
    grounds: int
    musings: int


def find_evidence(text: str) -> Evidence:
    text = text[:READ_CHARS]
    own = prose(text)
    said = plain(own)
    without_files, files = FILE.subn(" ", own)
    return Evidence(
        words=len(said.split()),
        files=files,
        names=len(NAME.findall(without_files)),
        places=len(_PLACE.findall(said)),
        quotes=len(QUOTED.findall(own)),
        numbers=len(_NUMBER.findall(plain(_NUMBERING.sub("", without_files)))),
        metrics=len(_METRIC.findall(own)),
        outcomes=len(_OUTCOME.findall(said)),
        conditions=len(_CONDITION.findall(said)),
        limits=len(_LIMIT.findall(said)),
        means=len(_MEANS.findall(said)),
        errors=len(_ERROR.findall(text)),
        pasted=own.count(PASTED),
        hedges=len(_HEDGE.findall(said)),
        tastes=len(_TASTE.findall(said)),
        grounds=len({cue[:6] for cue in _GROUND.findall(said)}),
        musings=len(_MUSING.findall(said)),
    )
