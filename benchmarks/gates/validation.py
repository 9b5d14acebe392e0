"""Cross-validates both gates on the training requests: `python -m benchmarks.gates.validation`.

Each quarter is judged by `evaluate`, with machines trained on the other three, at several thresholds.
"""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from agents.gates import evaluate, model, scope
from agents.gates.prose import words
from benchmarks.gates import examples
from benchmarks.gates.examples import STOPS, Example
from benchmarks.gates.train import train, vocabulary

FOLDS = 4
_STEPS = (-0.2, -0.1, 0.1, 0.2)


def folds(data: Sequence[Example], vectors: model.Vectors) -> NDArray[np.int64]:
    """Many requests have a twin in the other language, which must not be left in training to give it away."""
    english = np.array([example.lang == "en" for example in data])
    meanings = np.stack([vectors.of(words(example.text)).mean(0) for example in data])
    for side in (english, ~english):
        meanings[side] -= meanings[side].mean(0)
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
    fold = np.random.default_rng(0).integers(FOLDS, size=len(data))
    fold[~english] = fold[english][(meanings[~english] @ meanings[english].T).argmax(1)]
    return fold


@contextmanager
def using(arrays: model.Arrays) -> Iterator[None]:
    with TemporaryDirectory() as folder, patch.object(model, "MODEL_FILE", Path(folder, "model.npz")):
        np.savez(model.MODEL_FILE, allow_pickle=False, **arrays)
        model.load.cache_clear()
        yield
    model.load.cache_clear()


def judge(data: Sequence[Example], stop: float, split: float) -> list[tuple[Example, str]]:
    with patch.object(evaluate, "STOP_MARGIN", stop), patch.object(scope, "SPLIT_MARGIN", split):
        return [(example, evaluate.evaluate(example.text).action) for example in data]


def summary(judged: Sequence[tuple[Example, str]]) -> str:
    def share(expect: str, actions: Sequence[str], lang: str = "") -> str:
        hits = [action in actions for e, action in judged if e.expect == expect and lang in ("", e.lang)]
        return f"{sum(hits) / max(1, len(hits)):5.1%}"

    return (
        f"vague stopped {share('ask', STOPS)} (en {share('ask', STOPS, 'en')}, "
        f"es {share('ask', STOPS, 'es')}), bundles split {share('split', ['split'])}, "
        f"good stopped {share('pass', STOPS)} (split {share('pass', ['split'])})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="an .npz file that keeps encoded words between runs")
    data = examples.read(examples.DATA)
    arrays = vocabulary(data, parser.parse_args().cache)
    vectors = model.Vectors(arrays)
    stop, split = evaluate.STOP_MARGIN, scope.SPLIT_MARGIN
    margins = [(stop, split), *((stop + by, split) for by in _STEPS), *((stop, split + by) for by in _STEPS)]
    judged: dict[tuple[float, float], list[tuple[Example, str]]] = {pair: [] for pair in margins}
    fold = folds(data, vectors)
    for left_out in range(FOLDS):
        with using(arrays | dict(train(list(compress(data, fold != left_out)), vectors))):
            for pair, results in judged.items():
                results += judge(list(compress(data, fold == left_out)), *pair)
    for (stop, split), results in judged.items():
        print(f"stop {stop:5.2f}, split {split:5.2f}: {summary(results)}")


if __name__ == "__main__":
    main()
