"""Estimates how likely it is that a colleague would have to ask before starting."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import get_args

import numpy as np

from agents.gates.evidence import FILE, NAME, QUOTED, READ_CHARS, Evidence
from agents.gates.model import Sample, Vectors, load
from agents.gates.prose import prose, words
from agents.gates.verbs import KIND_OF_VERB
from schemas.gates import Smell

_SMELLS = get_args(Smell)
_MAX_WORDS = 300
_SENTENCE_END = re.compile(r"[.?!:]\s+|\n")


def vagueness(text: str, evidence: Evidence, smells: tuple[Smell, ...]) -> float:
    """Above zero the request is more likely vague than clear; beyond 1 or -1 there is little doubt."""
    model = load()
    return model.vagueness.margin(describe(text, evidence, smells, model.vectors))


def describe(text: str, evidence: Evidence, smells: tuple[Smell, ...], vectors: Vectors) -> Sample:
    # That a name or a quotation is there matters; what its words mean says nothing about clarity.
    own = NAME.sub(" 0n ", FILE.sub(" 0f ", QUOTED.sub(" 0q ", prose(text[:READ_CHARS]))))
    said = ["0" if word.isdecimal() else word[:30] for word in words(own)[:_MAX_WORDS]]
    rows = vectors.of(said)
    # After any amount of background, what is wanted tends to come last.
    closing = next((part for part in reversed(_SENTENCE_END.split(own)) if " " in part.strip()), own)
    counts = np.array(evidence, np.float32)
    measures = np.concatenate(
        [
            4 * rows.mean(0),
            rows.max(0),
            rows.min(0),
            0.5 * vectors.of(said[:2]).mean(0),
            3 * vectors.of(words(closing)[:_MAX_WORDS]).mean(0),
            0.6 * np.log1p(counts),
            3 * counts[1:] / (evidence.words + 5),
            [0.7 * (smell in smells) for smell in _SMELLS],
        ],
        dtype=np.float32,
    )
    pairs = map("+".join, pairwise(["^", *said, "$"]))
    frames = _frames(said, vectors.common)
    return Sample(measures, tuple(dict.fromkeys([*(f"<{word}>" for word in said), *pairs, *frames])))


def _frames(said: Sequence[str], common: frozenset[str]) -> Iterator[str]:
    """Runs of words with the subject matter blanked out: "CHANGE the _" is the same in any project."""
    blanked = (w if w in common or w[0] == "0" else KIND_OF_VERB.get(w, "_").upper() for w in said)
    frame = ["^", *blanked, "$"]
    yield from map(" ".join, pairwise(frame))
    yield from map(" ".join, zip(frame, frame[1:], frame[2:], strict=False))
