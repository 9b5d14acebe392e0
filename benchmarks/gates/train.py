"""Trains the gates' model on `data/*.txt` and writes it into the package: `python -m benchmarks.gates.train`."""

import argparse
import random
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from agents.gates import boundaries, vagueness
from agents.gates.clauses import find_clauses
from agents.gates.evidence import find_evidence
from agents.gates.model import MODEL_FILE, Floats, Vectors
from agents.gates.prose import prose
from agents.gates.smells import find_smells
from benchmarks.gates import examples
from benchmarks.gates.examples import PART, Example
from benchmarks.gates.variations import recombined_bundles, varied
from benchmarks.gates.vocabulary import word_vectors

_NETWORKS = 5
_HIDDEN = 32

Row = tuple[Floats, bool]


def vagueness_rows(data: Sequence[Example], vectors: Vectors) -> Iterator[Row]:
    for example in data:
        has = find_evidence(example.text)
        yield (
            vagueness.features(example.text, has, find_smells(example.text, has), vectors),
            example.expect == "ask",
        )


def boundary_rows(data: Sequence[Example], vectors: Vectors) -> Iterator[Row]:
    for example in data:
        own = prose(example.text)
        clauses = find_clauses(own)
        if len(clauses) < 2:
            continue
        # A mark may stand before the "and" or the number that the clause leaves out.
        pieces = prose(example.marked).split(PART)
        marks = np.cumsum([len(piece) for piece in pieces[:-1]])[1:]
        starts = {next((at for at, c in enumerate(clauses) if c.end > mark + 1), None) for mark in marks}
        for at, row in enumerate(boundaries.features(clauses, vectors), start=1):
            yield row, at in starts


def fit(name: str, rows: Iterator[Row], decay: float) -> dict[str, NDArray[np.generic]]:
    """Several small networks side by side make one wider network that gives their mean."""
    features, labels = map(np.array, zip(*rows, strict=True))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        networks = [
            MLPClassifier(
                (_HIDDEN,), alpha=decay, max_iter=40, learning_rate_init=0.002, random_state=seed
            ).fit(features, labels)
            for seed in range(_NETWORKS)
        ]
    return {
        f"{name}.hidden": np.hstack([network.coefs_[0] for network in networks]).astype(np.float16),
        f"{name}.bias": np.hstack([network.intercepts_[0] for network in networks]),
        f"{name}.output": np.hstack([network.coefs_[1][:, 0] for network in networks]) / _NETWORKS,
        f"{name}.offset": np.array(np.mean([network.intercepts_[1] for network in networks])),
    }


def train(data: Sequence[Example], vectors: Vectors) -> dict[str, NDArray[np.generic]]:
    chance = random.Random(0)
    standalone = [example for example in data if not example.prev_assistant]
    for_clarity = [*standalone, *varied(standalone, chance)]
    for_scope = [*standalone, *standalone, *recombined_bundles(standalone, chance)]
    return fit("vagueness", vagueness_rows(for_clarity, vectors), 0.3) | fit(
        "boundary", boundary_rows(for_scope, vectors), 0.2
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="an .npz file that keeps encoded words between runs")
    data = examples.read(examples.DATA)
    arrays = word_vectors((example.text for example in data), parser.parse_args().cache)
    arrays |= train(data, Vectors(arrays))
    np.savez_compressed(MODEL_FILE, allow_pickle=False, **arrays)
    print(f"{MODEL_FILE}: {len(data)} requests, {MODEL_FILE.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
