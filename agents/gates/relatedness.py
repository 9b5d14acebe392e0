"""Measures whether a clause is about the same things as the clauses before it."""

from collections.abc import Sequence
from math import log1p

import numpy as np

from agents.gates.model import Floats, Vectors

_STEM = 5
_MAX_WORDS = 12


def relatedness(topics: Sequence[Sequence[str]], vectors: Vectors) -> Floats:
    """A row for each clause after the first, given each clause's content words."""
    stems = [{word[:_STEM].removesuffix("s") for word in topic} for topic in topics]
    meanings = [vectors.of(topic[:_MAX_WORDS]) for topic in topics]
    edges = np.cumsum([0, *map(len, meanings)])
    every = np.concatenate(meanings)
    likeness = np.einsum("ik,jk->ij", every, every)
    rows = []
    for at in range(1, len(topics)):
        start, end = edges[at : at + 2]
        earlier, rest = set().union(*stems[:at]), set().union(*stems[at:])
        nearest = likeness[start:, :start].max(1).tolist()
        own = nearest[: end - start]
        rows.append(
            [
                bool(stems[at] & earlier),
                2 * len(stems[at] & earlier) / (len(stems[at]) + 1),
                bool(stems[at] & stems[0]),
                bool(rest & earlier),
                3 * len(rest & earlier) / (1 + min(len(rest), len(earlier))),
                0.5 * log1p(len(earlier)),
                0.5 * log1p(len(rest)),
                2 * max(own),
                3 * sum(own) / len(own),
                2 * max(nearest),
                3 * sum(nearest) / len(nearest),
            ]
        )
    # The cosine between the clause's words, summed, and all the words before it.
    sums = np.add.reduceat(every, edges[:-1])
    cosines = (_units(sums[1:]) * _units(sums.cumsum(0)[:-1])).sum(1, keepdims=True)
    return np.hstack([np.array(rows, np.float32), 3 * cosines])


def _units(rows: Floats) -> Floats:
    units: Floats = rows / (np.sqrt(np.square(rows).sum(1, keepdims=True)) + 1e-6)
    return units
