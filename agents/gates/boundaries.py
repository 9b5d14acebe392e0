"""Describes each clause by what tells a new request from a detail of the one before."""

from collections.abc import Sequence
from math import log1p
from typing import get_args

import numpy as np

from agents.gates.clauses import ASIDE, SEQUENCE, WISH, Clause, Joint
from agents.gates.model import Floats, Vectors
from agents.gates.prose import phrases, word_set
from agents.gates.smells import BUG
from agents.gates.verbs import KIND_OF_VERB, KINDS

_SMALL = word_set(
    """
    the a an to of for in on at by with from into and or is are be was it its that this these those we you
    i our my should must can not no so as if when all any new please also then there have has need want
    but up out now el la los las un una unos unas de del al en con por para que se es son esta este ese
    esa lo le su sus mi y o si cuando hay debe nuevo nueva tambien como mas sin todo ya tiene
    """
)
_BACK = phrases(
    r"""
    it, its, them, they, their, those, these, that one, this, there, both, each, the
    (?:same|rest|result\\w*), whatever, accordingly, otherwise, instead, es[eao]s?, est[eo]s?, ell[oa]s?,
    ahi, amb[oa]s, cada, el resto, lo que, sus?, resultantes?, correspondientes?, (?:lo|le|les) \\w+,
    \\w{3,}[aei]r?(?:se)?l(?:o|a|os|as), hazl[oa]s?, ponl[oa]s?
    """
)
_CHORE = phrases(
    r"""
    tests?, specs?, regression, document\\w*, docs, readme, changelog, imports, callers, call sites,
    references, usages, migrations?, commit, push, pr, make sure, pruebas?, regresion, referencias,
    llamadas, usos, migracion, asegurate
    """
)
_CONDITION = phrases("when(?:ever)?, if, unless, on, after, once, cuando, si, al, tras, en caso")
_SHOULD = phrases(
    "should(?:nt)?, must, needs?, ought, has to, debe\\w*, (?:tiene|tienen|tendria) que, necesita"
)
_ASKED = phrases(
    """
    wants?, asked, asks, would like, d like, theyd, be (?:great|nice), quieren?, pid(?:e|en|io|ieron),
    gustaria, estaria (?:bien|bueno|genial), faltan?
    """
)
_NEGATIVE = phrases("dont, do not, never, no, not, nothing, doesnt, isnt, nunca, nada, sin")
SEVERAL = phrases(
    r"""
    (?:two|three|four|five|\\d|few|several|couple of)(?: \\w+)?
    (?:things|jobs|tasks|items|bugs|changes|requests|fixes), unrelated, todo list, wish ?list, backlog,
    sprint, my list, both, all of these, pendientes, mi lista, todo esto,
    (?:dos|tres|cuatro|cinco|\\d|varias|varios|par de|cuantas)
    (?:cosas|cositas|tareas|temas|cambios|pedidos|arreglos)
    """
)
_ONE_TASK = phrases(
    r"""
    steps?, reproduce, expected, actual, acceptance, criteria, requirements, rules, cases, scenarios,
    describe the bug, pasos?, reproducir\\w*, esperado, obtenido, aceptacion, criterios, requisitos,
    reglas, casos, escenarios, you are an?, act as, eres una?, actua como, plan
    """
)
_DETERMINER = word_set("the a an el la los las un una")
_INDEFINITE = word_set("a an un una")


def features(clauses: Sequence[Clause], vectors: Vectors) -> Floats:
    """A row for each clause after the first."""
    said = [" ".join(clause.body) for clause in clauses]
    topics = [[word for word in c.body if word not in _SMALL and word not in KIND_OF_VERB] for c in clauses]
    stems = [{word[:5] for word in topic} for topic in topics]
    meanings = [_units(vectors.of(topic)) for topic in topics]
    own = [_own(clause, text, len(topic)) for clause, text, topic in zip(clauses, said, topics, strict=True)]
    whole = " ".join(said)
    request = [
        bool(SEVERAL.search(whole)),
        bool(_ONE_TASK.search(whole)),
        0.5 * log1p(len(clauses)),
        0.5 * log1p(len(whole) / 100),
        clauses[0].joint == "item",
        any(ASIDE.search(clause.lead) for clause in clauses),
        0.5 * log1p(len({clause.verb for clause in clauses} & set(KINDS[:4]))),
        sum(bool(now & set().union(*stems[:at])) for at, now in enumerate(stems)) / len(clauses),
    ]
    rows = []
    for at in range(1, len(clauses)):
        before, known = clauses[:at], set().union(*stems[:at])
        earlier = np.concatenate(meanings[:at])
        likeness = np.einsum("ik,jk->ij", meanings[at], earlier)
        centres = _units(np.stack([meanings[at].mean(0), earlier.mean(0)]))
        sentence = max(i for i in range(at + 1) if i == 0 or clauses[i].joint not in ("comma", "and"))
        relation = [
            bool(stems[at] & known),
            2 * len(stems[at] & known) / (len(stems[at]) + 1),
            bool(stems[at] & stems[0]),
            2 * likeness.max(),
            3 * likeness.max(1).mean(),
            3 * (centres[0] * centres[1]).sum(),
            any(clause.verb in KINDS[:4] for clause in before),
            any(clause.verb for clause in before),
            any(_SHOULD.search(text) or _ASKED.search(text) for text in said[:at]),
            any(SEVERAL.search(text) for text in said[:at]),
            sentence < at and bool(_CONDITION.match(said[sentence])),
            any(clause.joint == "colon" for clause in clauses[1 : at + 1]),
            clauses[at].joint == "item" and not any(clause.joint == "item" for clause in before),
            at == len(clauses) - 1,
            at + 1 < len(clauses) and clauses[at + 1].joint == "and",
        ]
        topic = 0.4 * vectors.of(clauses[at].body).mean(0)[:_MEANING]
        rows.append([*own[at], *(0.6 * own[at - 1]), *(0.4 * own[0]), *relation, *request, *topic])
    return np.array(rows, np.float32)


_MEANING = 32


def _own(clause: Clause, said: str, topics: int) -> Floats:
    opening = clause.body[:3]
    back = (found[0] for found in _BACK.finditer(" ".join(clause.body[:8])))
    return np.array(
        [
            *(clause.joint == joint for joint in get_args(Joint)),
            *(clause.verb == kind for kind in KINDS),
            clause.verb in KINDS[:4],
            bool(ASIDE.search(clause.lead)),
            bool(ASIDE.search(said)),
            bool(SEQUENCE.search(clause.lead)),
            bool(WISH.match(said)),
            # Nouns such as "tabla" end like a verb with a pronoun; only real verbs count.
            any(
                word in KIND_OF_VERB or len(word) < 6 or " " in word or word[-2:] not in "lo la os as"
                for word in back
            ),
            bool(_CHORE.search(said)),
            bool(_CONDITION.match(said)),
            bool(_SHOULD.search(said)),
            bool(_ASKED.search(said)),
            bool(BUG.search(said)),
            bool(_NEGATIVE.match(said)),
            bool(_NEGATIVE.search(said)),
            opening[0] in _DETERMINER,
            bool(_INDEFINITE.intersection(opening)),
            topics == 0,
            topics == 1,
            0.7 * log1p(topics),
            len(clause.body) < 3,
        ],
        np.float32,
    )


def _units(rows: Floats) -> Floats:
    units: Floats = rows / (np.sqrt((rows * rows).sum(1, keepdims=True)) + 1e-6)
    return units
