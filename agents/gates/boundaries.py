"""Describes each clause by what tells a new request from a detail of the one before."""

from collections.abc import Iterator, Sequence
from math import log1p
from typing import get_args

import numpy as np

from agents.gates.clauses import ASIDE, SEQUENCE, WISH, Clause, Joint
from agents.gates.model import Sample, Vectors
from agents.gates.prose import phrases, read_lists, stems, word_set
from agents.gates.smells import BUG
from agents.gates.verbs import CHANGES, KIND_OF_VERB, KINDS

_LISTS = read_lists("boundaries")
_SMALL = word_set(_LISTS["small"])
_BACK = phrases(
    r"""
    it, its, them, they, their, those, these, that one, this, there, both, each, the
    (?:same|rest|result\w*), whatever, accordingly, otherwise, instead, es[eao]s?, est[eo]s?, ell[oa]s?,
    ahi, amb[oa]s, cada, el resto, lo que, sus?, resultantes?, correspondientes?, (?:lo|le|les) \w+,
    \w{3,}[aei]r?(?:se)?l(?:o|a|os|as), hazl[oa]s?, ponl[oa]s?
    """
)
SEVERAL = phrases(_LISTS["several"])
POINTS_AHEAD = phrases(
    r"the following, (?:of )?these(?: \w+)?$, l[oa]s? siguientes?, todo esto, est[oa]s \w+$"
)
_JOINTS = get_args(Joint)
_MEANING = 32


def describe(clauses: Sequence[Clause], vectors: Vectors) -> list[Sample]:
    """A sample for each clause after the first."""
    said = [" ".join(clause.body) for clause in clauses]
    topics = [_topic(clause.body) for clause in clauses]
    own = np.array([_own(*row) for row in zip(clauses, said, map(len, topics), strict=True)], np.float32)
    bodies = np.stack([vectors.of(clause.body).sum(0)[:_MEANING] / len(clause.body) for clause in clauses])
    request = [*_request(clauses, " ".join(said)), *(0.4 * own[0]), *(0.8 * bodies[0])]
    columns = [
        own[1:],
        0.6 * own[:-1],
        0.4 * bodies[1:],
        np.array(list(_overlaps(topics)), np.float32),
        np.tile(np.array(request, np.float32), (len(clauses) - 1, 1)),
    ]
    return list(map(Sample, np.hstack(columns), map(_cues, clauses, clauses[1:])))


def pooled(samples: Sequence[Sample]) -> Sample:
    """The request as a whole, from its clauses."""
    rows = np.stack([sample.measures for sample in samples])
    cues = tuple(dict.fromkeys(cue for sample in samples for cue in sample.cues))
    return Sample(np.concatenate([rows.mean(0), 0.6 * rows.max(0)]), cues)


def share_a_subject(some: Sequence[str], others: Sequence[str]) -> bool:
    return bool(stems(_topic(some)) & stems(_topic(others)))


def _topic(words: Sequence[str]) -> list[str]:
    return [word for word in words if word not in _SMALL and word not in KIND_OF_VERB]


def _request(clauses: Sequence[Clause], said: str) -> list[float]:
    return [
        bool(SEVERAL.search(said)),
        0.5 * log1p(len(clauses)),
        0.5 * log1p(len(said) / 100),
        clauses[0].joint == "item",
        any(ASIDE.search(clause.lead) for clause in clauses),
        0.5 * log1p(len({clause.verb for clause in clauses} & set(CHANGES))),
        sum(clause.verb in CHANGES for clause in clauses) / len(clauses),
    ]


def _overlaps(topics: Sequence[list[str]]) -> Iterator[list[float]]:
    """How far each clause, and all from it on, shares its content words with what came before."""
    held = list(map(stems, topics))
    for at in range(1, len(held)):
        earlier, rest = set().union(*held[:at]), set().union(*held[at:])
        yield [
            bool(held[at] & earlier),
            2 * len(held[at] & earlier) / (len(held[at]) + 1),
            bool(held[at] & held[0]),
            bool(rest & earlier),
            3 * len(rest & earlier) / (1 + min(len(rest), len(earlier))),
        ]


def _cues(before: Clause, clause: Clause) -> tuple[str, ...]:
    first = clause.body[0]
    return (
        f"{clause.joint}>{first}",
        f"{before.verb}>{clause.joint}>{clause.verb}",
        f"lead>{clause.lead}",
        f"opens>{' '.join(clause.body[:2])}",
        f"ending>{first[-3:]}",
        f"after>{before.body[0]}",
        *dict.fromkeys(clause.body),
    )


def _own(clause: Clause, said: str, topics: int) -> list[float]:
    back = (found[0] for found in _BACK.finditer(" ".join(clause.body[:8])))
    return [
        *(clause.joint == joint for joint in _JOINTS),
        *(clause.verb == kind for kind in KINDS),
        clause.verb in CHANGES,
        bool(ASIDE.search(clause.lead)),
        bool(ASIDE.search(said)),
        bool(SEQUENCE.search(clause.lead)),
        bool(WISH.match(said)),
        # Nouns such as "tabla" end like a verb with a pronoun; only real verbs count.
        any(
            word in KIND_OF_VERB
            or len(word) < 6
            or " " in word
            or not word.endswith(("lo", "la", "los", "las"))
            for word in back
        ),
        bool(BUG.search(said)),
        topics == 0,
        topics == 1,
        0.7 * log1p(topics),
        len(clause.body) < 3,
    ]
