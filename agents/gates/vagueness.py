"""Estimates how likely it is that a colleague would have to ask before starting."""

from typing import get_args

import numpy as np

from agents.gates.evidence import FILE, NAME, QUOTED, READ_CHARS, Evidence
from agents.gates.model import Floats, Vectors, load
from agents.gates.prose import prose, words
from schemas.gates import Smell

_SMELLS = get_args(Smell)


def vagueness(text: str, evidence: Evidence, smells: tuple[Smell, ...]) -> float:
    """Log-odds: above zero the request is more likely vague than clear."""
    model = load()
    return float(model.vagueness(features(text, evidence, smells, model.vectors)))


def features(text: str, evidence: Evidence, smells: tuple[Smell, ...], vectors: Vectors) -> Floats:
    # Names and quotations are counted as evidence; what their words mean says nothing about clarity.
    said = words(NAME.sub(" ", FILE.sub(" ", QUOTED.sub(" ", prose(text[:READ_CHARS])))))
    rows = vectors.of(said)
    counts = np.array(evidence, np.float32)
    return np.concatenate(
        [
            4 * rows.mean(0),
            rows.max(0),
            rows.min(0),
            0.5 * vectors.of(said[:2]).mean(0),
            0.6 * np.log1p(counts),
            3 * counts[1:] / (evidence.words + 5),
            [0.7 * (smell in smells) for smell in _SMELLS],
        ],
        dtype=np.float32,
    )
