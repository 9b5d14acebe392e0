"""Fits the classifier, and lays it out as `agents.gates.model.Classifier` reads it."""

# Only training needs these libraries, so they are not installed with the other tools.
# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from agents.gates.model import Sample, packed, pieces

Row = tuple[Sample, bool]

# Fewer axes make the kernel quicker to compute.
_AXES = 64
# The weight of the cues against the measures.
_WORDING = 1.3


def fit(rows: Sequence[Row]) -> Iterator[tuple[str, NDArray[np.generic]]]:
    measures = np.stack([sample.measures for sample, _ in rows])
    centre = measures.mean(0)
    axes = np.linalg.svd(measures - centre, full_matrices=False)[2][:_AXES].T
    # The kernel's width goes into the axes.
    axes /= np.sqrt(measures.shape[1] * measures.var())
    points = (measures - centre) @ axes

    counter = CountVectorizer(analyzer=lambda cues: [p for cue in cues for p in pieces(cue)], min_df=2)
    counts = counter.fit_transform([sample.cues for sample, _ in rows])
    rarity = 1 + np.log(len(rows) / counts.getnnz(0))
    lengths = np.sqrt(counts @ np.square(rarity)) + 1e-6
    cues = counts.multiply(rarity).multiply(1 / lengths[:, None]).tocsr()

    kernel = rbf_kernel(points, gamma=1) + _WORDING * (cues @ cues.T).toarray()
    machine = SVC(C=3, kernel="precomputed").fit(kernel, [label for _, label in rows])
    pull = machine.dual_coef_[0]
    parts = {
        "centre": centre,
        "axes": np.ascontiguousarray(axes),
        "support": np.ascontiguousarray(points[machine.support_].T, np.float16),
        "pull": pull.astype(np.float32),
        "offset": np.array(machine.intercept_[0]),
        "pieces": packed(counter.get_feature_names_out()),
        "rarity": rarity.astype(np.float16),
        # A linear kernel needs no support vectors: they add up to one weight a piece.
        "weight": (_WORDING * (cues[machine.support_].T @ pull)).astype(np.float16),
    }
    for key, array in parts.items():
        yield f"vagueness.{key}", array
